"""Objects to grasp, and reading a folder of meshes."""

from __future__ import annotations

import csv
import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.spatial import ConvexHull

from pointsight.errors import PointsightError, needs_extra
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.pose import yaw_rotation
from pointsight.io.text import reading
from pointsight.simulation.cache import cached_arrays
from pointsight.simulation.tabletop.convex import convex_parts

SUFFIXES = (".obj", ".stl", ".ply", ".off", ".glb")
DENSITY = 500.0  # kg/m³, where no mass is given
FITS = 0.075  # m
SIZES = (0.005, 0.6)  # m, the bounds on an object's longest side

# A quarter of YCB, which nothing is trained or tuned on. Both cans and all the toy's parts are here; all cups, bricks,
# balls and clamps are on the other side.
HELD_OUT = frozenset({
    "a_toy_airplane", "b_toy_airplane", "c_toy_airplane", "d_toy_airplane", "e_toy_airplane", "master_chef_can",
    "tomato_soup_can", "adjustable_wrench", "banana", "foam_brick", "large_marker", "mustard_bottle", "padlock", "pear",
    "phillips_screwdriver",
})  # fmt: skip


@dataclass(frozen=True, eq=False)
class Item:
    """In metres, upright, with the origin amid its bounds."""

    name: str
    vertices: Floats  # (V, 3), what a camera sees
    faces: Ints  # (F, 3)
    parts: tuple[Floats, ...]  # the corners of each convex part, which is what collides
    density: float  # kg/m³ of the parts, which gives the object its mass

    def scaled(self, factor: float) -> Item:
        return replace(self, vertices=self.vertices * factor, parts=tuple(part * factor for part in self.parts))

    def fits(self, rotation: Floats) -> bool:
        """Whether it is narrow enough for the hand in some horizontal direction, once turned by `rotation`."""
        directions = yaw_rotation(np.radians(np.arange(0, 180, 2)))[:, 0] @ rotation
        return bool(np.ptp(self.vertices @ directions.T, axis=0).min() < FITS)


def read_items(folder: Path, split: Literal["train", "unseen"]) -> list[Item]:
    """NAME.obj or NAME/…/mesh.obj, with any masses in objects.csv. In a folder other than YCB, all are unseen."""
    files = _find_meshes(folder)
    if split == "train":
        files = {name: path for name, path in files.items() if name not in HELD_OUT}
    elif files.keys() >= HELD_OUT:
        files = {name: path for name, path in files.items() if name in HELD_OUT}
    if not files:
        raise PointsightError(f"{folder} holds no meshes to use; it needs files that end in {', '.join(SUFFIXES)}")
    masses = _read_masses(folder / "objects.csv")
    return [_read_item(name, path, masses.get(name)) for name, path in files.items()]


def volume(parts: tuple[Floats, ...]) -> float:
    return float(sum(ConvexHull(part).volume for part in parts))


def _find_meshes(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise PointsightError(f"{folder} is not a folder of meshes")
    files = {}
    for entry in sorted(folder.glob("[!.]*")):
        found = [path for path in (entry, *sorted(entry.rglob("[!.]*"))) if path.suffix.lower() in SUFFIXES]
        if found := [path for path in found if path == entry or not path.stem.startswith(("convex", "collision"))]:
            files[entry.name if entry.is_dir() else entry.stem] = found[0]
    return files


def _read_masses(path: Path) -> dict[str, float]:
    if not path.exists():
        return {}
    with reading(path):
        rows = csv.DictReader(path.read_text("utf-8-sig").strip().splitlines(), skipinitialspace=True, restval="")
        if not {"name", "mass_kg"} <= set(rows.fieldnames or ()):
            raise PointsightError(f"{path} needs the columns name and mass_kg")
        masses = {row["name"].strip(): float(row["mass_kg"]) for row in rows if row["name"].strip()}
    if wrong := [name for name, mass in masses.items() if not 0 < mass < 20]:
        raise PointsightError(f"{path}: the mass of {wrong[0]} should be in kilograms, above 0 and under 20")
    return masses


def _read_item(name: str, path: Path, mass: float | None) -> Item:
    with needs_extra("Reading meshes", "grasps"):
        import trimesh

    with reading(path):
        mesh: Any = trimesh.load(path, force="mesh", skip_materials=True)
    if not mesh.area > 0:
        raise PointsightError(f"{path} holds no triangles")
    if not SIZES[0] <= mesh.extents.max() <= SIZES[1]:
        raise PointsightError(f"{path} is {mesh.extents.max():.4g} long; scale it to metres, {SIZES[0]} to {SIZES[1]}")
    if np.linalg.eigvalsh(np.cov(mesh.vertices.T))[0] < 1e-10:
        raise PointsightError(f"{path} is flat; an object needs a volume")
    mesh.apply_translation(-mesh.bounds.mean(0))
    parts = _cached_parts(mesh, hashlib.sha256(path.read_bytes()).hexdigest()[:24])
    return Item(name, np.array(mesh.vertices), np.array(mesh.faces), parts, mass / volume(parts) if mass else DENSITY)


def _cached_parts(mesh: Any, key: str) -> tuple[Floats, ...]:
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pointsight" / "parts-2" / f"{key}.npz"
    with cached_arrays(path, lambda: _split(mesh)) as stored:
        return tuple(stored.values())


def _split(mesh: Any) -> dict[str, Floats]:
    from trimesh.sample import sample_surface

    points, faces = sample_surface(mesh, 20000, seed=0)[:2]
    parts = convex_parts(np.array(points), mesh.face_normals[faces] * (1 if mesh.volume >= 0 else -1))
    return {f"arr_{number}": part for number, part in enumerate(parts)}
