"""sensor_msgs/CameraInfo."""

from dataclasses import replace

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.camera import Camera
from pointsight.geometry.extent import check_pixels
from pointsight.geometry.lens import Lens
from pointsight.geometry.pose import Pose
from pointsight.io.messages.types import CAMERA_INFO, Msg, build


def encode_camera_info(header: Msg, camera: Camera) -> Msg:
    """Of its rectified image."""
    projection = camera.projection.astype(np.float64)
    matrices = {"d": np.zeros(5), "k": projection[:, :3].ravel(), "r": np.eye(3).ravel(), "p": projection.ravel()}
    size = {"width": camera.width, "height": camera.height}
    return build(CAMERA_INFO, header=header, distortion_model="plumb_bob", **size, **matrices)


def decode_camera_info(msg: Msg, optical_from_sensor: Pose, *, rectified: bool = True) -> Camera:
    """The camera of the rectified or the raw image, after the region of interest and binning."""
    k, r, p = (np.array(values, np.float64).reshape(3, -1) for values in (msg.k, msg.r, msg.p))
    if not has_focal_length(k):
        raise PointsightError("the CameraInfo has no focal length in K; calibrate the camera")
    if not (msg.width and msg.height):
        raise PointsightError("the CameraInfo has no width or height")
    if not has_focal_length(p):  # as in librealsense's own bags
        p = np.column_stack([k, np.zeros(3)])
    lens = None if rectified else Lens.of(k.ravel(), msg.d, msg.distortion_model, r.ravel(), p)
    camera, roi = Camera(p, int(msg.width), int(msg.height), optical_from_sensor, lens), msg.roi
    camera = camera.windowed(roi.x_offset, roi.y_offset, roi.width, roi.height, msg.binning_x, msg.binning_y)
    check_pixels(camera.width, camera.height)
    return camera


def as_rectified(msg: Msg) -> Msg:
    """A CameraInfo that gives the rectified image's camera, whether its images are taken to be raw or not."""
    if not (msg.k.any() and msg.p.any()):
        return replace(msg, d=np.zeros_like(msg.d))
    return replace(msg, d=np.zeros_like(msg.d), k=msg.p.reshape(3, 4)[:, :3].ravel(), r=np.eye(3).ravel())


def fitted(camera: Camera, width: int, height: int) -> Camera:
    """For an image that may be a scaled copy of the one that was calibrated."""
    if (width, height) == (camera.width, camera.height):
        return camera
    if abs(height - camera.height * width / camera.width) > 1:
        raise PointsightError(
            f"the image is {width} × {height}, and its CameraInfo is for {camera.width} × {camera.height}"
        )
    return camera.resized(width, height)


def has_focal_length(matrix: np.ndarray) -> bool:
    """And an inverse, without which pixels have no rays."""
    return bool(np.isfinite(matrix).all() and matrix.diagonal().min() > 0 and np.linalg.cond(matrix[:, :3]) < 1e9)
