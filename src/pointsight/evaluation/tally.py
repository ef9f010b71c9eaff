"""Statistics that merge exactly and can be resampled.

Every entry belongs to a period: about a second of a recording, or one frame that stands alone. A metric is a function
of the entries and of how often each period is counted, which is once for a score and at random for its interval.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pointsight.geometry.arrays import Floats, Ints

Key = tuple[str, ...]
Scores = dict[str, float]


class Table:
    """Rows of numbers, each with its period, that grow without a Python object for each."""

    def __init__(self) -> None:
        self.periods, self.values = array("q"), array("d")

    def extend(self, periods: Iterable[int], values: Floats) -> None:
        self.periods.extend(periods)
        self.values.frombytes(np.asarray(values, np.float64).tobytes())

    @cached_property
    def ranked(self) -> tuple[Ints, Floats]:
        """Periods and rows, by falling first column. A table is read only once it is complete."""
        rows = np.frombuffer(self.values).reshape(len(self.periods), -1)
        order = np.argsort(-rows[:, 0], kind="stable")
        return np.frombuffer(self.periods, np.int64)[order], np.asfortranarray(rows[order])


class Tally:
    def __init__(self) -> None:
        self.periods = 0  # entries go to the last one
        self.tables: dict[Key, Table] = {}

    def add(self, key: Key, counts: ArrayLike, period: int | None = None) -> None:
        """Numbers of which only the sum matters, so that a period needs one row."""
        period, values = self.periods - 1 if period is None else period, np.array(counts, np.float64, ndmin=1)
        table = self._table(key)
        if table.periods and table.periods[-1] == period:
            np.frombuffer(table.values)[-len(values) :] += values
        else:
            table.extend([period], values)

    def append(self, key: Key, rows: Floats) -> None:
        """Rows that are needed one by one, such as a score and whether it was right."""
        if len(rows):
            self._table(key).extend([self.periods - 1] * len(rows), rows)

    def spread(self, key: Key, values: Floats) -> None:
        """A number for each frame of the recording, in order, shared evenly among its periods."""
        if len(values):
            self._table(key).extend((np.arange(len(values)) * self.periods // len(values)).tolist(), values)

    @classmethod
    def merged(cls, parts: Iterable[Tally]) -> Tally:
        whole = cls()
        for part in parts:
            for key, table in part.tables.items():
                whole._table(key).extend((whole.periods + at for at in table.periods), np.frombuffer(table.values))
            whole.periods += part.periods
        return whole

    def _table(self, key: Key) -> Table:
        return self.tables.get(key) or self.tables.setdefault(key, Table())


class Sample:
    """A complete tally, with each period counted `weights` times, or once."""

    def __init__(self, tally: Tally, weights: Ints | None = None) -> None:
        self.tally, self.weights = tally, np.ones(tally.periods, np.int64) if weights is None else weights

    def __contains__(self, key: Key) -> bool:
        return key in self.tally.tables

    def under(self, *prefix: str) -> list[Key]:
        """What follows `prefix` in each key that starts with it."""
        return sorted(key[len(prefix) :] for key in self.tally.tables if key[: len(prefix)] == prefix)

    def rows(self, key: Key, width: int) -> tuple[Floats, Ints]:
        """Rows by falling first column, and how often each counts."""
        if key not in self:
            return np.empty((0, width), order="F"), np.empty(0, np.int64)
        periods, rows = self.tally.tables[key].ranked
        return rows, self.weights[periods]

    def total(self, key: Key, width: int = 1) -> Floats:
        rows, weights = self.rows(key, width)
        return (rows * weights[:, None]).sum(0)
