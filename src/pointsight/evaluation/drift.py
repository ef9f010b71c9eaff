"""Odometry drift, as in KITTI's benchmark: the error at the end of every 100 m stretch of the true path."""

from collections import deque

import numpy as np

from pointsight.evaluation.tally import Sample, Scores, Tally
from pointsight.geometry.pose import Pose, invert

SEGMENT = 100.0  # metres
LEAST_STEP = 0.1  # metres between the starts of stretches, so that standing still adds none


class Drift:
    def __init__(self) -> None:
        self._starts: deque[tuple[float, Pose, Pose]] = deque()  # distance driven, true pose, given pose
        self._driven, self._position = 0.0, np.full(3, np.nan)
        self._given: Pose | None = None

    def add(self, tally: Tally, truth: Pose, result: Pose | None) -> None:
        """A frame with no result keeps the last pose. Frames before the first result are given that one."""
        self._driven += float(np.nan_to_num(np.linalg.norm(truth[:3, 3] - self._position)))
        self._position = truth[:3, 3]
        if result is not None:
            if self._given is None:
                self._starts = deque((driven, start, result) for driven, start, _ in self._starts)
            self._given = result
        given = np.eye(4) if self._given is None else self._given
        while self._starts and self._driven - self._starts[0][0] >= SEGMENT:
            _, true_start, given_start = self._starts.popleft()
            error = invert(invert(given_start) @ given) @ invert(true_start) @ truth
            angle = np.arccos(np.clip((np.trace(error[:3, :3]) - 1) / 2, -1, 1))
            tally.add(("drift",), [1, float(np.linalg.norm(error[:3, 3])), float(np.degrees(angle))])
        if not self._starts or self._driven - self._starts[-1][0] >= LEAST_STEP:
            self._starts.append((self._driven, truth, given))


def drift_scores(sample: Sample) -> Scores:
    stretches, metres, degrees = sample.total(("drift",), 3)
    if not stretches:
        return {}
    return {
        "drift/translation": float(100 * metres / stretches / SEGMENT),
        "drift/rotation": float(degrees / stretches),
    }
