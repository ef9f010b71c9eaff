"""SemanticKITTI and KITTI odometry: sequences/<number>. A split names sequences, or is train, val or test."""

from functools import partial
from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.labels import NO_LABEL, STREET_LABELS
from pointsight.geometry.pose import invert
from pointsight.io.clouds.files import read_cloud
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
    number_of,
)
from pointsight.io.datasets.label_files import read_labels
from pointsight.io.kitti_calibration import Calibration, rigid
from pointsight.io.text import list_files, read_numbers

SPLITS = {"train": [*range(8), 9, 10], "val": [8], "test": list(range(11, 22))}
IDS = {
    "road": [40, 44, 60],
    "sidewalk": [48],
    "terrain": [49, 72],
    "building": [50],
    "fence": [51],
    "vegetation": [70, 71],
    "pole": [80, 81],
    "car": [10, 252],
    "truck": [13, 18, 20, 257, 258, 259],
    "pedestrian": [30, 254],
    "cyclist": [11, 15, 31, 32, 253, 255],
    "other": [52, 99],
}
LABEL_OF_ID = np.full(2**16, NO_LABEL, np.uint16)
for _name, _ids in IDS.items():
    LABEL_OF_ID[_ids] = STREET_LABELS.index(_name)


def find(path: Path, split: str | None) -> Dataset | None:
    own = path.parent if path.name == "velodyne" else path
    for folders in ({own.name: own}, *map(folders_in, (path, path / "sequences", path / "dataset" / "sequences"))):
        sequences = {
            name: folder for name, folder in folders.items() if name.isdecimal() and (folder / "velodyne").is_dir()
        }
        if sequences:
            named = [name for name in sequences if int(name) in SPLITS.get(split or "", [])]
            chosen = choose(sequences, ",".join(named) or split, path)
            names = STREET_LABELS if any((folder / "labels").is_dir() for folder in chosen) else ()
            return Dataset("SemanticKITTI", path, [e for folder in chosen for e in _entries(folder)], names, "velodyne")
    return None


def _entries(folder: Path) -> list[Entry]:
    sweeps = list_files(folder / "velodyne", ".bin")
    count = max(map(number_of, sweeps), default=-1) + 1
    times, poses = _read_rows(folder / "times.txt", 1, count), _read_rows(folder / "poses.txt", 12, count)
    camera_from_sensor = np.eye(4) if poses is None else Calibration(folder / "calib.txt").pose("Tr")
    entries = []
    for sweep in sweeps:
        frame = number_of(sweep)
        time = frame * SWEEP_PERIOD if times is None else round(times[frame, 0] * SECOND)
        read = partial(_read, sweep, None if poses is None else poses[frame], camera_from_sensor)
        entries.append(Entry(f"{folder.name}/{sweep.stem}", EPOCH + number_of(folder) * DRIVE_GAP + time, read))
    return entries


def _read_rows(path: Path, columns: int, count: int) -> Floats | None:
    rows = read_numbers(path, columns) if path.exists() else None
    if rows is not None and len(rows) < count:
        raise PointsightError(f"{path} has {len(rows)} lines, but the sweeps are numbered up to {count - 1}")
    return rows


def _read(sweep: Path, camera_pose: Floats | None, camera_from_sensor: Floats, name: str, stamp: int) -> DatasetScan:
    cloud, folder = read_cloud(sweep), sweep.parents[1] / "labels"
    labels = pose = None
    if folder.is_dir():
        labels = read_labels(folder / f"{sweep.stem}.label", len(cloud), STREET_LABELS, LABEL_OF_ID)
    if camera_pose is not None:  # the world is the first sweep's frame
        to_camera = np.asarray(camera_from_sensor, np.float64)
        pose = invert(to_camera) @ rigid(camera_pose.reshape(3, 4)) @ to_camera
    return DatasetScan(name, stamp, cloud, labels=labels, world_from_sensor=pose)
