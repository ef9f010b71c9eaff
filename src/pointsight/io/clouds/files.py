"""One cloud in one file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from numpy.typing import NDArray

from pointsight.geometry.arrays import Floats
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.extent import check_count
from pointsight.io.clouds.pcd import read_pcd
from pointsight.io.clouds.ply import read_ply
from pointsight.io.columns import Table, to_cloud
from pointsight.io.text import reading

CLOUD_SUFFIXES = (".bin", ".npy", ".pcd", ".ply")


def read_cloud(path: Path, stamp: int | None = None) -> Cloud:
    with reading(path), path.open("rb") as file:
        match path.suffix.lower():
            case ".pcd":
                table, rows = read_pcd(file)
            case ".ply":
                table, rows = read_ply(file), 1
            case ".npy":
                table, rows = _from_array(np.lib.format.open_memmap(path, "r"))
            case _:
                table, rows = _from_array(_read_bin(path))
        return to_cloud(table, rows, stamp)


def _from_array(array: NDArray[Any]) -> tuple[Table, int]:
    """From (N, C) or (rows, columns, C) numbers whose first are x y z intensity, or from named fields."""
    if not array.dtype.names:
        if array.ndim not in (2, 3) or not 3 <= array.shape[-1] <= 32 or array.dtype.kind not in "fiu":
            raise ValueError(f"it holds {array.dtype} of shape {array.shape}, but a cloud is (N, 3) or (N, 4) numbers")
        check_count(array.size // array.shape[-1])
        array = unstructured_to_structured(array[..., :4], names=["x", "y", "z", "intensity"][: array.shape[-1]])
    check_count(array.size)
    return np.asarray(array).ravel(), array.shape[0] if array.ndim == 2 and array.size else 1


def _read_bin(path: Path) -> Floats:
    """float32 rows of x y z intensity, as KITTI's, or with a fifth number, as nuScenes'."""
    size = path.stat().st_size
    check_count(size // 16)
    numbers = np.fromfile(path, "<f4")
    columns = 5 if path.name.endswith(".pcd.bin") else _count_columns(numbers)
    if columns not in (4, 5) or _is_scrambled(numbers[::columns]):
        raise ValueError("its rows are not float32 x y z intensity; save it as .npy, which records its shape")
    if size % (4 * columns):
        raise ValueError(f"its {size:,} bytes are not whole points of {columns} float32: it is cut off, or not a scan")
    return numbers.reshape(-1, columns)


def _count_columns(numbers: Floats) -> int:
    """The file doesn't say. But a scan is far wider than tall, and the wrong count stirs x and z together."""
    blocks = numbers[: len(numbers) // 60 * 60].reshape(-1, 60)  # whole rows, for any count tried
    if len(blocks) < 100:
        return 4
    sample = blocks[:: len(blocks) // 100]
    sizes = np.abs(sample, where=np.isfinite(sample), out=np.zeros_like(sample)).sum(0, np.float64) + 1e-9
    unlike = {count: abs(np.log(sizes[::count].sum() / sizes[2::count].sum())) for count in (4, 5, 3, 6)}
    return next((count for count, gap in unlike.items() if gap > 0.7 and unlike[4] < 0.2), 4)


def _is_scrambled(x: Floats) -> bool:
    """Read as float32, float64 or big-endian bytes give many huge numbers. The very largest may mark no return."""
    sizes = np.abs(x[:: len(x) // 1000 | 1])
    return bool(np.count_nonzero((sizes > 1e9) & (sizes < 1e30)) > len(sizes) / 20)
