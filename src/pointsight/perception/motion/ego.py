"""Where a sweep lies among earlier ones: registration of a few thousand of its points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.pose import Pose, make_pose, transform, yaw_rotation
from pointsight.geometry.twist import travel
from pointsight.ops.columns import Columns
from pointsight.ops.displacements import vote
from pointsight.ops.registration import Target
from pointsight.perception.motion.sweep import MAX_SPEED, MOVABLE, Sweep, distance, thin

PASSES = ((4, 1.0, 100.0, 6), (1, 0.4, 4.0, 6))  # every n-th landmark, radius in metres, tolerance, most steps
GUESS = np.repeat([0.3, 0.03], 3)  # how wrong a guessed pose may be, in metres and radians
CORRELATION = 4.0  # neighbouring points share their errors, so about this many count as one
ROUGHNESS = 0.01  # the share of a wall's hold across itself that noisy normals give it along itself

KEY_STEP = 6.0  # metres between key sweeps
MAX_KEYS, MAP_POINTS = 8, 60_000  # the map holds as many sweeps as these allow, and at least one

TURNS = np.radians(np.arange(-20, 20.1, 1.0))  # tried when nothing is known of the motion
VOTERS, VOTER_RANGE = 300, 40.0  # points, and metres


class Placement(NamedTuple):
    map_from_level: Pose
    covariance: Floats  # (6, 6) along the sweep's level axes
    overlap: float  # the share of standing landmarks that found their surface
    cost: float  # which also counts those that lie where the map saw nothing


class LocalMap:
    """The last few key sweeps, in the newest one's level frame. Standing still adds no key, and so no drift."""

    def __init__(self, sweep: Sweep, older: tuple[Floats, ...] = ()) -> None:
        self._keys, self._depths = (sweep.xyz, *older), sweep.depths
        self._columns = Columns.of(np.concatenate(self._keys)) if older else sweep.columns
        self._overlap = 0.0

    def following(self, sweep: Sweep, found: Placement) -> LocalMap:
        """This map, or one with the sweep added if that shows enough that is new."""
        self._overlap = max(self._overlap, found.overlap)
        if np.linalg.norm(found.map_from_level[:3, 3]) < KEY_STEP and found.overlap > max(0.85 * self._overlap, 0.6):
            return self
        room = np.cumsum([len(key) for key in self._keys[: MAX_KEYS - 1]]) <= MAP_POINTS - len(sweep.xyz)
        level_from_map = np.linalg.inv(found.map_from_level)
        return LocalMap(sweep, tuple(transform(level_from_map, key) for key in self._keys[: room.sum()]))

    def place(self, sweep: Sweep, guess: Pose, patchy: bool) -> Placement:
        """Refines a guess at `map_from_level`. Patchy sweeps meet a surface in different places, so look farther."""
        points, prior, moved, still = sweep.landmarks, np.diag(GUESS**-2), np.zeros(6), np.zeros((2, 6))
        for stride, radius, tolerance, steps in PASSES:
            for _ in range(steps):
                target = Target(self._columns, self._depths, guess)
                fit = target.fit(
                    points, np.arange(2), still[:, :3], still, radius * (2.2 if patchy else 1), tolerance, stride
                )
                information = fit.information.sum(0)
                step = np.linalg.solve(information + prior, fit.pull.sum(0) - prior @ moved)
                guess, moved = guess @ travel(step, 1), moved + step
                if step @ information @ step < tolerance / 4:
                    break
        covariance = np.linalg.inv(information / CORRELATION + prior)
        # Along a featureless road or corridor, all that seems to hold the sensor is noise.
        hold, axes = np.linalg.eigh(information[:2, :2] + prior[:2, :2])
        doubt = GUESS[0] ** 2 / (1 + (hold[0] / (ROUGHNESS * hold[1])) ** 6)
        covariance[:2, :2] += doubt * np.outer(axes[:, 0], axes[:, 0])
        return Placement(guess, covariance * (1 + (fit.cost[0] / 0.25) ** 6), float(fit.found[0]), float(fit.cost[0]))


def search(now: Sweep, before: Sweep, seconds: float, count: int = 6) -> list[Pose]:
    """Likely values of `before_from_now`, by a vote over turns and shifts."""
    rows = now.bodies.order[distance(now.bodies.xyz) < VOTER_RANGE]
    rows = thin(np.concatenate([rows[now.chance(MOVABLE, rows) < 0.5], rows[::4]]), VOTERS)
    points = np.column_stack([now.xyz[rows, :2], now.height[rows]])
    turned = (points @ yaw_rotation(TURNS).transpose(0, 2, 1)).reshape(-1, 3)
    target = np.column_stack([before.bodies.xyz[:, :2], before.height[before.bodies.order]])
    shifts, shares = vote(target, turned, np.arange(len(TURNS) + 1) * len(rows), MAX_SPEED * seconds, count, target[:0])
    best = np.unravel_index(np.argsort(-shares, axis=None, kind="stable")[:count], shares.shape)
    return [make_pose(yaw_rotation(TURNS[turn]), (*shifts[turn, peak], 0)) for turn, peak in zip(*best, strict=True)]
