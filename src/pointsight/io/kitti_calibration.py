"""KITTI's calibration and GPS files."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.camera import Camera
from pointsight.geometry.pose import Pose, invert, make_pose
from pointsight.io.messages.cameras import has_focal_length
from pointsight.io.text import read_lines, reading, to_numbers

EARTH_RADIUS = 6378137.0  # metres
OXTS_COLUMNS = 30
ALIASES = {"R_rect": "R0_rect", "Tr_velo_cam": "Tr_velo_to_cam", "Tr_imu_velo": "Tr_imu_to_velo"}  # the tracking set's
# For frames without their image: each day's calibration has its own focal length and image size.
IMAGE_SIZES = {707.05: (1224, 370), 707.09: (1226, 370), 718.34: (1238, 374), 718.86: (1241, 376), 721.54: (1242, 375)}


class Calibration(dict[str, Floats]):
    """A file's rows of numbers, by name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        for key, *values in (line.replace(":", " ").split() or [""] for line in read_lines(path)):
            if key != "calib_time":
                self[ALIASES.get(key, key)] = to_numbers([values], 1, path).ravel()

    def matrix(self, key: str, columns: int) -> Floats:
        if len(self.get(key, ())) != 3 * columns:
            raise PointsightError(f"{self.path} needs a line '{key}:' with {3 * columns} numbers")
        return self[key].reshape(3, columns)

    def pose(self, key: str) -> Pose:
        return rigid(self.matrix(key, 4))


def read_camera(path: Path, image: Path | None = None) -> Camera:
    """The left colour camera of the object and tracking sets."""
    calibration = Calibration(path)
    projection = calibration.matrix("P2", 4)
    if not has_focal_length(projection):
        raise PointsightError(f"{path}: P2 is not a camera's projection")
    optical_from_sensor = rigid(calibration.matrix("R0_rect", 3) @ calibration.matrix("Tr_velo_to_cam", 4))
    if image:
        with reading(image), Image.open(image) as picture:
            width, height = picture.size
    else:
        centred = round(2 * projection[0, 2]), round(2 * projection[1, 2])
        width, height = IMAGE_SIZES.get(round(float(projection[0, 0]), 2), centred)
    return Camera(projection, width, height, optical_from_sensor)


def rigid(matrix: Floats) -> Pose:
    """The nearest rigid transform to a (3, 4) matrix whose digits were rounded."""
    left, _, right = np.linalg.svd(matrix[:, :3])
    return make_pose(left @ right, matrix[:, 3])


def oxts_poses(oxts: Floats, sensor_from_imu: Pose) -> list[Pose]:
    """`world_from_sensor` for each GPS row. The world is x east and z up, with its origin at the first fix."""
    latitude, longitude = np.radians(oxts[:, :2].T)
    radius = EARTH_RADIUS * np.cos(latitude[:1])  # of a Mercator projection that is true to scale here
    position = np.column_stack([radius * longitude, radius * np.log(np.tan(np.pi / 4 + latitude / 2)), oxts[:, 2]])
    rotations = Rotation.from_euler("xyz", oxts[:, 3:6]).as_matrix()
    return [make_pose(r, p) @ invert(sensor_from_imu) for r, p in zip(rotations, position - position[:1], strict=True)]
