"""sensor_msgs/PointCloud2."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pointsight.errors import PointsightError
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.extent import check_count
from pointsight.io.columns import Table, point_layout, to_cloud
from pointsight.io.messages.types import POINT_CLOUD, Msg, build, stamp_of

FORMATS = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"], 1))  # by PointField's datatype
DATATYPES = {np.dtype(code): datatype for datatype, code in FORMATS.items()}


def view_points(msg: Msg) -> Table:
    """The points as a structured array, which is a view of the message unless its rows are padded."""
    height, width, step = int(msg.height), int(msg.width), int(msg.point_step)
    check_count(height * width)
    data, row = np.frombuffer(msg.data, np.uint8), width * step
    if len(data) < height * row:
        raise PointsightError(
            f"the cloud's data is cut short: {len(data):,} bytes for {width} × {height} points of {step} bytes"
        )
    if height > 1 and msg.row_step > row and len(data) >= (height - 1) * msg.row_step + row:
        data = np.ndarray((height, row), np.uint8, data, strides=(msg.row_step, 1)).ravel()
    if height * width == 0:  # an empty cloud may have no fields, or no step
        return np.empty(0, [(name, "f4") for name in dict.fromkeys([*"xyz", *(f.name for f in msg.fields if f.name)])])
    return np.ndarray(height * width, _layout(msg), data)


def decode_cloud(msg: Msg) -> Cloud:
    return to_cloud(view_points(msg), int(msg.height), stamp_of(msg))


def encode_cloud(header: Msg, cloud: Cloud) -> Msg:
    columns = {"x y z": cloud.xyz, "intensity": cloud.intensity, "time": cloud.time}
    return encode_points(header, {name: values for name, values in columns.items() if values is not None}, cloud.rows)


def encode_points(header: Msg, columns: dict[str, NDArray[Any]], rows: int = 1) -> Msg:
    """Columns (N,) by name, or (N, K) by K names with spaces between. Every float becomes float32."""
    arrays = [np.ascontiguousarray(a, np.float32 if a.dtype.kind == "f" else None) for a in columns.values()]
    layout, fields = _pack(tuple(zip(columns, (array.dtype.str for array in arrays), strict=True)))
    # Zeros, so that the padding is the same on every run and holds nothing from elsewhere in memory.
    table = np.zeros(len(arrays[0]), layout)
    for names, array in zip(columns, arrays, strict=True):
        table[names] = array.reshape(-1).view(layout[names])  # a whole row in one move, which numpy does fastest
    width = len(table) // rows
    return build(
        POINT_CLOUD,
        header=header,
        height=rows,
        width=width,
        fields=fields,
        point_step=layout.itemsize,
        row_step=width * layout.itemsize,
        data=table.view(np.uint8),
    )


@cache
def _pack(columns: tuple[tuple[str, str], ...]) -> tuple[np.dtype[Any], list[Msg]]:
    """A point's layout, with each column on a multiple of four bytes, and its PointFields."""
    blocks, fields, offset = {}, [], 0
    for names, code in columns:
        kind = np.dtype(code)
        size = kind.itemsize * len(names.split())
        blocks[names] = (f"V{size}" if " " in names else kind, offset)
        for name, start in zip(names.split(), range(offset, offset + size, kind.itemsize), strict=True):
            fields.append(
                build("sensor_msgs/msg/PointField", name=name, offset=start, datatype=DATATYPES[kind], count=1)
            )
        offset += size + -size % 4
    return point_layout(blocks, offset), fields


def _layout(msg: Msg) -> np.dtype[Any]:
    fields: dict[str, tuple[Any, int]] = {}
    for field in msg.fields:
        if field.name not in ("", "_") and field.datatype in FORMATS:
            kind = np.dtype((">" if msg.is_bigendian else "<") + FORMATS[field.datatype])
            if field.offset + kind.itemsize > msg.point_step:
                raise PointsightError(f"the cloud's field {field.name!r} ends past its point_step of {msg.point_step}")
            fields.setdefault(field.name, (kind, field.offset))
    return point_layout(fields, msg.point_step)
