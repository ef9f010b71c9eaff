""".ply files: the vertices of a cloud or mesh, in ascii or binary."""

from typing import BinaryIO

import numpy as np

from pointsight.geometry.extent import check_count
from pointsight.io.clouds.tables import header_lines, read_ascii, read_binary
from pointsight.io.columns import Table

C_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">"}


def read_ply(file: BinaryIO) -> Table:
    header = header_lines(file, "END_HEADER")
    starts = [index for index, words in enumerate(header) if words[0] in ("element", "end_header")]
    formats = [words[1] for words in header if words[0] == "format"]
    if len(starts) < 2 or not formats or header[starts[0]][1] not in ("vertex", "point"):
        raise ValueError("its header needs a format, and vertices as its first element")
    points = int(header[starts[0]][2])
    check_count(points)
    properties = [words[1:] for words in header[starts[0] : starts[1]] if words[0] == "property"]
    if any(len(words) != 2 for words in properties):
        raise ValueError("its vertices have a list property, and only numbers are read")
    if formats[0] == "ascii":
        return read_ascii(file, {name: index for index, (_, name) in enumerate(properties)}, points)
    layout = np.dtype([(name, C_TYPES.get(kind, kind)) for kind, name in properties])
    return read_binary(file, layout.newbyteorder(BYTE_ORDERS[formats[0]]), points)  # type: ignore[arg-type]
