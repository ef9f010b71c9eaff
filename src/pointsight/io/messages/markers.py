"""MarkerArray, written straight from arrays. As a Python object for each point it would take a tenth of a frame."""

from collections.abc import Iterable
from dataclasses import dataclass
from struct import pack

import numpy as np
from numpy.typing import ArrayLike

from pointsight.io.messages.types import Msg, Serialized

MARKERS = "visualization_msgs/msg/MarkerArray"
ARROW, LINE_LIST, POINTS, TEXT = 0, 5, 8, 9
ADD, DELETE_ALL = 0, 3
LITTLE_ENDIAN_CDR = b"\0\1\0\0"


@dataclass(frozen=True)
class Marker:
    group: str = ""
    number: int = 0
    shape: int = ARROW
    scale: tuple[float, float, float] = (0, 0, 0)
    colour: tuple[float, float, float] = (1, 1, 1)
    points: ArrayLike = ()  # (N, 3)
    colours: ArrayLike = ()  # (N, 4) red, green, blue and alpha
    position: tuple[float, float, float] = (0, 0, 0)
    text: str = ""
    action: int = ADD


def encode_marker_array(header: Msg, markers: Iterable[Marker], lifetime: int) -> Serialized:
    """`lifetime` is in seconds."""
    markers = list(markers)
    out = _Cdr(pack("<I", len(markers)))
    for marker in markers:
        out.put(4, pack("<iI", header.stamp.sec, header.stamp.nanosec))
        out.text(header.frame_id)
        out.text(marker.group)
        out.put(4, pack("<3i", marker.number, marker.shape, marker.action))
        out.put(8, pack("<10d4fiI?", *marker.position, 0, 0, 0, 1, *marker.scale, *marker.colour, 1, lifetime, 0, 0))
        out.rows(marker.points, "<f8")
        out.rows(marker.colours, "<f4")
        out.put(4, _NO_TEXTURE)
        out.text(marker.text)
        out.put(4, _NO_MESH)
    return Serialized(MARKERS, LITTLE_ENDIAN_CDR + out)


_EMPTY_TEXT, _NONE = pack("<I4x", 1), pack("<I", 0)  # the first with its padding
# texture_resource; texture's stamp, frame, format and data; uv_coordinates.
_NO_TEXTURE = _EMPTY_TEXT + 2 * _NONE + 2 * _EMPTY_TEXT + 2 * _NONE
# mesh_resource; mesh_file's name and data; mesh_use_embedded_materials.
_NO_MESH = 2 * _EMPTY_TEXT + _NONE + b"\0"


class _Cdr(bytearray):
    def put(self, alignment: int, data: bytes) -> None:
        self.extend(bytes(-len(self) % alignment) + data)

    def text(self, value: str) -> None:
        data = value.encode() + b"\0"
        self.put(4, pack("<I", len(data)) + data)

    def rows(self, values: ArrayLike, dtype: str) -> None:
        table = np.asarray(values, dtype)
        self.put(4, pack("<I", len(table)))
        if len(table):
            self.put(table.itemsize, table.tobytes())
