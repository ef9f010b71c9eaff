"""KITTI's raw drives: <day>/<day>_drive_<number>_sync, with the day's calibration above. A split names drives."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.geometry.pose import Pose, make_pose
from pointsight.io.clouds.files import read_cloud
from pointsight.io.datasets.box_flow import box_flow
from pointsight.io.datasets.dataset import SECOND, Dataset, DatasetScan, Entry, choose, images_in, number_of
from pointsight.io.kitti_calibration import OXTS_COLUMNS, Calibration, oxts_poses, rigid
from pointsight.io.text import list_files, read_lines, read_numbers, reading


def find(path: Path, split: str | None) -> Dataset | None:
    lidars = [folder for folder in (path, path.parent) if folder.name == "velodyne_points"]
    for pattern in ("velodyne_points", "*/velodyne_points", "*/*_drive_*/velodyne_points"):
        lidars = lidars or sorted(path.glob(pattern))
    if not lidars:
        return None
    drives = {lidar.parent.name: lidar.parent for lidar in lidars}
    by_number = {name.removesuffix("_sync").rpartition("_")[2]: folder for name, folder in drives.items()}
    choices = by_number if len(by_number) == len(drives) and "_" not in (split or "") else drives
    entries = [entry for folder in choose(choices, split, path) for entry in _Drive(folder).entries()]
    return Dataset("KITTI raw", path, entries, frame_id="velodyne")


class _Drive:
    """Only the sweeps are needed: a drive that was moved away from its day's calibration has no camera or poses."""

    def __init__(self, folder: Path) -> None:
        self.folder, day = folder, folder.parent
        self.times = folder / "velodyne_points" / "timestamps.txt"
        with reading(self.times):
            self.stamps: list[int] = np.array(read_lines(self.times), "datetime64[ns]").astype(np.int64).tolist()
        self.camera = _read_camera(day) if (day / "calib_cam_to_cam.txt").exists() else None
        tracklets = folder / "tracklet_labels.xml"
        self.boxes = _read_tracklets(tracklets) if tracklets.exists() else None
        self.poses: dict[int, Pose] = {}
        if (fixes := list_files(folder / "oxts" / "data", ".txt")) and (day / "calib_imu_to_velo.txt").exists():
            oxts = np.concatenate([read_numbers(fix, OXTS_COLUMNS) for fix in fixes])
            poses = oxts_poses(oxts, _read_pose(day / "calib_imu_to_velo.txt"))
            with reading(fixes[0].parent):
                self.poses = dict(zip(map(number_of, fixes), poses, strict=True))

    def entries(self) -> list[Entry]:
        sweeps = list_files(self.folder / "velodyne_points" / "data", ".bin")
        frames = [number_of(sweep) for sweep in sweeps]
        # A sweep that was lost has a blank line for its time.
        rows = frames if max(frames, default=0) < len(self.stamps) else range(len(self.stamps))
        if len(rows) != len(sweeps):
            raise PointsightError(f"{self.times} has {len(self.stamps)} times for {len(sweeps)} sweeps")
        self.stamp_of = {frame: self.stamps[row] for frame, row in zip(frames, rows, strict=True)}
        images = images_in(self.folder / "image_02" / "data")
        return [
            Entry(
                f"{self.folder.name}/{sweep.stem}",
                self.stamp_of[frame],
                partial(self.read, sweep),
                images.get(sweep.stem),
            )
            for frame, sweep in zip(frames, sweeps, strict=True)
        ]

    def read(self, sweep: Path, name: str, stamp: int) -> DatasetScan:
        frame = number_of(sweep)
        pose = self.poses.get(frame)
        scan = DatasetScan(name, stamp, read_cloud(sweep), world_from_sensor=pose, camera=self.camera)
        if self.boxes is None:
            return scan
        scan = replace(scan, boxes=Boxes.join(self.boxes[frame]))
        if pose is None or self.camera is None:
            return scan
        neighbours = [
            ((self.stamp_of[other] - stamp) / SECOND, self.poses[other], Boxes.join(self.boxes[other]))
            for other in (frame - 1, frame + 1)
            if other in self.poses and other in self.stamp_of
        ]
        return replace(scan, flow=box_flow(scan, neighbours))


def _read_pose(path: Path) -> Pose:
    calibration = Calibration(path)
    return rigid(np.hstack([calibration.matrix("R", 3), calibration.matrix("T", 1)]))


def _read_camera(day: Path) -> Camera:
    cameras = Calibration(day / "calib_cam_to_cam.txt")
    optical_from_sensor = make_pose(cameras.matrix("R_rect_00", 3)) @ _read_pose(day / "calib_velo_to_cam.txt")
    with reading(cameras.path):
        width, height = map(int, cameras["S_rect_02"])
    return Camera(cameras.matrix("P_rect_02", 4), width, height, rigid(optical_from_sensor[:3]))


def _read_tracklets(path: Path) -> dict[int, list[Boxes]]:
    """Each frame's boxes. A tracklet's position is the middle of its bottom face, in the lidar's frame."""
    frames = defaultdict(list)
    with reading(path):
        for instance, track in enumerate(ElementTree.parse(path).iterfind("tracklets/item"), 1):
            name = track.findtext("objectType", "").lower().replace(" (sitting)", "_sitting")
            length, width, height, first = (float(track.findtext(key, "")) for key in ("l", "w", "h", "first_frame"))
            for frame, pose in enumerate(track.iterfind("poses/item"), int(first)):
                x, y, z, yaw = (float(pose.findtext(key, "")) for key in ("tx", "ty", "tz", "rz"))
                frames[frame].append(
                    Boxes.upright([x, y, z + height / 2, length, width, height, yaw], name, 1, instance)
                )
    return frames
