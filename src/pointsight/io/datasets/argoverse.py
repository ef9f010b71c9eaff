"""Argoverse 2 logs: sensors/lidar/<stamp>.feather, in the vehicle's frame and already motion-compensated.

A pair with flow_labels.feather is given in reverse order. Argoverse labels the first sweep with its motion towards
the second, whereas a live system answers for the newer sweep.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError, needs_extra
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import Pose, invert, make_pose, transform
from pointsight.io.datasets.dataset import SECOND, Dataset, DatasetScan, Entry, choose, folders_in, number_of
from pointsight.io.text import list_files, reading

LIDAR = Path("sensors", "lidar")


def find(path: Path, split: str | None) -> Dataset | None:
    own = path.parents[1] if path.parts[-2:] == LIDAR.parts else path
    folders = {own.name: own} | folders_in(path)
    if not (logs := {name: folder for name, folder in folders.items() if (folder / LIDAR).is_dir()}):
        return None
    entries = [entry for log in choose(logs, split, path) for entry in _entries(log)]
    return Dataset("Argoverse 2", path, entries, frame_id="egovehicle")


def _entries(log: Path) -> list[Entry]:
    sweeps = list_files(log / LIDAR, ".feather")
    stamps = [number_of(sweep) for sweep in sweeps]
    poses = _read_poses(log / "city_SE3_egovehicle.feather", stamps)
    reads = [partial(_read, sweep, pose, None) for sweep, pose in zip(sweeps, poses, strict=True)]
    if (labels := log / "flow_labels.feather").exists():
        if len(sweeps) != 2:
            raise PointsightError(f"{labels} labels a pair of sweeps, but {log / LIDAR} has {len(sweeps)}")
        flow = partial(_read_flow, labels, invert(poses[0]) @ poses[1], (stamps[1] - stamps[0]) / SECOND)
        sweeps, reads = sweeps[::-1], [reads[1], partial(_read, sweeps[0], poses[0], flow)]
    return [Entry(f"{log.name}/{s.stem}", stamp, read) for s, stamp, read in zip(sweeps, stamps, reads, strict=True)]


def _read(sweep: Path, pose: Pose, read_flow: partial[Flow] | None, name: str, stamp: int) -> DatasetScan:
    table = _read_columns(sweep, "x y z intensity").astype(np.float32)
    cloud = Cloud(table[:, :3].copy(), table[:, 3].copy())
    return DatasetScan(name, stamp, cloud, flow=read_flow(cloud) if read_flow else None, world_from_sensor=pose)


def _read_flow(path: Path, first_from_second: Pose, seconds: float, cloud: Cloud) -> Flow:
    """Backwards in time, without the vehicle's own motion, and NaN on the ground, which Argoverse does not score."""
    table = _read_columns(path, "flow_tx_m flow_ty_m flow_tz_m dynamic is_ground_0")
    if len(table) != len(cloud):
        raise PointsightError(f"{path} has {len(table)} rows for {len(cloud)} points")
    xyz, ground = cloud.xyz.astype(np.float64), table[:, 4] != 0
    velocity = ((xyz - transform(first_from_second, xyz + table[:, :3])) / seconds).astype(np.float32)
    velocity[ground] = np.nan
    return Flow(velocity, (table[:, 3] != 0) & ~ground)


def _read_poses(path: Path, stamps: list[int]) -> list[Pose]:
    """With the world's origin at the first sweep, since the city's is kilometres away."""
    row_of = {stamp: row for row, stamp in enumerate(_read_columns(path, "timestamp_ns").ravel().tolist())}
    if missing := set(stamps) - row_of.keys():
        raise PointsightError(f"{path} has no pose for the sweep {min(missing)}")
    table = _read_columns(path, "qx qy qz qw tx_m ty_m tz_m")[[row_of[stamp] for stamp in stamps]]
    with reading(path):
        return [make_pose(Rotation.from_quat(row[:4]).as_matrix(), row[4:] - table[0, 4:]) for row in table]


def _read_columns(path: Path, names: str) -> NDArray[Any]:
    with needs_extra("Reading Argoverse 2", "argoverse"):
        from pyarrow import feather
    with reading(path):
        table = feather.read_table(path, columns=names.split())
        return np.column_stack([table[name].to_numpy() for name in names.split()])
