"""The last messages on a topic that goes with the clouds."""

from collections import deque

from pointsight.geometry.transforms import JUMP
from pointsight.io.messages.types import Msg, stamp_of

SIMULTANEOUS = 2_000_000  # nanoseconds


class History:
    def __init__(self, length: int) -> None:
        self._messages: deque[tuple[int, Msg]] = deque(maxlen=length)
        self.fault = ""  # of the last message, if it could not be read

    def add(self, message: Msg) -> None:
        stamp = stamp_of(message)
        if self._messages and stamp < self._messages[-1][0] - JUMP:
            self._messages.clear()
        self._messages.append((stamp, message))
        self.fault = ""

    def rewind(self, stamp: int) -> None:
        """Time went back to `stamp`: forget the messages if they have not followed yet."""
        if self._messages and self._messages[-1][0] > stamp + 2 * JUMP:
            self._messages.clear()

    def nearest(self, stamp: int) -> Msg | None:
        """Of several that are as near, the last to come."""
        return min(reversed(self._messages), key=lambda pair: abs(pair[0] - stamp), default=(0, None))[1]

    def is_settled(self, stamp: int, tolerance: float) -> bool:
        """Whether none to come will be nearer to `stamp`: they have passed it, or at their pace will overshoot."""
        if not self._messages:
            return False
        last = self._messages[-1][0]
        period = last - self._messages[-2][0] if len(self._messages) > 1 else 0
        return stamp - last <= max(min(period / 2, tolerance), SIMULTANEOUS)
