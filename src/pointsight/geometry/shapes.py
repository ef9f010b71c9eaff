"""Single objects as points, with z up."""

from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats, Ints


class Shape(NamedTuple):
    category: str
    xyz: Floats  # (N, 3), in any unit
    parts: Ints | None = None  # (N,) the number of each point's part


def sample_surface(vertices: Floats, faces: Ints, count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Points (count, 3) drawn evenly from triangles, and the face that each lies on."""
    a, b, c = vertices[faces.T].astype(np.float64)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    if not 0 < areas.sum() < np.inf:
        raise ValueError("the mesh has no surface")
    face = rng.choice(len(faces), count, p=areas / areas.sum())
    shares = rng.dirichlet(np.ones(3), count)
    return np.einsum("nk,nkc->nc", shares, vertices[faces[face]]).astype(np.float32), face
