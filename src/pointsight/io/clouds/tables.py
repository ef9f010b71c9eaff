"""What .pcd and .ply files share: a header of text, then a table in text or binary."""

import os
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from pointsight.io.columns import Table

MAX_HEADER_LINES = 1000


def header_lines(file: BinaryIO, last: str) -> list[list[str]]:
    """The words of each line, up to the one that starts with `last`."""
    lines = []
    for _ in range(MAX_HEADER_LINES):
        if words := file.readline(4096).decode("utf-8-sig", "replace").split():
            lines.append(words)
            if words[0].upper() == last:
                return lines
    raise ValueError(f"its header has no {last} line: it is cut off, or in another format")


def read_ascii(file: BinaryIO, columns: dict[str, int], points: int) -> Table:
    layout = np.dtype([(name, np.float64) for name in columns])
    lines = list(islice(filter(bytes.strip, file), points))
    _check_whole(len(lines), points)
    return np.loadtxt(lines, layout, None, usecols=list(columns.values()), ndmin=1) if lines else np.empty(0, layout)


def read_binary(file: BinaryIO, layout: np.dtype[Any], points: int) -> Table:
    _check_whole((os.fstat(file.fileno()).st_size - file.tell()) // max(layout.itemsize, 1), points)
    return np.frombuffer(file.read(points * layout.itemsize), layout, points)


def _check_whole(found: int, promised: int) -> None:
    if found < promised:
        raise ValueError(f"it is cut off, with {found / promised:.0%} of the data that its header promises")
