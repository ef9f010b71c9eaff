"""The sensor's own motion: from TF where there is one, and otherwise from the sweeps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.motion import Odometry
from pointsight.geometry.pose import Pose, invert
from pointsight.geometry.twist import adjoint, travel, twist_of
from pointsight.perception.motion.ego import LocalMap, Placement, search
from pointsight.perception.motion.sweep import Sweep

# Standard deviations along and about x, y and z.
UNKNOWN_TWIST = np.array([30.0, 30.0, 3.0, 1.0, 1.0, 2.0])
TF_ERROR = np.repeat([0.03, 0.005], 3)  # of a step from TF
WANDER = np.repeat([0.01, 0.0007], 3)  # over a metre, from what no fit shows, such as a lidar's calibration

LOST = 0.3  # an overlap under which two sweeps show different places
FOUND = 0.42  # the same after a search, which finds some overlap between any two streets
SPARSE = 200  # standing landmarks: with fewer, a low overlap proves nothing
PATCHY = 0.92  # the share of directions that two sweeps have in common, under which the scan does not repeat
BEND = 0.05  # metres: a sweep that is bent by more is deskewed again


class Step(NamedTuple):
    """Two sweeps, and how they lie."""

    now: Sweep
    before: Sweep
    before_from_now: Pose  # between their level frames
    seconds: float


class Odometer:
    """Velocity is measured between the middles of sweeps, whose places hardly depend on how they were deskewed.

    Measured between stamps, the error in one velocity would come back in the next.
    """

    def __init__(self) -> None:
        self.twist: Floats | None = None
        self._pose: Pose = np.eye(4)
        self._given: Pose | None = None  # TF's last pose
        self._map: LocalMap | None = None
        self._map_from_last: Pose = np.eye(4)
        self._cost, self._shared = 0.0, 1.0
        # Covariances along the sensor's axes: of the map's pose, of the sensor's in the map, and of the twist.
        self._drift: Floats = np.zeros((6, 6))
        self._error: Floats = np.zeros((6, 6))
        self._twist_error: Floats = np.diag(UNKNOWN_TWIST**2)

    @property
    def odometry(self) -> Odometry:
        axes = np.zeros((6, 6))
        axes[:3, :3] = axes[3:, 3:] = self._pose[:3, :3]
        twist = np.zeros(6) if self.twist is None else self.twist
        return Odometry(self._pose, axes @ (self._drift + self._error) @ axes.T, twist, self._twist_error)

    def restart(self, given: Pose | None) -> None:
        """Starts again from a sweep that cannot be tied to the last. Without TF, the pose stays where it was."""
        if given is not None:
            self._pose, self._drift = given, np.zeros((6, 6))
        elif self.twist is not None:
            self._drift = self._drift + np.diag(UNKNOWN_TWIST**2)  # as if a second had gone by
        self.twist, self._map, self._map_from_last, self._given = None, None, np.eye(4), given
        self._shared = 1.0
        self._error, self._twist_error = np.zeros((6, 6)), np.diag(UNKNOWN_TWIST**2)

    def advance(self, now: Sweep, before: Sweep, seconds: float, given: Pose | None) -> Step | None:
        """None if the sweeps show different places. `given` is TF's `odom_from_sensor`."""
        told = None if given is None or self._given is None else twist_of(invert(self._given) @ given, seconds)
        span = max(seconds + now.middle - before.middle, seconds / 2)
        start, end = self._map_from_last @ before.level_from_middle, now.level_from_middle
        expected = next(twist for twist in (told, self.twist, np.zeros(6)) if twist is not None)
        guess = start @ travel(expected, span) @ invert(end)

        local_map = self._map or LocalMap(before)
        self._shared = min(now.depths.shared(before.depths), self._shared + 0.01)  # one repeat may be chance
        found = local_map.place(now, guess, self._patchy)
        if told is None:
            found = self._reconsider(local_map, now, before, seconds, found)
            if self._is_elsewhere(now, before, found):
                return None
        twist = twist_of(np.linalg.solve(start, found.map_from_level @ end), span)
        if now.bend(twist - now.twist) > BEND:
            if self._map is None:
                before = before.deskewed(twist)
                local_map = LocalMap(before)
            now = now.deskewed(twist)
            found = local_map.place(now, found.map_from_level, self._patchy)
            twist = twist_of(np.linalg.solve(start, found.map_from_level @ end), span)

        to_sensor = adjoint(invert(now.level_from_sensor))
        error: Floats = to_sensor @ found.covariance @ to_sensor.T
        if told is None:
            last = twist if self.twist is None else self.twist
            step: Pose = travel(last, before.middle) @ travel(twist, span - now.middle)
        else:
            step, slip, twist = travel(told, seconds), (twist - told) * seconds, told
            error = np.diag(np.minimum(error.diagonal(), TF_ERROR**2) + slip**2)
            # Flow needs centimetres, which wheels seldom give, so for flow the sweeps may correct TF by a little.
            vague = found.overlap < LOST or (found.covariance.diagonal()[:2] > TF_ERROR[:2] ** 2).any()
            if vague or (np.abs(slip) > 6 * TF_ERROR).any():
                found = found._replace(map_from_level=guess, overlap=0.0)

        before_from_now = np.linalg.solve(self._map_from_last, found.map_from_level)
        self._move(step, error, span)
        self.twist, self._given, self._cost = twist, given, found.cost
        self._map, self._map_from_last = local_map.following(now, found), found.map_from_level
        if self._map is not local_map:
            self._map_from_last, self._drift, self._error = np.eye(4), self._drift + error, np.zeros((6, 6))
        return Step(now, before, before_from_now, seconds)

    @property
    def _patchy(self) -> bool:
        return self._shared < PATCHY

    def _is_elsewhere(self, now: Sweep, before: Sweep, found: Placement) -> bool:
        needed = (FOUND if self.twist is None else LOST) * self._shared**2
        return bool(found.overlap < needed and now.landmarks.offsets[1] > SPARSE)

    def _reconsider(
        self, local_map: LocalMap, now: Sweep, before: Sweep, seconds: float, found: Placement
    ) -> Placement:
        """Looks farther afield if there was no velocity to go by, or if it gave a poor fit."""
        if self.twist is not None and found.cost < 1.5 * self._cost + 0.03:
            return found
        others = (
            local_map.place(now, self._map_from_last @ pose, self._patchy) for pose in search(now, before, seconds)
        )
        return min([found, *(other for other in others if other.overlap > LOST)], key=lambda other: other.cost)

    def _move(self, step: Pose, error: Floats, seconds: float) -> None:
        carry, wander = adjoint(invert(step)), np.diag(WANDER**2) * np.linalg.norm(step[:3, 3])
        self._pose, self._drift = self._pose @ step, carry @ self._drift @ carry.T + wander
        self._error, self._twist_error = error, (error + self._error) / seconds**2
