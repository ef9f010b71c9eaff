"""Finds what belongs to a stamp, in a stream that is too long to hold."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Generic, TypeVar

import numpy as np

Item = TypeVar("Item")


class Timeline(Generic[Item]):
    """`read()` gives the items from the start, and `stamps` are theirs, in nanoseconds and in any order."""

    def __init__(self, stamps: Sequence[int], read: Callable[[], Iterator[Item]]) -> None:
        self.stamps = np.asarray(stamps, np.int64)
        self._order = np.argsort(self.stamps, kind="stable")
        self._sorted = self.stamps[self._order]
        self._read, self._items, self._next = read, read(), 0

    def at(self, stamp: int, tolerance: int) -> Item | None:
        """The nearest item within `tolerance`. Items with the same stamp are given in turn."""
        after = int(self._sorted.searchsorted(stamp))
        nearest = min(
            self._sorted[max(after - 1, 0) : after + 1].tolist(), key=lambda at: abs(at - stamp), default=None
        )
        if nearest is None or abs(nearest - stamp) > tolerance:
            return None
        places = self._order[self._sorted.searchsorted(nearest) : self._sorted.searchsorted(nearest, "right")]
        if places[-1] < self._next:
            self._items, self._next = self._read(), 0
        place = int(places[places.searchsorted(self._next)])
        skip, self._next = place - self._next, place + 1
        return next(islice(self._items, skip, None))
