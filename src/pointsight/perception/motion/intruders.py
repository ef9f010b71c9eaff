"""What moves in a room, where things touch each other and depth is noisy.

A depth camera sees every direction in its view, so it knows where there was nothing. A mover stands where an earlier
frame saw through, or has just left a place that this frame sees through. It is cut from the furniture that it brushes
by what has long been there, and is believed once a shift lays it on an earlier frame better than standing still does.

Lengths are those of the enlarged scene: `ZOOM` to a metre.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.pose import Pose, invert, transform
from pointsight.ops.columns import Columns
from pointsight.ops.displacements import vote
from pointsight.ops.registration import Patches, Target, stiffness
from pointsight.ops.visibility import Depths
from pointsight.perception.motion.matching import sliding
from pointsight.perception.motion.odometry import Step
from pointsight.perception.motion.sweep import Sweep, distance, thin
from pointsight.perception.motion.zoom import ZOOM

RECENT, SETTLED, MEMORY = 0.17, 0.45, 0.9  # seconds back: to measure a shift, to have been there long, and at most
HEIGHTS = (0.08 * ZOOM, 2.2 * ZOOM)
REACH = 0.45 * ZOOM  # from a witness to the rest of its mover
GAP = 0.105 * ZOOM  # seen from above, between things that touch
WIDEST = 0.9 * ZOOM  # the root mean square radius of a few people abreast
CRAWL, MAX_SPEED = 0.15 * ZOOM, 3.5 * ZOOM
WITNESSES, MIN_VOXELS, SAMPLES, MAX_MOVERS = 5, 10, 128, 16


class Mover(NamedTuple):
    rows: Ints  # of the sweep
    velocity: Floats  # (3,)


class Past(NamedTuple):
    """An earlier frame, in its own level frame."""

    columns: Columns
    depths: Depths
    moving: Mask  # for each row of `columns.xyz`
    past_from_now: Pose
    age: float  # seconds

    @classmethod
    def of(cls, sweep: Sweep, movers: list[Mover]) -> Past:
        moving = np.zeros(len(sweep.xyz), bool)
        for mover in movers:
            moving[mover.rows] = True
        return cls(sweep.columns, sweep.depths, moving[sweep.columns.order], np.eye(4), 0.0)


def aged(history: list[Past], step: Step) -> list[Past]:
    """The frames, newest first, as seen from one step later."""
    history = [
        past._replace(past_from_now=past.past_from_now @ step.before_from_now, age=past.age + step.seconds)
        for past in history
    ]
    return [past for past in history if past.age <= MEMORY]


def find_intruders(now: Sweep, history: list[Past]) -> list[Mover]:
    recent, oldest = next((past for past in history if past.age >= RECENT), history[-1]), history[-1]
    rows = np.flatnonzero((now.height > HEIGHTS[0]) & (now.height < HEIGHTS[1]))
    xyz, old = now.xyz[rows], transform(invert(recent.past_from_now), recent.columns.xyz)
    arrived = seen_through(recent.depths, transform(recent.past_from_now, xyz))
    left = seen_through(now.depths, old) & (old[:, 2] > HEIGHTS[0])
    signs = np.vstack([xyz[arrived], old[left | recent.moving]])
    if len(signs) < WITNESSES:
        return []

    flat = np.array([1, 1, 0], np.float32)
    near = _near(xyz * flat, thin(signs, 400) * flat, REACH)
    columns = Columns.of(xyz[near])
    rows, arrived = rows[near][columns.order], arrived[near][columns.order]
    settled = _settled(columns.xyz, oldest) & ~arrived
    slack = _noise(distance(columns.xyz))
    part = columns.components(np.full(len(rows), GAP), GAP + slack / 2, settled.astype(np.int32))[0]
    touching = _near(columns.xyz * flat, columns.xyz[settled] * flat, GAP)

    standing = old[(old[:, 2] > HEIGHTS[0]) & (old[:, 2] < HEIGHTS[1])]
    movers, counts = [], np.bincount(part[~settled], minlength=1)
    for each in np.argsort(-counts, kind="stable")[: min(MAX_MOVERS, np.count_nonzero(counts >= MIN_VOXELS))]:
        mine = part == each
        points = columns.xyz[mine]
        alone = touching[mine].mean() < 0.5  # not a patch of wall, newly uncovered
        witnesses = int(np.count_nonzero(arrived[mine]))
        if np.sqrt(points[:, :2].var(0).sum()) > WIDEST or not (alone or witnesses >= WITNESSES):
            continue
        shift, misfit = _shift(now, thin(points, SAMPLES), recent, standing, columns.xyz[settled])
        if alone:  # one who walks straight away is only ever where the camera could not see
            witnesses += int(np.count_nonzero(_near(old[left], points + shift)))
        if _near(points + shift, old[recent.moving]).mean() > 0.5:  # it was moving already
            believed = misfit < (0.85 if witnesses >= WITNESSES else 0.6)
        else:
            believed = misfit < 0.7 and witnesses >= max(2 * WITNESSES, 0.04 * len(points))
        if believed and CRAWL < np.linalg.norm(shift) / recent.age < MAX_SPEED:
            uncovered = touching[mine] & ~_near(points + shift, standing)  # part of the furniture beside it
            movers.append(Mover(rows[mine][~uncovered], -shift / recent.age))
    return _with_limbs(now, [mover for mover in movers if len(mover.rows) >= MIN_VOXELS])


def _with_limbs(now: Sweep, movers: list[Mover]) -> list[Mover]:
    """The image's edge or a hole can cut an arm from its body. Movers come largest first."""
    bodies: list[Mover] = []
    for mover in movers:
        for index, body in enumerate(bodies):
            apart = np.linalg.norm(now.xyz[mover.rows, :2].mean(0) - now.xyz[body.rows, :2].mean(0))
            if apart < REACH * (1.5 if 3 * len(mover.rows) < len(body.rows) else 0.8):
                bodies[index] = body._replace(rows=np.append(body.rows, mover.rows))
                break
        else:
            bodies.append(mover)
    return bodies


def _near(xyz: Floats, others: Floats, radius: float = 0.08 * ZOOM) -> Mask:
    return Columns.of(others).nearest(xyz, radius) >= 0


def _noise(reach: Floats) -> Floats:
    """How far a poor camera's depth may be out, which grows as the square of the range."""
    return 0.04 * ZOOM + 0.008 / ZOOM * reach**2


def seen_through(depths: Depths, xyz: Floats) -> Mask:
    """Which points the camera saw past, by more than its noise."""
    return depths.clearance(xyz) > _noise(distance(xyz)) + 0.02 * ZOOM


def _settled(xyz: Floats, past: Past) -> Mask:
    """Which points had something that stood still in their place, long enough ago for a mover to have left it."""
    if past.age < SETTLED:
        return np.zeros(len(xyz), bool)
    xyz = transform(past.past_from_now, xyz)
    found = past.columns.nearest(xyz, 0.2 * ZOOM)
    close = np.linalg.norm(past.columns.xyz[found] - xyz, axis=1) < 0.03 * ZOOM + _noise(distance(xyz)) / 2
    return (found >= 0) & close & ~past.moving[found]


def _shift(now: Sweep, xyz: Floats, past: Past, old: Floats, taken: Floats) -> tuple[Floats, float]:
    """What takes these points back to where they were (3,), and its cost as a share of that of staying put."""
    squat = (1, 1, 0.5)  # so that a person fits within the vote's layers
    shifts, shares = vote(old * squat, xyz * squat, np.array([0, len(xyz)]), MAX_SPEED * past.age, 3, taken * squat)
    motion = sliding(np.vstack([np.zeros((2, 2)), shifts[0, shares[0] > 0.3]]))

    spread, noise = now.columns.spread(xyz, np.full(len(xyz), 0.12 * ZOOM)), float(_noise(distance(xyz)).mean()) / 5
    ones = np.ones(len(xyz))
    patches = Patches(xyz, stiffness(spread, noise), ones, ones * 0.05 * ZOOM, np.array([0, len(xyz)]))
    target, group = Target(past.columns, past.depths, past.past_from_now), np.zeros(len(motion), np.int64)
    for _ in range(7):  # the first trial stays put
        fit = target.fit(patches, group, motion[:, :3] * 0, motion, 0.17 * ZOOM, 6.0)
        step = np.linalg.solve(fit.information[1:, :2, :2] + np.eye(2), fit.pull[1:, :2, None])
        motion[1:, :2] += 1.3 * step[:, :, 0]
    speed = distance(motion) / past.age
    best = 1 + np.argmin((fit.cost * (1 + 0.3 * speed / MAX_SPEED))[1:])
    return motion[best, :3], float(fit.cost[best] / (fit.cost[0] + 1e-6))
