"""A stored message's bytes as CDR."""

import bz2
import re
from functools import partial

import lz4.frame
import zstandard

from pointsight.errors import PointsightError
from pointsight.io.messages.types import TF, TYPES
from pointsight.io.stream import Message, Topic
from pointsight.io.text import reading

MAX_BYTES = 2**30  # of one message, or one chunk of messages
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def stored_topic(name: str, msgtype: str, latched: bool) -> Topic:
    """With ROS 2's spelling of the name and type, and no messages counted yet."""
    package, _, kind = msgtype.replace("/msg/", "/").partition("/")
    name, msgtype = "/" + name.lstrip("/"), TF if msgtype == "tf/tfMessage" else f"{package}/msg/{kind}"
    return Topic(name, msgtype, 0, latched or name.endswith("/tf_static"))


def is_latched(qos: str) -> bool:
    return re.search(r"durability: (1|transient_local)\b", qos) is not None


def stored_message(topic: Topic, time: int, encoding: str, data: bytes | memoryview) -> Message:
    return Message(topic.name, topic.type, time, partial(_to_cdr, topic.type, encoding, data))


def decompress(method: str, data: bytes | memoryview, size: int) -> bytes | memoryview:
    """Up to `size` bytes, and fewer from data that was cut off."""
    if size > MAX_BYTES:
        raise ValueError(f"a chunk of {size:,} bytes is past the limit of {MAX_BYTES:,}")
    if method == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(data).read(size)
    if method == "lz4":
        return bytes(lz4.frame.LZ4FrameDecompressor().decompress(bytes(data), size))
    if method == "bz2":
        return bz2.BZ2Decompressor().decompress(data, size)
    if method in ("", "none"):
        return data
    raise ValueError(f"unknown compression {method[:20]!r}")


def _to_cdr(msgtype: str, encoding: str, data: bytes | memoryview) -> bytes | memoryview:
    if encoding == "ros1" and msgtype in TYPES.types:
        with reading(f"a ROS 1 {msgtype} message"):
            return TYPES.ros1_to_cdr(data, msgtype)
    if encoding != "cdr":
        raise PointsightError(
            f"{msgtype} is stored as {encoding}, and only ROS 2's CDR and standard ROS 1 types are read"
        )
    if data[:4] == ZSTD_MAGIC:  # rosbag2 can compress each message; CDR never starts so
        with reading(f"a compressed {msgtype} message"):
            size = zstandard.frame_content_size(data)
            return decompress("zstd", data, MAX_BYTES if size < 0 else size)
    return data
