"""Depth images: (height, width) float32 metres along the optical z, with NaN for none. Pixel centres are integers."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.camera import Camera
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import Pose, make_pose

BODY_FROM_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])


def pinhole(
    width: int, height: int, fx: float, fy: float | None = None, cx: float | None = None, cy: float | None = None
) -> Camera:
    """A camera that is its own sensor. Unless told, it has square pixels and looks through the image's middle."""
    cx, cy = (width - 1) / 2 if cx is None else cx, (height - 1) / 2 if cy is None else cy
    return Camera(np.array([[fx, 0, cx, 0], [0, fy or fx, cy, 0], [0, 0, 1.0, 0]]), width, height, np.eye(4))


def unproject(depth: Floats, camera: Camera) -> Cloud:
    """An organised cloud in the optical frame."""
    if depth.shape != (camera.height, camera.width):
        raise PointsightError(
            f"the depth image has the shape {depth.shape}, and its camera's is {camera.height, camera.width}; "
            "`camera.resized` gives that of a scaled image"
        )
    (fx, _, cx), (_, fy, cy) = camera.projection[:2, :3]
    height, width = depth.shape
    xyz = np.empty((height, width, 3), np.float32)
    np.multiply(depth, ((np.arange(width) - cx) / fx).astype(np.float32), out=xyz[..., 0])
    np.multiply(depth, ((np.arange(height) - cy) / fy).astype(np.float32)[:, None], out=xyz[..., 1])
    xyz[..., 2] = depth
    return Cloud(xyz.reshape(-1, 3), rows=height)


def optical_pose(position: ArrayLike, yaw: float, pitch: float = 0.0, roll: float = 0.0) -> Pose:
    """`world_from_optical` in a world with z up. A positive pitch looks down."""
    return make_pose(Rotation.from_euler("ZYX", (yaw, pitch, roll)).as_matrix() @ BODY_FROM_OPTICAL, position)
