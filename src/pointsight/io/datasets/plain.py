"""Plain folders: points/ beside labels/, or just cloud files."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.labels import NO_LABEL
from pointsight.io.clouds.files import CLOUD_SUFFIXES, read_cloud
from pointsight.io.datasets.dataset import (
    FRAME_GAP,
    SWEEP_PERIOD,
    Dataset,
    DatasetScan,
    Entry,
    file_stamps,
    refuse_split,
)
from pointsight.io.datasets.label_files import read_labels
from pointsight.io.datasets.splits import listed
from pointsight.io.text import list_files, read_text, read_words, to_numbers

BOX_LINE = "x y z length width height yaw class"


def find_labelled(path: Path, split: str | None) -> Dataset | None:
    root = path.parent if path.name == "points" else path
    if not (root / "labels").is_dir() or not (clouds := list_files(root / "points", *CLOUD_SUFFIXES)):
        return None
    boxed, labelled = (bool(list_files(root / "labels", suffix)) for suffix in (".txt", ".label"))
    names = read_class_names(root) if labelled else ()
    stamps = file_stamps(clouds, FRAME_GAP)
    entries = [
        Entry(cloud.stem, stamps[cloud], partial(_read, cloud, boxed, names))
        for cloud in listed(list(stamps), root / "ImageSets", split)
    ]
    return Dataset("labelled folder", root, entries, names)


def find_scans(path: Path, split: str | None) -> Dataset | None:
    for folder in (path, path / "points", path / "velodyne"):
        if clouds := [path] if path.suffix.lower() in CLOUD_SUFFIXES else list_files(folder, *CLOUD_SUFFIXES):
            refuse_split(split, path)
            stamps = file_stamps(clouds, SWEEP_PERIOD)
            entries = [Entry(cloud.stem, stamps[cloud], partial(_read, cloud, False, ())) for cloud in stamps]
            return Dataset("one scan" if path.is_file() else "folder of scans", path, entries)
    return None


def read_class_names(root: Path) -> tuple[str, ...]:
    for path in (root / "classes.txt", root.parent / "classes.txt"):
        if path.exists() and (text := read_text(path).rstrip()):
            names = tuple(map(str.strip, text.splitlines()))
            if "" in names:  # skipping it and counting it would each give some user's points the wrong class
                raise PointsightError(f"{path}: line {names.index('') + 1} is blank; remove it, or name that class")
            return names
    raise PointsightError(f"{root} has .label files, so it needs a classes.txt with one class name on each line")


def read_boxes(path: Path) -> Boxes:
    rows = read_words(path, range(8, 16), BOX_LINE)
    for row in rows:  # a class may have spaces, but a further column is not part of it
        if len(row) > 8 and any(re.fullmatch(r"[-+\d.e]*\d", word) for word in row[7:]):
            raise PointsightError(f"{path}: {' '.join(row)[:80]!r} has a number too many; a line is {BOX_LINE}")
    table = to_numbers([row[:7] for row in rows], 7, path)
    if (table[:, 3:6] <= 0).any():
        raise PointsightError(f"{path} has a box whose length, width or height is not positive")
    return Boxes.upright(table, [" ".join(row[7:]) for row in rows])


def _read(path: Path, boxed: bool, names: tuple[str, ...], name: str, stamp: int) -> DatasetScan:
    cloud, folder = read_cloud(path, stamp), path.parents[1] / "labels"
    labels = read_labels(folder / f"{name}.label", len(cloud), names) if names else None
    if labels and (unknown := np.setdiff1d(labels.label[labels.label >= len(names)], NO_LABEL)).size:
        raise PointsightError(
            f"{folder / name}.label uses class {unknown[0]}, but classes.txt names only 0 to {len(names) - 1}; "
            f"an unlabelled point is {NO_LABEL}"
        )
    return DatasetScan(name, stamp, cloud, read_boxes(folder / f"{name}.txt") if boxed else None, labels)
