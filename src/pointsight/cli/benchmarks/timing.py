"""What every benchmark shares."""

import time
from collections.abc import Callable
from dataclasses import dataclass

PERIOD = 10**8  # nanoseconds between the frames of a stream


@dataclass(frozen=True)
class Row:
    name: str
    ms: float
    peer: str | None = None
    peer_ms: float | None = None


def best_ms(call: Callable[[], object], repeats: int = 10, seconds: float = 2.0) -> float:
    """The best of `repeats` calls after one to warm up, or of as many as fit in `seconds`."""
    call()
    times: list[float] = []
    while len(times) < repeats and sum(times) < seconds:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times) * 1e3
