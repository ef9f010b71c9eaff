"""Labels, flow and tracks: PointCloud2 messages with further fields."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import LABEL_OF_BOX, NO_LABEL, Labels
from pointsight.geometry.motion import DYNAMIC_SPEED, Flow, Tracks
from pointsight.io.columns import Table, column, stack, to_cloud
from pointsight.io.messages.points import encode_points, view_points
from pointsight.io.messages.types import LABEL_INFO, Msg, build
from pointsight.io.palette import UNLABELLED, palette

VELOCITY = ("vx", "vy", "vz")
UNCERTAINTY = ("position_sigma", "velocity_sigma", "unseen")


def encode_labels(header: Msg, cloud: Cloud, labels: Labels) -> Msg:
    columns = {
        "x y z": cloud.xyz,
        "label": np.asarray(labels.label, np.uint16),
        "confidence": labels.confidence,
        "instance": np.asarray(labels.instance, np.uint32),
        "rgb": _packed_colours(labels.names).take(labels.label, mode="clip"),
    }
    return encode_points(header, columns, cloud.rows)


def decode_labels(msg: Msg, names: Sequence[str]) -> tuple[Cloud, Labels]:
    """Only x, y, z and `label` are needed. A label that has no name counts as none."""
    table = view_points(msg)
    count = len(table)
    confidence = column(table, "confidence").astype(np.float32) if _has(table, "confidence") else np.ones(count, "f4")
    instance = column(table, "instance").astype(np.uint32) if _has(table, "instance") else np.zeros(count, "u4")
    return to_cloud(table, msg.height), Labels(tuple(names), _named(table, len(names)), confidence, instance)


def encode_label_info(header: Msg, names: Sequence[str]) -> Msg:
    classes = [build("vision_msgs/msg/VisionClass", class_id=id_, class_name=name) for id_, name in enumerate(names)]
    return build(LABEL_INFO, header=header, class_map=classes)


def decode_label_info(msg: Msg) -> tuple[str, ...]:
    """Names by id. An id that the message skips has the name ""."""
    names = {entry.class_id: entry.class_name for entry in msg.class_map if entry.class_id != NO_LABEL}
    return tuple(names.get(id_, "") for id_ in range(max(names, default=-1) + 1))


def encode_flow(header: Msg, cloud: Cloud, flow: Flow) -> Msg:
    columns = {"x y z": cloud.xyz, "vx vy vz": flow.velocity, "dynamic": flow.dynamic.astype(np.uint8)}
    return encode_points(header, columns, cloud.rows)


def decode_flow(msg: Msg) -> tuple[Cloud, Flow]:
    table = view_points(msg)
    velocity = stack(table, VELOCITY)
    dynamic = (
        column(table, "dynamic") != 0 if _has(table, "dynamic") else np.linalg.norm(velocity, axis=1) > DYNAMIC_SPEED
    )
    return to_cloud(table, msg.height), Flow(velocity, dynamic)


def encode_tracks(header: Msg, tracks: Tracks, names: Sequence[str]) -> Msg:
    boxes, ids = tracks.boxes, {name: id_ for id_, name in enumerate(names)}
    columns = {
        "x y z": boxes.centre,
        "vx vy vz": tracks.velocity,
        "length width height": boxes.size,
        "yaw": boxes.yaw,
        "label": np.array(
            [ids.get(name, ids.get(LABEL_OF_BOX.get(name, ""), NO_LABEL)) for name in boxes.name], np.uint16
        ),
        "confidence": boxes.score,
        "instance": np.asarray(boxes.instance, np.uint32),
    }
    return encode_points(header, columns | {name: getattr(tracks, name) for name in UNCERTAINTY})


def _has(table: Table, name: str) -> bool:
    return name in (table.dtype.names or ())


def _named(table: Table, classes: int) -> Ints:
    label = column(table, "label")
    return np.where((label >= 0) & (label < classes), label, np.uint16(NO_LABEL)).astype(np.uint16)


@lru_cache(8)
def _packed_colours(names: tuple[str, ...]) -> Floats:
    """Each class's colour and then that of no class, as PCL and RViz want them: 0x00RRGGBB in a float32's bits."""
    red, green, blue = np.vstack([palette(names), UNLABELLED]).astype(np.uint32).T
    return (red << 16 | green << 8 | blue).view(np.float32)
