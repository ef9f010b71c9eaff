"""Whether one frame follows another, and how two may be at work at once."""

from __future__ import annotations

import time
from threading import Event

from pointsight.perception.frame import Frame

MIN_GAP, MAX_GAP = 0.005, 0.75  # seconds between frames that follow each other


def seconds_since(stamp: int | None, frame_id: str, frame: Frame) -> float | None:
    """From an earlier frame's stamp, or None if `frame` does not follow that one."""
    if not stamp or not frame.stamp or frame.frame_id != frame_id:
        return None
    seconds = (frame.stamp - stamp) / 1e9
    return seconds if MIN_GAP <= seconds <= MAX_GAP else None


class Turn:
    """A frame's place in a row of them. Its stages say when it needs the last to have ended, and when the next may
    begin. If they say nothing, the frames take their turns one at a time."""

    def __init__(self, last: Turn | None = None, *, paired: bool = False) -> None:
        self._paired = paired  # another frame may be at work beside this one
        self.handed_over, self._ended = Event(), Event()
        self._last_ended: Event | None = last._ended if last else None
        self.waited = 0.0  # seconds

    def share(self, threads: int) -> int:
        """The threads for a frame that will not need the last for some time. The next then begins at once.

        Two frames on half of the threads each finish sooner than in turn on all, since no kernel waits for a core.
        """
        if not self._paired:
            return threads
        self.handed_over.set()
        return (threads + 1) // 2

    def wait_for_last(self) -> None:
        self._paired = False
        if self._last_ended:
            start = time.perf_counter()
            self._last_ended.wait()
            self.waited += time.perf_counter() - start

    def hand_over(self) -> None:
        self.wait_for_last()
        self.handed_over.set()

    def end(self) -> None:
        self.hand_over()
        self._ended.set()
