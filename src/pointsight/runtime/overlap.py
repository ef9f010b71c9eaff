"""Ways to have several frames of a stream at work at once, and still in order."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from pointsight.perception.pace import Turn

Item = TypeVar("Item")


@contextmanager
def ahead(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The same items, each made on another thread while the last is in use. Leaving waits for the one in hand."""

    def fetched() -> Iterator[Item]:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item

    with ThreadPoolExecutor(1) as thread:
        yield fetched()


class Relay:
    """For a live stream: each item is worked on, and then sent, on other threads, and all are sent in order."""

    def __init__(self) -> None:
        self._workers, self._sender = ThreadPoolExecutor(2), ThreadPoolExecutor(1)
        self._turn: Turn | None = None
        self._worked = self._sent = self._sender.submit(lambda: None)
        self._began: deque[float] = deque()

    @property
    def busy_since(self) -> float | None:
        """When the oldest item at work began, by `time.monotonic`."""
        return min(self._began.copy(), default=None)

    def run(self, work: Callable[[Turn], Item], send: Callable[[Item], None], *, early: bool) -> None:
        """Returns when the next may begin: once this one has ended or, if `early`, has handed over."""

        def take_turn() -> None:
            try:
                item = work(turn)
                turn.hand_over()
                self._sent.result()
                self._sent = self._sender.submit(send, item)
            finally:
                self._began.popleft()
                turn.end()

        self._began.append(time.monotonic())
        self._turn = turn = Turn(self._turn)
        last, self._worked = self._worked, self._workers.submit(take_turn)
        turn.handed_over.wait()
        (last if early else self._worked).result()

    def close(self) -> None:
        self._workers.shutdown()
        self._sender.shutdown()


@contextmanager
def in_turns(work: Callable[[Item, Turn], Item], items: Iterator[Item], *, early: bool) -> Iterator[Iterator[Item]]:
    """Each item after `work`, on other threads. One begins when the last has ended or, if `early`, has handed over."""

    def take_turn(item: Item, turn: Turn) -> Item:
        try:
            return work(item, turn)
        finally:
            turn.end()

    def worked() -> Iterator[Item]:
        turn, last = None, None
        for item in items:
            if turn:
                turn.handed_over.wait()
            turn = Turn(turn, paired=early)
            present = threads.submit(take_turn, item, turn)
            if last:
                yield last.result()
            last = present
        if last:
            yield last.result()

    with ThreadPoolExecutor(1 + early) as threads:
        yield worked()
