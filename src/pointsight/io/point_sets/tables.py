"""Text files with one point on each line."""

from pathlib import Path

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.io.text import read_lines, reading


def read_table(path: Path, columns: int) -> Floats:
    """(N, `columns` or more) numbers, separated by spaces or commas.

    Lines with a control character are left out: S3DIS, as published, has one.
    """
    lines = [line.replace(",", " ").expandtabs(1) for line in read_lines(path)]
    with reading(path):
        if not (lines := list(filter(str.isprintable, lines))):
            raise ValueError("it holds no points")
        table = np.loadtxt(lines, np.float64, ndmin=2)
        if table.shape[1] < columns or not np.isfinite(table).all():
            raise ValueError(f"each line should hold at least {columns} finite numbers")
    return table


def z_up(table: Floats) -> Floats:
    """The positions in a table whose y is up."""
    return (table[:, [0, 2, 1]] * (1, -1, 1)).astype(np.float32)
