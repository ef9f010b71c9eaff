"""Scans as a bag's messages: what the sensors saw, and the truth under /truth."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.geometry.motion import Odometry
from pointsight.geometry.pose import invert
from pointsight.geometry.scan import Scan
from pointsight.io.bag_writer import BagWriter
from pointsight.io.datasets.dataset import LONGEST_STEP, SECOND, Dataset, DatasetScan
from pointsight.io.messages import types
from pointsight.io.messages.cameras import encode_camera_info
from pointsight.io.messages.detections import encode_detections, encode_image_boxes, encode_sightings
from pointsight.io.messages.fields import encode_flow, encode_label_info, encode_labels
from pointsight.io.messages.images import encode_depth
from pointsight.io.messages.points import encode_cloud
from pointsight.io.messages.poses import Transform, encode_odometry, encode_tf
from pointsight.io.messages.types import Msg, build, header
from pointsight.io.sighting_files import NOTHING, Found
from pointsight.io.stream import Message, Topic
from pointsight.io.text import reading

# True poses hang from `map`. The pipeline takes its motion from `odom`, so it is not handed the answer unasked.
WORLD_FRAME = "map"
CAMERA_FRAME = "camera_optical"
TOPICS = {
    "/tf_static": types.TF,
    "/tf": types.TF,
    "/camera_info": types.CAMERA_INFO,
    "/image/compressed": types.COMPRESSED_IMAGE,
    "/detections_2d": types.DETECTIONS_2D,
    "/depth/camera_info": types.CAMERA_INFO,
    "/depth/image": types.IMAGE,
    "/points": types.POINT_CLOUD,
    "/truth/label_info": types.LABEL_INFO,
    "/truth/labels": types.POINT_CLOUD,
    "/truth/detections": types.DETECTIONS,
    "/truth/detections_2d": types.DETECTIONS_2D,
    "/truth/flow": types.POINT_CLOUD,
    "/truth/odometry": types.ODOMETRY,
}
LATCHED = ("/tf_static", "/truth/label_info")
SightingsByName = Mapping[str, Found]  # by scan
Parts = Iterator[tuple[str, Callable[[], Msg]]]  # topics, and how to make each one's message


def write_scans(
    bag: BagWriter,
    scans: Iterable[Scan],
    frame_id: str = "lidar",
    *,
    sightings: SightingsByName | None = None,
    compress_depth: bool = False,
) -> None:
    previous, time = None, None
    for scan in scans:
        time = _next_time(time, scan.stamp - previous.stamp if previous else scan.stamp)
        for topic, make in _parts(scan, previous, frame_id, sightings, compress_depth):
            bag.write(topic, time, make(), latched=topic in LATCHED)
        previous = scan


class DatasetSource:
    """The messages that `write_scans` would write, each made only if it is read."""

    def __init__(self, dataset: Dataset, sightings: SightingsByName | None = None) -> None:
        if sightings and not any(entry.name in sightings for entry in dataset.entries):
            raise PointsightError(
                f"the 2D detections are for images such as {min(sightings)}, and none is for a scan of {dataset.path}, "
                f"such as {dataset.entries[0].name}: name each image as its scan"
            )
        self.dataset, self._sightings = dataset, sightings
        self.losses: list[str] = []
        names: set[str] = set()
        for index in range(min(len(dataset), 3)):
            with suppress(PointsightError):  # it is raised again when that frame's turn comes
                names.update(topic for topic, _ in _parts(dataset[index], None, dataset.frame_id, sightings))
        self.input = "/depth/image" if "/depth/image" in names else "/points"
        counts = {self.input: len(dataset), "/image/compressed": sum(bool(entry.image) for entry in dataset.entries)}
        self.topics = [
            Topic(name, kind, counts.get(name), name in LATCHED)
            for name, kind in TOPICS.items()
            if name in names or counts.get(name)
        ]

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        previous, time, stamp = None, None, 0
        for index, entry in enumerate(self.dataset.entries):
            time, stamp = _next_time(time, entry.stamp - stamp), entry.stamp
            try:
                scan = self.dataset[index]
                parts, previous = list(_parts(scan, previous, self.dataset.frame_id, self._sightings)), scan
            except PointsightError as error:
                parts = [(self.input, partial(_fail, error))]
                if self.input not in topics and str(error) not in self.losses:
                    self.losses.append(str(error))
            yield from (Message(topic, TOPICS[topic], time, make) for topic, make in parts if topic in topics)


def _next_time(time: int | None, step: int) -> int:
    """A bag's clock follows the stamps, but skips the gaps between unrelated frames so that it plays without pause."""
    return step if time is None else time + (step if 0 < step <= SECOND else SECOND)


def _parts(
    scan: Scan, previous: Scan | None, frame_id: str, sightings: SightingsByName | None, compress_depth: bool = False
) -> Parts:
    own, world = header(scan.stamp, frame_id), header(scan.stamp, WORLD_FRAME)
    files = scan if isinstance(scan, DatasetScan) else DatasetScan(scan.name, scan.stamp, scan.cloud)
    optical = own if files.depth is not None else header(scan.stamp, CAMERA_FRAME)
    if scan.world_from_sensor is not None:
        yield "/tf", partial(encode_tf, [Transform(scan.stamp, WORLD_FRAME, frame_id, scan.world_from_sensor)])
    if scan.camera and files.depth is None:
        mount = scan.camera.optical_from_sensor
        if not (previous and previous.camera and np.array_equal(previous.camera.optical_from_sensor, mount)):
            yield "/tf_static", partial(encode_tf, [Transform(scan.stamp, frame_id, CAMERA_FRAME, invert(mount))])
    if scan.camera:
        topic = "/camera_info" if files.depth is None else "/depth/camera_info"
        yield topic, partial(encode_camera_info, optical, scan.camera)
    if files.image:
        yield "/image/compressed", partial(_encode_image, optical, files.image)
    if sightings is not None:
        yield "/detections_2d", partial(encode_sightings, optical, *sightings.get(scan.name, NOTHING))
    if files.depth is None:
        yield "/points", partial(encode_cloud, own, scan.cloud)
    else:
        topic = "/depth/image" + "/compressedDepth" * compress_depth
        yield topic, partial(encode_depth, own, files.depth, compress=compress_depth)

    if scan.labels:
        if not (previous and previous.labels and previous.labels.names == scan.labels.names):
            yield "/truth/label_info", partial(encode_label_info, own, scan.labels.names)
        yield "/truth/labels", partial(encode_labels, own, scan.cloud, scan.labels)
    if scan.boxes is not None:
        yield "/truth/detections", partial(encode_detections, own, scan.boxes)
    if files.kitti is not None:
        yield "/truth/detections_2d", partial(encode_image_boxes, optical, files.kitti)
    if scan.flow:
        yield "/truth/flow", partial(encode_flow, own, scan.cloud, scan.flow)
    if scan.world_from_sensor is not None and (files.depth is None or scan.world_from_sensor[:3, 3].any()):
        yield "/truth/odometry", partial(encode_odometry, world, frame_id, _odometry(scan, previous))


def _odometry(scan: Scan, previous: Scan | None) -> Odometry:
    """The twist is that since the sweep before, and zero at a drive's start."""
    assert scan.world_from_sensor is not None
    twist = np.zeros(6)
    if previous and previous.world_from_sensor is not None and 0 < scan.stamp - previous.stamp <= LONGEST_STEP:
        back = invert(scan.world_from_sensor) @ previous.world_from_sensor
        twist = np.append(back[:3, 3], Rotation.from_matrix(back[:3, :3]).as_rotvec())
        twist *= SECOND / (previous.stamp - scan.stamp)
    return Odometry(scan.world_from_sensor, np.zeros((6, 6)), twist, np.zeros((6, 6)))


def _encode_image(header: Msg, path: Path) -> Msg:
    with reading(path):
        data = np.fromfile(path, np.uint8)
    return build(types.COMPRESSED_IMAGE, header=header, format="png" if path.suffix == ".png" else "jpeg", data=data)


def _fail(error: PointsightError) -> Msg:
    raise error
