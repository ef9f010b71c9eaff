"""A job's messages as the pipeline's frame."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.camera import Camera
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import pinhole, unproject
from pointsight.geometry.extent import check_extent
from pointsight.geometry.pose import Pose
from pointsight.geometry.sightings import Sightings
from pointsight.io.messages.cameras import decode_camera_info, fitted
from pointsight.io.messages.detections import decode_sightings
from pointsight.io.messages.images import decode_depth, decode_image
from pointsight.io.messages.points import decode_cloud
from pointsight.perception.frame import Frame
from pointsight.runtime.inbox import Calibration, Job, View
from pointsight.runtime.settings import Settings


class Decoder:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._rays: tuple[bytes, Floats] = b"", np.empty(0)  # through a lens: they are slow to find, and seldom change

    def __call__(self, job: Job) -> Frame:
        if (placement := job.placement) is None:
            raise PointsightError(job.problem)
        cloud = self.cloud(job)
        check_extent(cloud.xyz)
        known = placement.up, placement.odom_from_sensor, placement.body
        sightings = self._sightings(job.view) if job.view else None
        return Frame(cloud, job.stamp, job.frame_id, *known, sightings, placement.target_from_sensor)

    def cloud(self, job: Job) -> Cloud:
        with _naming(job.topic):
            if job.role == "points":
                return decode_cloud(job.message)
            depth = decode_depth(job.message)
        height, width = depth.shape
        if (calibration := job.calibration) is None:
            fx, fy, cx, cy = self.settings.depth_intrinsics
            return unproject(depth, pinhole(width, height, fx, fy, cx, cy))
        turn = np.reshape(calibration.message.r, (3, 3))
        if turn.any() and not np.allclose(turn, np.eye(3)):  # half of a stereo pair, whose depth is always rectified
            calibration = replace(calibration, rectified=True)
        camera = _camera(calibration, np.eye(4), (width, height))
        if camera.lens is None:
            return unproject(depth, camera)
        if (key := np.r_[camera.lens.matrix.ravel(), camera.lens.coefficients, depth.shape].tobytes()) != self._rays[0]:
            self._rays = key, camera.rays(np.indices(depth.shape, np.float64)[::-1].reshape(2, -1).T).astype(np.float32)
        return Cloud(self._rays[1] * depth.reshape(-1, 1), rows=height)

    @cached_property
    def detector(self) -> Any:
        from pointsight.perception.frustum.detector import ImageDetector

        return ImageDetector(self.settings.detector, self.settings.device)

    def camera(self, view: View, size: tuple[int, int] | None = None) -> Camera:
        return _camera(view.calibration, view.optical_from_sensor, size)

    def _sightings(self, view: View) -> Sightings:
        if hasattr(view.message, "detections"):
            camera = self.camera(view)
            with _naming(view.topic):
                return replace(decode_sightings(view.message, camera), delay=view.delay)
        with _naming(view.topic):
            image = decode_image(view.message)
        camera = self.camera(view, (image.shape[1], image.shape[0]))
        rectangles, name, score = self.detector(image)
        return Sightings(camera, rectangles, name, score, view.delay)


def _camera(calibration: Calibration, optical_from_sensor: Pose, size: tuple[int, int] | None = None) -> Camera:
    with _naming(calibration.topic):
        camera = decode_camera_info(calibration.message, optical_from_sensor, rectified=calibration.rectified)
        return fitted(camera, *size) if size else camera


@contextmanager
def _naming(topic: str) -> Iterator[None]:
    try:
        yield
    except PointsightError as error:
        raise PointsightError(f"{topic}: {error}") from error
