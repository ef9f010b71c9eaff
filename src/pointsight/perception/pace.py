"""Whether one frame follows another, and how two may be at work at once."""

from __future__ import annotations

import time
from dataclasses import dataclass
from threading import Event

from pointsight.perception.frame import Frame

MIN_GAP, MAX_GAP = 0.005, 0.75  # seconds between frames that follow each other
_PAST = Event()  # stands for the frame before the first
_PAST.set()


@dataclass(frozen=True)
class Moment:
    """When a frame was taken, and in which sensor's frame. Nothing follows the default."""

    stamp: int | None = None
    frame_id: str = ""

    @classmethod
    def of(cls, frame: Frame) -> Moment:
        return cls(frame.stamp, frame.frame_id)

    def seconds_to(self, frame: Frame) -> float | None:
        """None if the frame does not follow this moment."""
        if not self.stamp or not frame.stamp or frame.frame_id != self.frame_id:
            return None
        seconds = (frame.stamp - self.stamp) / 1e9
        return seconds if MIN_GAP <= seconds <= MAX_GAP else None


class Turn:
    """A frame's place in a row of them. Its stages say what it needs of the last, and when the next may begin.

    If they say nothing, the frames take their turns one at a time. `pressed` means that the next is always waiting.
    """

    def __init__(self, last: Turn | None = None, *, pressed: bool = False) -> None:
        self.handed_over, self._winding_down, self._ended = Event(), Event(), Event()
        # Its events and not the turn itself, which would keep every earlier one alive.
        self._last_winding_down, self._last_ended = (last._winding_down, last._ended) if last else (_PAST, _PAST)
        self._pressed, self._independent = pressed, True
        self.waited = 0.0  # seconds

    def share(self, threads: int) -> int:
        """The threads for a frame's network. If it has needed nothing of the last frame, the next may now begin.

        Two frames on half of the threads each finish sooner than on all, since no kernel waits for a core.
        """
        if not self._independent:
            return threads
        self.handed_over.set()
        crowded = self._pressed or not self._last_winding_down.is_set()
        return (threads + 1) // 2 if crowded else threads

    def wait_for_last(self, *, to_end: bool = True) -> None:
        """Until it has ended, or else is winding down."""
        self._independent = False
        start = time.perf_counter()
        (self._last_ended if to_end else self._last_winding_down).wait()
        self.waited += time.perf_counter() - start

    def wind_down(self) -> None:
        """The sensor's motion is known, and what is left runs on one core."""
        self.wait_for_last()
        self._winding_down.set()
        self.handed_over.set()

    def end(self) -> None:
        self.wind_down()
        self._ended.set()
