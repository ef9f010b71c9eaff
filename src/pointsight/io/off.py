"""Triangle meshes in OFF files."""

from pathlib import Path

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.io.text import read_text, reading


def read_off(path: Path) -> tuple[Floats, Ints]:
    """Vertices and faces. Some of ModelNet's files have no line break after OFF, and mesh libraries refuse those."""
    with reading(path):
        numbers = np.array(read_text(path).strip().removeprefix("OFF").split(), np.float64)
        points, triangles = map(int, numbers[:2])
        vertices, faces = numbers[3 : 3 + 3 * points].reshape(-1, 3), numbers[3 + 3 * points :].astype(np.int64)
        if not triangles or len(faces) != 4 * triangles or (faces[::4] != 3).any():
            raise ValueError("it should be a whole OFF file of triangles, without colours")
        faces = faces.reshape(-1, 4)[:, 1:]
        if faces.min() < 0 or faces.max() >= points or not np.isfinite(vertices).all():
            raise ValueError("a face names a vertex that is missing or not finite")
    return vertices, faces
