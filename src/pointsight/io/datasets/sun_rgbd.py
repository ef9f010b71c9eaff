"""SUN RGB-D, as VoteNet's and mmdetection3d's scripts prepare it. Clouds have x right, y forward and z up.

Either <name>_pc.npz beside <name>_bbox.npy; or sunrgbd_trainval, with depth/*.mat, label/*.txt and *_data_idx.txt.
"""

from functools import partial
from pathlib import Path

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import INDOOR_BOXES
from pointsight.io.datasets.dataset import (
    FRAME_GAP,
    Dataset,
    DatasetScan,
    Entry,
    choose,
    file_stamps,
    frame_stamp,
    number_of,
    refuse_split,
)
from pointsight.io.datasets.splits import check_split
from pointsight.io.text import list_files, read_words, reading, to_numbers

FRAME = "camera_upright"


def find_packed(path: Path, split: str | None) -> Dataset | None:
    if not (files := [file for file in list_files(path, ".npz") if file.stem.endswith("_pc")]):
        return None
    refuse_split(split, path)
    stamps = file_stamps(files, FRAME_GAP)
    entries = [Entry(file.stem.removesuffix("_pc"), stamps[file], partial(_read_packed, file)) for file in files]
    return Dataset("SUN RGB-D", path, entries, frame_id=FRAME)


def find_extracted(path: Path, split: str | None) -> Dataset | None:
    root = path / "sunrgbd_trainval" if (path / "sunrgbd_trainval").is_dir() else path
    if not (files := {number_of(file): file for file in list_files(root / "depth", ".mat")}):
        return None
    numbers = set(files)
    if split is not None:
        lists = {file.stem.removesuffix("_data_idx"): file for file in root.glob("*_data_idx.txt")}
        rows = (to_numbers(read_words(file, [1], "a frame's number"), 1, file) for file in choose(lists, split, root))
        numbers = {int(number) for table in rows for number in table[:, 0]}
        check_split(split, numbers - set(files), root)
    entries = [Entry(files[n].stem, frame_stamp(n), partial(_read_extracted, files[n])) for n in sorted(numbers)]
    return Dataset("SUN RGB-D", root, entries, frame_id=FRAME)


def _read_packed(path: Path, name: str, stamp: int) -> DatasetScan:
    """A box is a centre, half sizes, a clockwise heading and a class."""
    with reading(path), np.load(path) as archive:
        cloud = _cloud(archive["pc"])
    if not (labels := path.with_name(f"{name}_bbox.npy")).exists():
        return DatasetScan(name, stamp, cloud)
    with reading(labels):
        table = np.load(labels)
        if table.shape[1:] != (8,) or not np.isin(table[:, 7], range(len(INDOOR_BOXES))).all():
            raise ValueError(f"it should have 8 columns, the last a class from 0 to {len(INDOOR_BOXES) - 1}")
    names = np.array(INDOOR_BOXES)[table[:, 7].astype(int)]
    return DatasetScan(name, stamp, cloud, Boxes.upright(table[:, :7] * (1, 1, 1, 2, 2, 2, -1), names))


def _read_extracted(path: Path, name: str, stamp: int) -> DatasetScan:
    """Only the ten usual classes are kept, of the hundreds that are labelled."""
    from scipy.io import loadmat

    with reading(path):
        cloud = _cloud(loadmat(path)["instance"])
    if not (labels := path.parent.parent / "label" / f"{name}.txt").exists():
        return DatasetScan(name, stamp, cloud)
    lines = read_words(labels, range(9, 17), "a class, a 2D box, a centre, half sizes and a direction")
    lines = [line for line in lines if line[0] in INDOOR_BOXES]
    x, y, z, width, length, height, ahead, left = to_numbers([line[-8:] for line in lines], 8, labels).T
    rows = np.column_stack([x, y, z, 2 * length, 2 * width, 2 * height, np.arctan2(left, ahead)])
    return DatasetScan(name, stamp, cloud, Boxes.upright(rows, [line[0] for line in lines]))


def _cloud(points: Floats) -> Cloud:
    if points.ndim != 2 or points.shape[1] < 3:
        raise ValueError(f"its points should be rows of x y z, not of shape {points.shape}")
    return Cloud(np.ascontiguousarray(points[:, :3], np.float32))
