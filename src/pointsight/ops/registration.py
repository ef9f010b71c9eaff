"""The normal equations of robust rigid registration, for many groups of points at once.

A motion is six numbers: a translation, then a rotation vector about a pivot, both in the points' frame.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.pose import Pose
from pointsight.ops.columns import Columns, nearest_to
from pointsight.ops.visibility import FREE, HIDDEN, Depths, state_of

Vector = tuple[float, float, float]

OVERHANG = 100.0  # 1/m²: the stiffness that draws a point back over the edge
MISS = (0.4, 0.8, 2.0)  # what a point without a match costs if the target's sweep has it hidden, unknown or free


class Patches(NamedTuple):
    """Groups of points, each point with the shape of the surface around it."""

    xyz: Floats  # (N, 3) float32
    stiffness: Floats  # (N, 3, 3) in 1/m²: how much a residual in each direction costs
    weight: Floats  # (N,)
    slack: Floats  # (N,) metres from its match, seen from above, past which it overhangs the target's edge
    offsets: Ints  # (groups + 1,) int64, each group's first row


class Fit(NamedTuple):
    """One row for each trial."""

    information: Floats  # (T, 6, 6) as if the points' errors were independent
    pull: Floats  # (T, 6) information × the step that would fit best
    cost: Floats  # (T,) the mean over the points: 0 is a perfect fit
    found: Floats  # (T,) the share that meet a surface
    free: Floats  # (T,) the share that lie where the target's sweep saw nothing


class Target(NamedTuple):
    columns: Columns
    depths: Depths
    pose: Pose  # target_from_points

    def fit(
        self,
        patches: Patches,
        group: Ints,
        pivot: Floats,
        motion: Floats,
        radius: float,
        tolerance: float,
        stride: int = 1,
    ) -> Fit:
        """Tries each motion (T, 6) of a group (T,) about a pivot (T, 3), on every `stride`-th point.

        Matches lie within `radius`, and lose their pull as the cost of their residual passes `tolerance`.
        """
        pivot, motion, pose = (np.ascontiguousarray(array, np.float64) for array in (pivot, motion, self.pose))
        trials = np.ascontiguousarray(group, np.int64), pivot, motion
        system, tally = _fit(
            *patches, *trials, self.columns.xyz, self.columns.starts, *self.depths, pose, radius, tolerance, stride
        )
        return Fit(system[:, :, :6], system[:, :, 6], *(tally[:, 1:] / np.maximum(tally[:, :1], 1e-6)).T)


@njit(cache=True, nogil=True)
def stiffness(spread: Floats, noise: float) -> Floats:
    """C⁻² / trace(C⁻¹), for covariances C (N, 3, 3): a plane holds only along its normal, a pole only across."""
    result = np.empty((len(spread), 3, 3))
    for i in range(len(spread)):
        a = (spread[i, 0, 0] + noise**2, spread[i, 0, 1], spread[i, 0, 2])
        b = (spread[i, 1, 0], spread[i, 1, 1] + noise**2, spread[i, 1, 2])
        c = (spread[i, 2, 0], spread[i, 2, 1], spread[i, 2, 2] + noise**2)
        adjugate = (_cross(b, c), _cross(c, a), _cross(a, b))
        scale = 1 / (_dot(a, adjugate[0]) * (adjugate[0][0] + adjugate[1][1] + adjugate[2][2]))
        for row in range(3):
            for column in range(3):
                result[i, row, column] = scale * _dot(adjugate[row], adjugate[column])
    return result


@njit(cache=True, nogil=True)
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True, nogil=True)
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit(cache=True, nogil=True)
def _add(a: Vector, scale: float, b: Vector) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@njit(cache=True, nogil=True)
def _mix(columns: tuple[Vector, Vector, Vector], v: Vector) -> Vector:
    """A matrix times a vector."""
    return _add(_add(_add((0.0, 0.0, 0.0), v[0], columns[0]), v[1], columns[1]), v[2], columns[2])


@njit(cache=True, nogil=True, forceinline=True)
def _row(array: Floats, i: int, first: int) -> Vector:
    return np.float64(array[i, first]), np.float64(array[i, first + 1]), np.float64(array[i, first + 2])


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nsz"})
def _fit(
    xyz: Floats,
    stiffness: Floats,
    weight: Floats,
    slack: Floats,
    offsets: Ints,
    group: Ints,
    pivot: Floats,
    motion: Floats,
    target: Floats,
    starts: Ints,
    image: Floats,
    eye: Floats,
    pose: Pose,
    radius: float,
    tolerance: float,
    stride: int,
) -> tuple[Floats, Floats]:
    system, tally = np.zeros((len(group), 6, 7)), np.zeros((len(group), 4))
    back, origin = (_row(pose, 0, 0), _row(pose, 1, 0), _row(pose, 2, 0)), (pose[0, 3], pose[1, 3], pose[2, 3])
    units, rows = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)), stiffness.reshape(-1, 9)
    for t in range(len(group)):
        centre, turn = _row(pivot, t, 0), _row(motion, t, 3)
        shifted = _add(centre, 1.0, _row(motion, t, 0))
        angle = math.sqrt(_dot(turn, turn)) + 1e-6
        once, twice = math.sin(angle) / angle, (1 - math.cos(angle)) / (angle * angle)  # Rodrigues' formula
        for i in range(offsets[group[t]], offsets[group[t] + 1], stride):
            arm = _add(_row(xyz, i, 0), -1.0, centre)
            arm = _add(_add(arm, once, _cross(turn, arm)), twice, _cross(turn, _cross(turn, arm)))
            p = _add(shifted, 1.0, arm)
            p = _add(origin, 1.0, (_dot(back[0], p), _dot(back[1], p), _dot(back[2], p)))
            narrow: Any = np.float32(p[0]), np.float32(p[1]), np.float32(p[2])
            x, y, z = narrow
            j = nearest_to(target, starts, x, y, z, radius)
            tally[t, 0] += weight[i]
            if j < 0:
                state = state_of(image, eye, x, y, z)
                tally[t, 1] += weight[i] * MISS[state]
                tally[t, 3] += weight[i] * (state == FREE)
                continue

            residual = _mix(back, _add(_row(target, j, 0), -1.0, p))
            overhang = max(1 - slack[i] / (math.sqrt(residual[0] ** 2 + residual[1] ** 2) + 1e-9), 0.0) * OVERHANG
            hold = (
                _add(_row(rows, i, 0), overhang, units[0]),
                _add(_row(rows, i, 3), overhang, units[1]),
                _row(rows, i, 6),
            )
            force = _mix(hold, residual)
            near = tolerance / (tolerance + _dot(force, residual))
            pull = weight[i] * near * near  # Geman and McClure's
            state = state_of(image, eye, x, y, z) if near < 0.5 or overhang > 0 else 1
            if state == HIDDEN:
                pull *= 0.2
            tally[t, 1] += weight[i] * (1 - near) * MISS[state]
            tally[t, 2] += weight[i] * (near >= 0.5)
            tally[t, 3] += weight[i] * (state == FREE)

            torque = _cross(arm, force)
            for axis in range(3):
                system[t, axis, 6] += pull * force[axis]
                system[t, axis + 3, 6] += pull * torque[axis]
                swing = _mix(hold, _cross(units[axis], arm))
                twist = _cross(arm, swing)
                for other in range(3):
                    system[t, other, axis] += pull * hold[axis][other]
                    system[t, other, axis + 3] += pull * swing[other]
                    system[t, axis + 3, other] += pull * swing[other]
                    system[t, other + 3, axis + 3] += pull * twist[other]
    return system, tally
