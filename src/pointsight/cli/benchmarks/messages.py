"""From a sweep's bytes to a cloud, and from its answers to bytes."""

from collections.abc import Iterator, Sequence

import numpy as np

from pointsight.cli.benchmarks.timing import Row, best_ms
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import STREET_LABELS, Labels
from pointsight.geometry.motion import Flow, Tracks
from pointsight.io.messages.detections import encode_detections
from pointsight.io.messages.fields import encode_flow, encode_labels, encode_tracks
from pointsight.io.messages.points import decode_cloud, encode_cloud
from pointsight.io.messages.types import POINT_CLOUD, deserialize, header, serialize
from pointsight.ops.memory import keep_freed_memory

OBJECTS = 40


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    keep_freed_memory()  # as the pipeline does
    cloud, head = clouds[0], header(1, "lidar")
    raw = serialize(encode_cloud(head, cloud))
    yield Row("decode", best_ms(lambda: decode_cloud(deserialize(raw, POINT_CLOUD))))

    ones, obstacles = np.ones(len(cloud), np.float32), Cloud(cloud.xyz[::10].copy())
    labels = Labels(STREET_LABELS, ones.astype(np.uint16), ones, ones.astype(np.uint32))
    flow, boxes = Flow(cloud.xyz, ones > 0), Boxes.upright(np.ones((OBJECTS, 7)), "car")
    tracks = Tracks(boxes, boxes.centre, *np.ones((3, OBJECTS)))

    def encode() -> None:
        serialize(encode_labels(head, cloud, labels))
        serialize(encode_flow(head, cloud, flow))
        serialize(encode_cloud(head, obstacles))
        serialize(encode_detections(head, boxes))
        serialize(encode_tracks(head, tracks, STREET_LABELS))

    yield Row("encode", best_ms(encode))
