"""Scans with their truth, from a data set or from a bag with /truth topics."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.camera import Camera
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import transform
from pointsight.geometry.transforms import TransformBuffer
from pointsight.io.datasets import DatasetScan
from pointsight.io.messages.cameras import decode_camera_info
from pointsight.io.messages.detections import decode_detections, decode_kitti
from pointsight.io.messages.fields import decode_flow, decode_label_info, decode_labels
from pointsight.io.messages.points import decode_cloud
from pointsight.io.messages.poses import decode_odometry, decode_tf
from pointsight.io.messages.types import Msg, frame_of, stamp_of
from pointsight.io.recording import Recording
from pointsight.io.scan_messages import TOPICS

OPEN_FRAMES = 4  # a frame's messages may be mixed with those of this many others
NO_POINTS = Cloud(np.empty((0, 3), np.float32))


def read_scans(recording: Recording) -> Iterator[DatasetScan]:
    """A converted bag gives its data set's scans, but named by their stamps and without their images.

    A bag's messages belong together when their stamps are equal. Truth in another frame is moved through TF.
    """
    if recording.dataset is not None:
        yield from recording.dataset
        return
    held = {name for name, topic in recording.topics.items() if TOPICS.get(name) == topic.type}
    gatherer = _Gatherer()
    for message in recording.messages(held - {"/image/compressed", "/detections_2d", "/depth/image"}):
        gatherer.add(message.topic, message.decode())
        if len(gatherer.scans) > OPEN_FRAMES:
            yield gatherer.scans.pop(next(iter(gatherer.scans)))
    yield from gatherer.scans.values()


class _Gatherer:
    def __init__(self) -> None:
        self.scans: dict[int, DatasetScan] = {}  # by stamp, oldest first
        self._tf = TransformBuffer()
        self._names: tuple[str, ...] = ()
        self._camera_info: Msg = None

    def add(self, topic: str, msg: Msg) -> None:
        if topic in ("/tf", "/tf_static"):
            for stamp, parent, child, pose in decode_tf(msg):
                self._tf.add(parent, child, stamp, pose, static=topic == "/tf_static")
        elif topic == "/truth/label_info":
            self._names = decode_label_info(msg)
        elif topic.endswith("/camera_info"):
            self._camera_info = msg
        else:
            stamp = stamp_of(msg)
            if stamp not in self.scans:
                frame = msg.child_frame_id.lstrip("/") if topic == "/truth/odometry" else frame_of(msg)
                camera = self._camera(frame, stamp)
                self.scans[stamp] = DatasetScan(str(stamp), stamp, NO_POINTS, camera=camera, frame_id=frame)
            self.scans[stamp] = self._with(self.scans[stamp], topic, msg)

    def _camera(self, frame: str, stamp: int) -> Camera | None:
        if self._camera_info is None or not self._tf.connects(optical := frame_of(self._camera_info), frame):
            return None
        return decode_camera_info(self._camera_info, self._tf.lookup(optical, frame, stamp))

    def _with(self, scan: DatasetScan, topic: str, msg: Msg) -> DatasetScan:
        if topic == "/truth/odometry":
            pose, child = decode_odometry(msg).odom_from_sensor, msg.child_frame_id or scan.frame_id
            return replace(scan, world_from_sensor=pose @ self._tf.lookup(child, scan.frame_id, scan.stamp))
        if topic == "/truth/detections_2d":
            if scan.boxes is None or scan.camera is None:
                raise PointsightError(f"{topic} must follow /camera_info, its TF and /truth/detections")
            kitti = decode_kitti(msg, scan.boxes, scan.camera)
            return replace(scan, kitti=kitti, unlabelled_regions=kitti.unlabelled_regions)

        pose = self._tf.lookup(scan.frame_id, frame_of(msg), scan.stamp)
        if topic == "/truth/detections":
            return replace(scan, boxes=decode_detections(msg).transformed(pose))
        if topic == "/truth/labels":
            if not self._names:
                raise PointsightError(f"{topic} needs its class names on /truth/label_info first")
            cloud, labels = decode_labels(msg, self._names)
            scan = replace(scan, labels=labels)
        elif topic == "/truth/flow":
            cloud, flow = decode_flow(msg)
            scan = replace(scan, flow=flow.transformed(pose))
        else:
            cloud = decode_cloud(msg)
        if scan.cloud is NO_POINTS:
            return replace(scan, cloud=replace(cloud, xyz=transform(pose, cloud.xyz)))
        if len(cloud) != len(scan.cloud):
            raise PointsightError(
                f"{topic} has {len(cloud)} points at {scan.stamp}, but the frame has {len(scan.cloud)}"
            )
        return scan
