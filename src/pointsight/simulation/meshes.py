"""Triangle meshes whose faces say how they answer a lidar, and the primitives that shapes are made of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import CORNERS


class Surface(NamedTuple):
    reflectivity: float = 0.33  # on KITTI's intensity scale, 0–1
    gloss: float = 0.0  # share of the echo that is lost at a slant, as on paint
    porosity: float = 0.0  # chance that a ray passes, as through glass or leaves
    depth: float = 0.0  # metres over which echoes scatter along the ray, as in foliage
    nap: float = 0.0  # metres by which echoes rise above the face, as in grass
    label: int = 0  # an index into STREET_LABELS


MATTE = Surface()
RUBBER = Surface(0.05)
METAL = Surface(0.3, gloss=0.6)
REFLECTOR = Surface(0.95)


@dataclass(frozen=True)
class Mesh:
    vertices: Floats  # (V, 3) float32
    faces: Ints  # (F, 3) uint32
    surfaces: Floats  # (F, 6) float32, rows of Surface
    swing: Floats | None = None  # (V, 3), how far limbs move at the height of a stride

    def moved(self, offset: ArrayLike) -> Mesh:
        return replace(self, vertices=self.vertices + np.asarray(offset, np.float32))


def join(parts: Sequence[Mesh]) -> Mesh:
    vertices, faces = join_triangles([part.vertices for part in parts], [part.faces for part in parts])
    return Mesh(vertices, faces, np.concatenate([part.surfaces for part in parts]))


def join_triangles(vertices: Sequence[Floats], faces: Sequence[Ints]) -> tuple[Floats, Ints]:
    """Several parts' vertices and faces as one pair, in the parts' order."""
    starts = np.cumsum([0, *map(len, vertices)]).astype(np.uint32)
    return np.concatenate(vertices), np.concatenate([part + start for part, start in zip(faces, starts, strict=False)])


def sheet(grid: Floats, surface: ArrayLike) -> Mesh:
    """A (K, M, 3) grid of vertices, with one Surface or one for each of its (K − 1, M − 1) cells."""
    rows, columns = grid.shape[:2]
    first = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    faces = first + np.array([0, 1, columns + 1, 0, columns + 1, columns])
    cells = np.broadcast_to(np.asarray(surface, np.float32), (rows - 1, columns - 1, 6)).reshape(-1, 6)
    return Mesh(grid.reshape(-1, 3).astype(np.float32), faces.reshape(-1, 3).astype(np.uint32), cells.repeat(2, 0))


def loft(rings: Floats, surface: ArrayLike, ends: Surface) -> Mesh:
    """A skin over (K, M, 3) convex rings, closed at both ends."""
    count, sides = rings.shape[:2]
    skin = sheet(np.concatenate([rings, rings[:, :1]], axis=1), surface)
    fan = np.array([(0, k, k + 1) for k in range(1, sides - 1)], np.uint32)
    faces = np.concatenate([skin.faces, fan, fan + np.uint32((count - 1) * (sides + 1))])
    return Mesh(skin.vertices, faces, np.concatenate([skin.surfaces, _repeat(ends, 2 * len(fan))]))


_BOX_FACES = np.array(
    [(0, 1, 3), (0, 3, 2), (4, 6, 7), (4, 7, 5), (0, 4, 5), (0, 5, 1),
     (2, 3, 7), (2, 7, 6), (0, 2, 6), (0, 6, 4), (1, 5, 7), (1, 7, 3)], np.uint32)  # fmt: skip


def box(
    x: float, y: float, bottom: float, length: float, width: float, height: float, surface: Surface = MATTE
) -> Mesh:
    vertices = CORNERS * (length, width, height) + (x, y, bottom + height / 2)
    return Mesh(vertices.astype(np.float32), _BOX_FACES, _repeat(surface, 12))


def panel(corners: ArrayLike, surface: Surface) -> Mesh:
    """One quadrilateral, from its four corners in order."""
    return Mesh(np.asarray(corners, np.float32), np.array([(0, 1, 2), (0, 2, 3)], np.uint32), _repeat(surface, 2))


def tube(path: ArrayLike, radius: ArrayLike, surface: Surface = MATTE, sides: int = 6, wide: float = 1.0) -> Mesh:
    """A limb through (K, 3) points, with one radius or K of them, `wide` times as thick from left to right."""
    points = np.asarray(path, np.float64)
    x, y, z = (points[-1] - points[0]) / np.linalg.norm(points[-1] - points[0])
    a, b, c = (0.0, 1.0, 0.0) if abs(y) < 0.9 else (1.0, 0.0, 0.0)
    first = np.array([y * c - z * b, z * a - x * c, x * b - y * a])
    a, b, c = first = first / np.linalg.norm(first)
    second = np.array([y * c - z * b, z * a - x * c, x * b - y * a])
    ring = _circle(sides) @ np.array([first, second * wide])
    return loft(points[:, None] + np.reshape(radius, (-1, 1, 1)) * ring, surface, surface)


def post(x: float, y: float, height: float, radius: float, surface: Surface = MATTE, sides: int = 6) -> Mesh:
    return tube([(x, y, 0), (x, y, height)], radius, surface, sides)


def blob(
    rng: Random, centre: ArrayLike, radii: ArrayLike, surface: Surface, lumps: float = 0.0, sides: int = 6
) -> Mesh:
    """An ellipsoid whose radius varies by ±`lumps` of itself."""
    latitude = np.linspace(-1.1, 1.1, sides // 2 + 1)[:, None, None]
    rings = np.concatenate([np.cos(latitude) * _circle(sides), np.sin(latitude).repeat(sides, 1) * 1.1], axis=2)
    rings *= np.reshape([1 + rng.uniform(-lumps, lumps) for _ in range(rings.size // 3)], (-1, sides, 1))
    return loft(rings * np.asarray(radii) + np.asarray(centre), surface, surface)


def _repeat(surface: Surface, faces: int) -> Floats:
    return np.array([surface], np.float32).repeat(faces, 0)


@cache
def _circle(sides: int) -> Floats:
    angle = np.arange(sides) * 2 * np.pi / sides
    return np.column_stack([np.cos(angle), np.sin(angle)])
