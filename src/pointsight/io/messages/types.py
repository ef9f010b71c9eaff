"""Message types, without ROS."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pointsight.errors import PointsightError
from pointsight.io.text import reading

Msg = Any  # the classes are generated at run time

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
DETECTIONS_2D = "vision_msgs/msg/Detection2DArray"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
IMAGE = "sensor_msgs/msg/Image"
LABEL_INFO = "vision_msgs/msg/LabelInfo"
ODOMETRY = "nav_msgs/msg/Odometry"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
POSES = "geometry_msgs/msg/PoseArray"
TF = "tf2_msgs/msg/TFMessage"

_HEADER = "std_msgs/Header header"
_RESULTS = "vision_msgs/ObjectHypothesisWithPose[] results"
_FIELDS = {
    "ObjectHypothesis": ["string class_id", "float64 score"],
    "ObjectHypothesisWithPose": ["vision_msgs/ObjectHypothesis hypothesis", "geometry_msgs/PoseWithCovariance pose"],
    "Point2D": ["float64 x", "float64 y"],
    "Pose2D": ["vision_msgs/Point2D position", "float64 theta"],
    "BoundingBox2D": ["vision_msgs/Pose2D center", "float64 size_x", "float64 size_y"],
    "BoundingBox3D": ["geometry_msgs/Pose center", "geometry_msgs/Vector3 size"],
    "Detection2D": [_HEADER, _RESULTS, "vision_msgs/BoundingBox2D bbox", "string id"],
    "Detection3D": [_HEADER, _RESULTS, "vision_msgs/BoundingBox3D bbox", "string id"],
    "Detection2DArray": [_HEADER, "vision_msgs/Detection2D[] detections"],
    "Detection3DArray": [_HEADER, "vision_msgs/Detection3D[] detections"],
    "VisionClass": ["uint16 class_id", "string class_name"],
    "LabelInfo": [_HEADER, "vision_msgs/VisionClass[] class_map", "float32 threshold"],
}
# The .msg text of the types that a ROS installation may lack.
DEFINITIONS = {f"vision_msgs/msg/{name}": "\n".join(lines) + "\n" for name, lines in _FIELDS.items()}
DEFINITIONS[TF] = "geometry_msgs/TransformStamped[] transforms\n"

TYPES = get_typestore(Stores.ROS2_JAZZY)
TYPES.register({name: get_types_from_msg(text, name)[name] for name, text in DEFINITIONS.items()})


def build(msgtype: str, /, **fields: Any) -> Msg:
    """A message whose other fields are zero or empty. Those are shared between messages, so don't change them."""
    return TYPES.types[msgtype](**_defaults(msgtype) | fields)


class Serialized:
    """A message that was made as bytes."""

    def __init__(self, msgtype: str, cdr: bytes) -> None:
        self.__msgtype__, self.cdr = msgtype, cdr


def serialize(msg: Msg) -> bytes:
    if isinstance(msg, Serialized):
        return msg.cdr
    if msg.__msgtype__ == POINT_CLOUD:  # its megabytes are copied once, not three times. Only `is_dense` follows them
        shell = TYPES.serialize_cdr(replace(msg, data=msg.data[:0]), POINT_CLOUD, little_endian=True)
        data = np.ascontiguousarray(msg.data).data
        return b"".join([shell[:-5], data.nbytes.to_bytes(4, "little"), data, shell[-1:]])
    return bytes(TYPES.serialize_cdr(msg, msg.__msgtype__))


def deserialize(raw: bytes | memoryview, msgtype: str) -> Msg:
    """The message's arrays are views of `raw`."""
    if msgtype not in TYPES.types:
        raise PointsightError(f"{msgtype} is not a standard message type")
    with reading(f"a {msgtype} message"):
        return TYPES.deserialize_cdr(memoryview(raw), msgtype)


def header(stamp: int, frame_id: str) -> Msg:
    seconds, nanoseconds = divmod(stamp, 10**9)
    time = build("builtin_interfaces/msg/Time", sec=seconds, nanosec=nanoseconds)
    return build("std_msgs/msg/Header", stamp=time, frame_id=frame_id)


def stamp_of(msg: Msg) -> int:
    return int(msg.header.stamp.sec) * 10**9 + int(msg.header.stamp.nanosec)


def frame_of(msg: Msg) -> str:
    """ROS 1 wrote some frames with a leading slash, which names the same frame."""
    return str(msg.header.frame_id).lstrip("/")


@cache
def _defaults(msgtype: str) -> dict[str, Any]:
    defaults = {name: _default(*kind) for name, kind in TYPES.fielddefs[msgtype][1]}
    return defaults | {"w": 1.0} if msgtype == "geometry_msgs/msg/Quaternion" else defaults


def _default(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return build(detail)
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else _dtype(detail[0]).type().item()
    (inner, inner_detail), length = detail
    length = length if node == Nodetype.ARRAY else 0
    if inner == Nodetype.BASE and inner_detail[0] != "string":
        return np.zeros(length, _dtype(inner_detail[0]))
    return [_default(inner, inner_detail)] * length


def _dtype(name: str) -> np.dtype[Any]:
    return np.dtype("uint8" if name in ("byte", "char") else name)
