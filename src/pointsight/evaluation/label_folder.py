"""A folder of KITTI label or result files, one for each frame, with no points or calibration."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pointsight.evaluation.answer import Answer
from pointsight.geometry.camera import Camera
from pointsight.geometry.pose import make_pose
from pointsight.io.datasets import DatasetScan
from pointsight.io.datasets.dataset import frame_stamp
from pointsight.io.kitti_labels import DONT_CARE, read_objects
from pointsight.io.text import list_files
from pointsight.io.truth import NO_POINTS

# Without a calibration, boxes stand about the camera, with x forward and z up. Nothing is projected.
AXES = Camera(np.eye(3, 4), 0, 0, make_pose([[0, -1, 0], [0, 0, -1], [1, 0, 0]]))


class LabelFolder:
    def __init__(self, files: list[Path]) -> None:
        self.folder = files[0].parent
        self._files = {frame_stamp(int(file.stem)): file for file in files}
        self.names = {stamp: file.stem for stamp, file in self._files.items()}
        self.stamps, self.latency = np.array(list(self._files)), np.empty(0)
        self.notes: list[str] = []

    def answer(self, truth: DatasetScan) -> tuple[DatasetScan, Answer]:
        if truth.stamp not in self._files:
            return truth, Answer()
        table = read_objects(self._files[truth.stamp])
        table = table[table.name != DONT_CARE]
        return truth, Answer(table.boxes(truth.camera or AXES), kitti=table)

    def scans(self) -> Iterator[tuple[DatasetScan, Answer]]:
        for stamp, name in self.names.items():
            yield self.answer(DatasetScan(name, stamp, NO_POINTS))

    def truth(self, stamp: int) -> DatasetScan:
        table = read_objects(self._files[stamp])
        regions = table.unlabelled_regions
        return DatasetScan(
            self.names[stamp], stamp, NO_POINTS, table.boxes(AXES), unlabelled_regions=regions, kitti=table
        )


def find_label_folder(path: Path) -> LabelFolder | None:
    """At `path`, or in the folder below it where KITTI's tools keep them."""
    for folder in (path, path / "data", *([] if (path / "velodyne").is_dir() else [path / "label_2"])):
        if files := [file for file in list_files(folder, ".txt") if file.stem.isdecimal() and len(file.stem) < 9]:
            return LabelFolder(files)
    return None
