"""Labelled scenes with z up: S3DIS's rooms, or the scans of any data set that has point labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.cloud import is_return
from pointsight.geometry.pose import rotate
from pointsight.io.datasets import open_dataset
from pointsight.io.datasets.dataset import choose, folders_in
from pointsight.io.kitti_labels import OPTICAL_FROM_UPRIGHT
from pointsight.io.point_sets.tables import read_table
from pointsight.io.text import list_files

S3DIS_LABELS = (
    *("ceiling", "floor", "wall", "beam", "column", "window", "door"),
    *("table", "chair", "sofa", "bookcase", "board", "clutter"),
)


class Scene(NamedTuple):
    names: tuple[str, ...]
    xyz: Floats  # (N, 3) metres
    label: Ints  # (N,) uint16, an index into `names` or NO_LABEL
    colour: Floats | None = None  # (N, 3) 0–1


def read_scenes(root: Path, split: str | None = None) -> Iterator[Scene]:
    """S3DIS's splits are area numbers, such as "1,2,3,4,6"."""
    areas = {name.removeprefix("Area_"): path for name, path in folders_in(root).items() if name.startswith("Area_")}
    if areas:
        return (_read_room(room) for area in choose(areas, split, root) for room in folders_in(area).values())
    return _read_scans(root, split)


def _read_room(room: Path) -> Scene:
    """Each object is Annotations/CLASS_N.txt, with x y z r g b. As is usual, stairs count as clutter."""
    if not (files := list_files(room / "Annotations", ".txt")):
        raise PointsightError(f"{room} has no Annotations/*.txt, as each room of S3DIS does; move it away")
    tables, names = [read_table(path, 6)[:, :6] for path in files], [path.stem.split("_")[0] for path in files]
    ids = [S3DIS_LABELS.index(name if name in S3DIS_LABELS else "clutter") for name in names]
    table, label = np.concatenate(tables, dtype=np.float32), np.repeat(ids, list(map(len, tables)))
    return Scene(S3DIS_LABELS, table[:, :3], label.astype(np.uint16), table[:, 3:] / 255)


def _read_scans(root: Path, split: str | None) -> Iterator[Scene]:
    dataset = open_dataset(root, split)
    for scan in dataset:
        if scan.labels is None:
            raise PointsightError(f"{root} has no point labels for {scan.name}")
        xyz = scan.cloud.xyz
        returned = is_return(xyz)
        if scan.depth is not None:  # the optical frame has y down; a lidar's z is up already
            pose = scan.world_from_sensor
            xyz = xyz @ OPTICAL_FROM_UPRIGHT if pose is None else rotate(pose, xyz)
        yield Scene(scan.labels.names, xyz[returned].astype(np.float32), scan.labels.label[returned])
