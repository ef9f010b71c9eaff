"""PCL's .pcd files: ascii, binary and binary_compressed."""

import struct
from typing import Any, BinaryIO

import lzf
import numpy as np

from pointsight.geometry.extent import check_count
from pointsight.io.clouds.tables import header_lines, read_ascii, read_binary
from pointsight.io.columns import Table, point_layout

LZF_MOST = 88  # bytes out for each byte in: a reference of three stands for up to 264


def read_pcd(file: BinaryIO) -> tuple[Table, int]:
    """The points, and how many rows they are organised in."""
    header = {key.upper(): words for key, *words in header_lines(file, "DATA")}
    if missing := {"FIELDS", "SIZE", "TYPE", "WIDTH"} - header.keys():
        raise ValueError(f"its header has no {' or '.join(sorted(missing))}")
    width, height = int(header["WIDTH"][0]), int(header.get("HEIGHT", [1])[0])
    points = int(header.get("POINTS", [width * height])[0])
    check_count(points)

    counts = [int(count) for count in header.get("COUNT", [1] * len(header["FIELDS"]))]
    fields: dict[str, tuple[Any, int]] = {}
    columns, step, column = {}, 0, 0
    for name, kind, size, count in zip(header["FIELDS"], header["TYPE"], header["SIZE"], counts, strict=True):
        if name != "_" and count == 1:  # the others are padding, or descriptors
            fields[name], columns[name] = (f"<{kind.lower()}{size}", step), column
        step, column = step + int(size) * count, column + count
    layout = point_layout(fields, step)

    match [word.lower() for word in header["DATA"]]:
        case ["ascii"]:
            table = read_ascii(file, columns, points)
        case ["binary"]:
            table = read_binary(file, layout, points)
        case ["binary_compressed"]:
            table = _read_compressed(file, layout, points)
        case other:
            raise ValueError(f"its DATA is {' '.join(other)!r}, not ascii, binary or binary_compressed")
    return table, height if width * height == points else 1


def _read_compressed(file: BinaryIO, layout: np.dtype[Any], points: int) -> Table:
    """Each field is stored whole, one after another, and the lot is packed with LZF."""
    packed_size, size = struct.unpack("<II", read_binary(file, np.dtype("u1"), 8).tobytes())
    if size != points * layout.itemsize or size > LZF_MOST * packed_size:
        raise ValueError(f"{packed_size:,} bytes that unpack to {size:,} do not fit its {points:,} points")
    data = lzf.decompress(read_binary(file, np.dtype("u1"), packed_size).tobytes(), size) if size else b""
    if data is None or len(data) != size:
        raise ValueError("its compressed data is corrupt")
    table = np.zeros(points, layout)
    for name, (kind, offset, *_) in (layout.fields or {}).items():
        table[name] = np.frombuffer(data, kind, points, offset * points)
    return table
