"""Several frames of a stream at work at once, and still in order."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pointsight.perception.pace import Turn

Item = TypeVar("Item")


class Relay:
    """Works on up to two items, and sends a third, each on a thread. Call `wait` between one `begin` and the next.

    If sending raises, nothing more is sent, and a later `wait` or `finish` raises the same.
    """

    def __init__(self) -> None:
        self._workers, self._sender = ThreadPoolExecutor(2), ThreadPoolExecutor(1)
        self._turn: Turn | None = None
        self._worked = self._worked_before = self._sent = self._sender.submit(lambda: None)
        self._began: deque[float] = deque()

    @property
    def busy_since(self) -> float | None:
        """When the oldest item at work began, by `time.monotonic`."""
        return min(self._began.copy(), default=None)

    def begin(self, work: Callable[[Turn], Item], send: Callable[[Item], None], *, pressed: bool = False) -> None:
        def take_turn() -> None:
            try:
                item = work(turn)
                turn.wind_down()
                self._sent.result()
                self._sent = self._sender.submit(send, item)
            finally:
                self._began.popleft()
                turn.end()

        self._began.append(time.monotonic())
        self._turn = turn = Turn(self._turn, pressed=pressed)
        self._worked_before, self._worked = self._worked, self._workers.submit(take_turn)

    def wait(self, *, early: bool) -> None:
        """Until the next may begin: when the last has ended or, if `early`, has handed over."""
        if self._turn:
            self._turn.handed_over.wait()
        self._worked_before.result()
        if not early:
            self._worked.result()

    def finish(self) -> None:
        """Waits until everything is sent."""
        self.wait(early=False)
        self._sent.result()

    def close(self) -> None:
        self._workers.shutdown()
        self._sender.shutdown()
