"""KITTI's tracking set: drives at 10 Hz with tracked boxes and GPS. A split names sequences."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from pointsight.errors import PointsightError
from pointsight.io.datasets.box_flow import box_flow
from pointsight.io.datasets.dataset import (
    DRIVE_GAP,
    EPOCH,
    SECOND,
    SWEEP_PERIOD,
    Dataset,
    DatasetScan,
    Entry,
    choose,
    folders_in,
    images_in,
    number_of,
)
from pointsight.io.datasets.kitti_object import read_scan
from pointsight.io.kitti_calibration import OXTS_COLUMNS, Calibration, oxts_poses, read_camera
from pointsight.io.kitti_labels import read_tracks
from pointsight.io.text import list_files, read_numbers


def find(path: Path, split: str | None) -> Dataset | None:
    if path.parent.name == "velodyne" and (path.parents[1] / "calib").is_dir():
        return _open(path.parents[1], choose({path.name: path}, split, path))
    for part in (path / "training", path / "testing", path, *([path.parent] if path.name == "velodyne" else [])):
        if (part / "calib").is_dir() and (sequences := folders_in(part / "velodyne")):
            return _open(part, choose(sequences, split, part))
    return None


def _open(part: Path, sequences: list[Path]) -> Dataset:
    entries = []
    for folder in sequences:
        drive, start = _Drive(part, folder.name), EPOCH + number_of(folder) * DRIVE_GAP
        for sweep in list_files(folder, ".bin"):
            name, stamp = f"{folder.name}/{sweep.stem}", start + number_of(sweep) * SWEEP_PERIOD
            entries.append(Entry(name, stamp, partial(drive.read, sweep), drive.images.get(sweep.stem)))
    return Dataset("KITTI tracking", part, entries, frame_id="velodyne")


class _Drive:
    def __init__(self, part: Path, sequence: str) -> None:
        calibration, labels, self.oxts = (part / kind / f"{sequence}.txt" for kind in ("calib", "label_02", "oxts"))
        self.images = images_in(part / "image_02" / sequence)
        self.camera = read_camera(calibration, next(iter(self.images.values()), None))
        self.tracks = read_tracks(labels) if labels.parent.is_dir() else None
        self.poses = None
        if self.oxts.parent.is_dir():
            sensor_from_imu = Calibration(calibration).pose("Tr_imu_to_velo")
            self.poses = oxts_poses(read_numbers(self.oxts, OXTS_COLUMNS), sensor_from_imu)

    def read(self, sweep: Path, name: str, stamp: int) -> DatasetScan:
        frame = number_of(sweep)
        objects = self.tracks[1][self.tracks[0] == frame] if self.tracks else None
        scan = read_scan(name, stamp, sweep, self.camera, objects)
        if self.poses is None:
            return scan
        if frame >= len(self.poses):
            raise PointsightError(f"{self.oxts} has {len(self.poses)} lines, so none for {sweep.name}")
        scan = replace(scan, world_from_sensor=self.poses[frame])
        if self.tracks is None:
            return scan
        frames, objects = self.tracks
        neighbours = [
            (step * SWEEP_PERIOD / SECOND, self.poses[frame + step], objects[frames == frame + step].boxes(self.camera))
            for step in (-1, 1)
            if 0 <= frame + step < len(self.poses)
        ]
        return replace(scan, flow=box_flow(scan, neighbours))
