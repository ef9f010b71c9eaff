"""Counts and timings, as diagnostics."""

import json
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from pointsight.io.messages.types import DIAGNOSTICS, build, header
from pointsight.runtime.settings import Settings
from pointsight.share import version

OK, WARN, ERROR = range(3)
SETTINGS_EVERY = 50  # frames, for a recorder that starts late


class Health:
    def __init__(self, name: str) -> None:
        self.name = name
        self.device = ""
        self.frames = self.failed = self.dropped = self.skipped = 0
        self._dropped_before = 0
        self._answered_at: deque[float] = deque(maxlen=20)
        self._settings: Settings | None = None

    def answered(self, stamp: int, settings: Settings, timings: Mapping[str, float], warnings: Sequence[str]) -> Any:
        """`timings` are in milliseconds, under the keys that they are reported by."""
        self.frames += 1
        self._answered_at.append(time.monotonic())
        if dropped := self.dropped - self._dropped_before:
            warnings = [*warnings, f"{dropped} dropped since the last frame"]
            self._dropped_before += dropped
        values = {"frame_stamp": stamp} | {key: f"{ms:.2f}" for key, ms in timings.items()}
        report = self.report(stamp, WARN if warnings else OK, "; ".join(warnings) or "running", values)
        if settings is not self._settings or self.frames % SETTINGS_EVERY == 0:
            self._settings = settings
            used = {key: json.dumps(value) for key, value in {"version": version(), **settings.flat()}.items()}
            report.status.append(_status(f"{self.name}: settings", OK, "in use", used))
        return report

    def refused(self, stamp: int, problem: str) -> Any:
        self.failed += 1
        return self.report(stamp, ERROR, problem, {"frame_stamp": stamp})

    def passed_over(self, stamp: int, reason: str) -> Any:
        self.skipped += 1
        return self.report(stamp, WARN, f"skipped: {reason}", {"frame_stamp": stamp})

    def report(self, stamp: int, level: int, text: str, values: Mapping[str, object] | None = None) -> Any:
        times = list(self._answered_at)
        rate = (len(times) - 1) / (time.monotonic() - times[0]) if len(times) > 1 else 0.0
        counts = {"rate_hz": f"{rate:.1f}", "frames": self.frames, "failed": self.failed, "dropped": self.dropped}
        status = _status(
            self.name, level, text, {**(values or {}), **counts, "skipped": self.skipped, "device": self.device}
        )
        return build(DIAGNOSTICS, header=header(stamp, ""), status=[status])


def frame_answered(report: Any) -> int | None:
    """The stamp of the frame that a DiagnosticArray of ours is about."""
    ours = (pair for status in report.status if status.hardware_id == "pointsight" for pair in status.values)
    return next((int(pair.value) for pair in ours if pair.key == "frame_stamp"), None)


def _status(name: str, level: int, text: str, values: Mapping[str, object]) -> Any:
    pairs = [build("diagnostic_msgs/msg/KeyValue", key=key, value=str(value)) for key, value in values.items()]
    fields = {"level": level, "name": name, "message": text, "hardware_id": "pointsight", "values": pairs}
    return build("diagnostic_msgs/msg/DiagnosticStatus", **fields)
