"""ModelNet: CLASS/SPLIT/NAME as meshes (.off) or clouds; or the resampled edition, whose lists name CLASS/NAME.txt."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.shapes import Shape, sample_surface
from pointsight.io.clouds.files import CLOUD_SUFFIXES, read_cloud
from pointsight.io.datasets.dataset import folders_in
from pointsight.io.off import read_off
from pointsight.io.point_sets.tables import read_table, z_up
from pointsight.io.text import list_files, read_lines, reading

MESH_POINTS = 8192


def read_modelnet(root: Path, split: str) -> Iterator[Shape]:
    """The resampled edition holds two sets, so its splits are named as its lists are, such as modelnet10_train."""
    classes = folders_in(root)
    files = [(name, path) for name in classes for path in list_files(root / name / split, ".off", *CLOUD_SUFFIXES)]
    if lists := [path for path in (root / f"{split}.txt", root / f"modelnet40_{split}.txt") if path.is_file()]:
        named = ((name.rpartition("_")[0], name) for name in read_lines(lists[0]))
        files = files or [(category, root / category / f"{name}.txt") for category, name in named]
    if not files:
        raise PointsightError(f"{root} has no shapes such as chair/{split}/*.off; name ModelNet's folder and a split")
    return (Shape(category, read_shape(path)) for category, path in files)


def read_shape(path: Path) -> Floats:
    """The points (N, 3) of a cloud, or some on a mesh."""
    with reading(path):
        if path.suffix.lower() == ".off":
            return sample_surface(*read_off(path), MESH_POINTS, np.random.default_rng(0))[0]
        xyz = z_up(read_table(path, 3)) if path.suffix == ".txt" else read_cloud(path).xyz
        if not len(xyz := xyz[np.isfinite(xyz).all(1)]):
            raise ValueError("it holds no points")
    return xyz
