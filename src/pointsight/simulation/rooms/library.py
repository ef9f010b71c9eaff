"""Furniture at real sizes, from a folder of meshes or made up."""

from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.io.off import read_off
from pointsight.io.text import list_files
from pointsight.simulation.meshes import MATTE, Mesh
from pointsight.simulation.rooms.furniture import MAKERS

# For each kind: its class, and the least and greatest depth, width and height, in metres.
KINDS = {
    "bed": ("bed", (1.95, 0.95, 0.55), (2.3, 2.2, 1.7)),
    "table": ("table", (0.65, 0.75, 0.7), (1.15, 2.2, 0.8)),
    "long_table": ("table", (0.95, 2.0, 0.7), (1.6, 4.8, 0.78)),
    "coffee_table": ("table", (0.45, 0.55, 0.36), (0.85, 1.35, 0.55)),
    "sofa": ("sofa", (0.8, 1.4, 0.68), (1.7, 2.9, 1.05)),
    "chair": ("chair", (0.44, 0.41, 0.74), (0.68, 0.68, 1.15)),
    "armchair": ("chair", (0.65, 0.62, 0.72), (0.95, 0.95, 1.1)),
    "toilet": ("toilet", (0.62, 0.37, 0.6), (0.78, 0.52, 0.88)),
    "desk": ("desk", (0.52, 0.9, 0.7), (1.6, 2.1, 1.8)),
    "dresser": ("dresser", (0.4, 0.65, 0.75), (0.65, 1.8, 2.0)),
    "night_stand": ("night_stand", (0.33, 0.36, 0.48), (0.56, 0.7, 0.85)),
    "bathtub": ("bathtub", (0.68, 1.4, 0.38), (0.95, 1.85, 0.65)),
    "monitor": ("monitor", (0.15, 0.38, 0.33), (0.4, 0.62, 0.5)),
}
USUAL = {  # most are made near this size, and the rest of the range is for L shapes, hutches and bedposts
    "bed": (2.1, 1.55, 1.0),
    "sofa": (0.92, 2.0, 0.85),
    "chair": (0.53, 0.5, 0.9),
    "desk": (0.7, 1.4, 0.76),
    "dresser": (0.48, 1.1, 1.1),
}
FACING_MINUS_Y = ("bed", "chair", "toilet")  # in ModelNet10, whose other classes face -x; all have z up
WIDE = ("table", "sofa", "desk", "dresser", "bathtub")
MOST_FACES = 6000
MADE_UP = 0.2  # the share of training furniture that is made up, even with meshes to hand


class Library:
    """`folder` holds CLASS/train/*.off and CLASS/test/*.off, as ModelNet10 does. A class that it lacks is made up."""

    def __init__(self, folder: Path | None = None, split: str = "train") -> None:
        self._files = {name: list_files(folder / name / split, ".off") if folder else [] for name in MAKERS}
        if folder and not any(self._files.values()):
            raise PointsightError(f"{folder} has no meshes such as chair/{split}/*.off; name ModelNet10's folder")
        self._made_up = MADE_UP if split == "train" else 0.0
        self._meshes: dict[Path, Mesh] = {}

    def pick(self, rng: Random, kind: str) -> Mesh:
        """Centred over the origin. Of two shapes, it takes the one that needs less stretching to be of a real size."""
        name, least, most = KINDS[kind]
        usual = np.array(USUAL.get(kind) or [rng.uniform(*ends) for ends in zip(least, most, strict=True)])
        files = self._files[name]
        if files and rng.random() >= self._made_up:
            shapes = [self._load(rng.choice(files), name) for _ in range(2)]
        else:
            shapes = [centred(MAKERS[name](rng, *usual * [rng.uniform(0.85, 1.15) for _ in range(3)]))]
        choices = []
        for shape in shapes:
            extent = size_of(shape)
            scale = np.median(usual / extent) * rng.uniform(0.9, 1.1)
            stretch = np.clip(extent * scale * [rng.uniform(0.92, 1.08) for _ in range(3)], least, most) / extent
            if name == "desk":  # its top is at the height for work, whatever stands on that
                stretch[2] = np.clip(rng.uniform(0.71, 0.78) / _deck(shape), least[2] / extent[2], most[2] / extent[2])
            choices.append((max(stretch.max() / stretch.min(), 1.5), shape, stretch * (1, rng.choice((-1, 1)), 1)))
        _, shape, stretch = min(choices, key=lambda choice: choice[0])
        return replace(shape, vertices=shape.vertices * stretch.astype(np.float32))

    def _load(self, path: Path, name: str) -> Mesh:
        if path not in self._meshes:
            vertices, faces = _simplified(*read_off(path))
            depth, width, _ = np.ptp(vertices, axis=0)
            quarter = name in FACING_MINUS_Y or (name in WIDE and depth > 1.3 * width)
            vertices = vertices[:, [1, 0, 2]] * (-1, 1, 1) if quarter else vertices * (-1, -1, 1)
            surfaces = np.broadcast_to(np.array(MATTE, np.float32), (len(faces), len(MATTE)))
            self._meshes[path] = centred(Mesh(vertices.astype(np.float32), faces.astype(np.uint32), surfaces))
        return self._meshes[path]


def size_of(mesh: Mesh) -> Floats:
    return np.ptp(np.ascontiguousarray(mesh.vertices.T), axis=1).astype(np.float64)


def centred(mesh: Mesh) -> Mesh:
    return mesh.moved(-mesh.vertices.min(0) - size_of(mesh) * (0.5, 0.5, 0))


def _deck(mesh: Mesh) -> float:
    """The height of the highest large, level surface."""
    a, b, c = mesh.vertices[mesh.faces.T]
    area, edges = np.histogram(
        a[:, 2], 32, (0, mesh.vertices[:, 2].max()), weights=np.abs(np.cross(b - a, c - a)[:, 2])
    )
    return float(edges[np.flatnonzero(area >= 0.6 * area[6:].max())[-1] + 1])


def _simplified(vertices: Floats, faces: Ints) -> tuple[Floats, Ints]:
    """Merges the vertices in each cell of a grid, which is as fine as MOST_FACES allows. Unused ones go."""
    for cells in (1024, 96, 48, 24):
        used, faces = np.unique(faces.ravel(), return_inverse=True)
        vertices = vertices[used]
        cell = ((vertices - vertices.min(0)) * (cells / np.ptp(vertices, axis=0).max())).astype(np.int64)
        _, first, merged = np.unique(cell @ (1 << 22, 1 << 11, 1), return_index=True, return_inverse=True)
        vertices, faces = vertices[first], np.sort(merged[faces].reshape(-1, 3), axis=1)
        faces = faces[np.diff(faces, axis=1).all(1)]
        faces = faces[np.unique(faces @ (1 << 42, 1 << 21, 1), return_index=True)[1]]  # most come once for each side
        if len(faces) <= MOST_FACES:
            break
    return vertices, faces
