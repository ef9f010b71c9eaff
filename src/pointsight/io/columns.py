"""A table of points, from a message or a file, as a cloud. Every driver names and scales its columns differently."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.cloud import Cloud

Table = NDArray[Any]  # (N,) structured

INTENSITY_NAMES = ("intensity", "intensities", "reflectivity", "reflectance", "remission", "signal", "i")
TIME_NAMES = ("t", "time", "timestamp", "timestamps", "time_stamp", "offset_time", "time_offset")
LONGEST_SWEEP = 0.6  # seconds


def point_layout(fields: dict[str, tuple[Any, int]], step: int) -> np.dtype[Any]:
    """From each field's type and offset, and the bytes in a point."""
    formats, offsets = [kind for kind, _ in fields.values()], [offset for _, offset in fields.values()]
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": step})


def to_cloud(table: Table, rows: int = 1, stamp: int | None = None) -> Cloud:
    intensity, time = (_find(table, names) for names in (INTENSITY_NAMES, TIME_NAMES))
    with np.errstate(all="ignore"):  # what overflows float32 becomes a missing return
        return Cloud(
            stack(table, "xyz"),
            None if intensity is None else intensity.astype(np.float32),
            None if time is None else sweep_times(time, stamp),
            max(rows, 1),
        )


def column(table: Table, name: str) -> NDArray[Any]:
    if (values := _find(table, [name])) is None:
        raise PointsightError(f"the points have no field {name!r}, only {', '.join(table.dtype.names or ['none'])}")
    return values


def stack(table: Table, names: Sequence[str]) -> Floats:
    """(N, len(names)) float32."""
    stacked = np.empty((len(table), len(names)), np.float32)
    for index, name in enumerate(names):
        stacked[:, index] = column(table, name)
    return stacked


def sweep_times(values: NDArray[Any], stamp: int | None) -> Floats | None:
    """Seconds after the stamp, from times in any unit, relative or absolute. None if they tell nothing.

    A sweep lasts between a millisecond and LONGEST_SWEEP, which gives the unit. Absolute times on another clock than
    the stamp's are counted from the first point.
    """
    times = values.astype(np.float64)
    known = np.isfinite(times) & (times != 0)  # drivers leave a missing return's time at zero
    known_times = times if known.all() else times[known]
    if not len(known_times):
        return None
    first, last = known_times.min(), known_times.max()
    resolution = np.spacing(values.dtype.type(max(-first, last))) if values.dtype.kind == "f" else 1
    unit = next((unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if (last - first) * unit <= LONGEST_SWEEP), None)
    if unit is None or last - first < 16 * resolution:
        return None
    if max(-first, last) * unit <= LONGEST_SWEEP:
        origin = 0.0
    elif stamp is not None and abs(first * unit - stamp / 1e9) <= LONGEST_SWEEP:
        origin = stamp / 1e9 / unit
    else:
        origin = first
    seconds = ((times - origin) * unit).astype(np.float32)
    seconds[~known] = 0
    return seconds


def _find(table: Table, names: Sequence[str]) -> NDArray[Any] | None:
    """The first of these columns, in any case, and with or without CloudCompare's prefix."""
    have = {name.lower().removeprefix("scalar_"): name for name in table.dtype.names or ()}
    return next((table[have[name]] for name in names if name in have), None)
