"""Lays segments on the sweep before, and that sweep's segments on them.

One direction alone is not enough: the side of a car that has moved along its length still lies on its old side, and
only the end that it left behind shows the motion.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.pose import Pose, invert, transform
from pointsight.ops.displacements import vote
from pointsight.ops.registration import MISS, Fit, Target
from pointsight.perception.motion.segments import Segments
from pointsight.perception.motion.sweep import MAX_SPEED

RADIUS = 0.5  # metres to a point's match
TOLERANCE = 6.0  # a squared residual, in standard deviations
STEPS = ((3, 3.0), (1, 1.8), (1, 1.3), (1, 1.1), *[(1, 1.0)] * 4)  # every n-th point; how much better it may yet get
PROBES = 8  # points of a segment that choose its partner
MIN_VOTERS = 6  # fewer points fit anywhere
MAX_VOTES = 200  # segments, the largest first
PEAKS = 3  # of the vote, for each segment
PRIOR = np.diag(np.array([1.0, 1.0, 1e-3, 1e-4, 1e-4, 0.01]) ** -2)  # things slide, and turn a little


class Trials(NamedTuple):
    segment: Ints  # (T,)
    partner: Ints  # (T,) the older segment that it would have come from
    start: Floats  # (T, 6) motions

    def only(self, which: Mask) -> Trials:
        return Trials(self.segment[which], self.partner[which], self.start[which])


class Outcome(NamedTuple):
    motion: Floats  # (T, 6)
    cost: Floats  # (T,) of both directions
    free: Floats  # (T,) likewise, the share of points where the other sweep saw nothing
    information: Floats  # (T, 6, 6)


class Matcher:
    """A motion (6,) takes a segment back to where it was, about its centre, in the newer sweep's level frame."""

    def __init__(self, now: Segments, before: Segments, before_from_now: Pose) -> None:
        self.now, self.before = now, before
        self.now_from_before = invert(before_from_now)
        self._past = Target(before.sweep.bodies, before.sweep.depths, before_from_now)
        self._present = Target(now.sweep.bodies, now.sweep.depths, np.eye(4))
        old, rotation = before.patches, self.now_from_before[:3, :3]
        stiffness = (old.stiffness.reshape(-1, 9) @ np.kron(rotation, rotation).T).reshape(-1, 3, 3)
        self._old = old._replace(xyz=transform(self.now_from_before, old.xyz), stiffness=stiffness)
        self.still = self.back(np.arange(len(now)), np.zeros((len(now), 6)))
        self.partners_still = self.forth(np.arange(len(before)), before.centre, np.zeros((len(before), 6)))

    def propose(self, remembered: Mask, shift: Floats, seconds: float) -> Trials:
        """Motions to start from: none, a remembered shift (S, 3), and a vote's where standing still fits badly."""
        now, fit = self.now, self.still
        mobile, again = np.flatnonzero(now.mobile), np.flatnonzero(remembered & now.mobile)
        still = self._pair(mobile, np.zeros((len(mobile), 2)))
        settled = (fit.cost < 0.1) & (fit.free < 0.02) & ~remembered
        settled[still.segment[self.partners_still.free[still.partner] > 0.02]] = False
        restless = now.mobile & ~settled & (now.count >= MIN_VOTERS)
        restless[np.argsort(-now.count * restless, kind="stable")[MAX_VOTES:]] = False
        voted, votes = self._vote(restless, settled, MAX_SPEED * seconds)
        moved = self._pair(np.concatenate([again, voted]), np.concatenate([shift[again, :2], votes]))
        # What fits, and would gain next to nothing by a step, needs no registration.
        gain = (fit.pull[:, :2] ** 2 / (fit.information[:, [0, 1], [0, 1]] + 1)).sum(1)
        calm = (settled & (gain < 0.05 * now.sampled))[still.segment]
        return Trials._make(map(np.concatenate, zip(still.only(~calm), moved, strict=True)))

    def back(self, segment: Ints, motion: Floats, stride: int = 1) -> Fit:
        """Of segments on the older sweep."""
        return self._past.fit(self.now.patches, segment, self.now.centre[segment], motion, RADIUS, TOLERANCE, stride)

    def forth(self, partner: Ints, pivot: Floats, motion: Floats, stride: int = 1) -> Fit:
        """Of older segments on the newer sweep, undoing a motion."""
        return self._present.fit(self._old, partner, pivot + motion[:, :3], -motion, RADIUS, TOLERANCE, stride)

    def refine(self, trials: Trials, hopeless: Floats) -> Outcome:
        """Registers both ways at once. A trial is given up if its cost stays above `hopeless`, or above a rival's."""
        segment, partner, start = trials
        result = Outcome(start.copy(), np.zeros(len(start)), np.zeros(len(start)), np.zeros((len(start), 6, 6)))
        # A much larger partner is mostly something else, such as the wall that a pedestrian was touching.
        say = np.minimum(1.5 * self.now.count[segment] / self.before.count[partner], 1) ** 2
        active = np.arange(len(start))
        for stride, allowance in STEPS:
            motion = result.motion[active]
            back = self.back(segment[active], motion, stride)
            forth = self.forth(partner[active], self.now.centre[segment[active]], motion, stride)
            information = back.information + say[active, None, None] * forth.information
            pull = back.pull - say[active, None] * forth.pull + (start[active] - motion) @ PRIOR
            step = np.linalg.solve(information + PRIOR, pull[:, :, None])[:, :, 0]
            result.motion[active] += 1.3 * step  # matches follow the points, so each step falls short
            result.cost[active], result.free[active] = back.cost + forth.cost, back.free + forth.free
            result.information[active] = information

            rival = np.full(len(self.now), np.inf)
            np.minimum.at(rival, segment, result.cost)
            promising = result.cost[active] < allowance * np.minimum(hopeless, 1.5 * rival[segment])[active]
            if stride > 1:  # a few points can rule a trial out, but not in
                result.cost[active] = 2 * max(MISS)
            active = active[promising & ((np.abs(step[:, :2]).max(1) > 0.004) | (stride > 1))]
            if not len(active):
                break
        return result

    def facing(self, segment: Ints, motion: Floats) -> Floats:
        """The share of each segment's surface that faces along its motion: about 0 for a wall that slides."""
        patches = self.now.patches
        sums = np.cumsum(patches.stiffness[:, :2, :2].reshape(-1, 4), 0)
        xx, xy, _, yy = np.diff(np.vstack([np.zeros(4), sums])[patches.offsets], axis=0)[segment].T
        x, y = motion[:, 0], motion[:, 1]
        return (xx * x * x + 2 * xy * x * y + yy * y * y) / ((xx + yy) * (x * x + y * y) + 1e-12)

    def _pair(self, segment: Ints, shift: Floats) -> Trials:
        """Pairs each segment with the older one on which a shift (2,) lays most of it. Drops those that meet none."""
        motion = sliding(shift)
        patches = self.now.patches
        first, count = patches.offsets[segment], self.now.sampled[segment]
        rows = first[:, None] + (np.arange(PROBES) + 0.5) / PROBES * count[:, None]
        moved = patches.xyz[rows.astype(np.int64)] + motion[:, None, :3]
        near = self._past.columns.nearest(transform(self._past.pose, moved.reshape(-1, 3)), RADIUS)
        others = np.append(self.before.of_point, -1)[near].reshape(-1, PROBES)
        support = (others[:, :, None] == others[:, None]).sum(2) * (others >= 0)
        partner = others[np.arange(len(others)), support.argmax(1)]
        met = (partner >= 0) & self.before.mobile[partner]
        return Trials(segment, partner, motion).only(met)

    def _vote(self, restless: Mask, settled: Mask, reach: float) -> tuple[Ints, Floats]:
        """Shifts (T, 2) worth trying for the restless segments, and whose each is."""
        if not restless.any():
            return np.zeros(0, np.int64), np.zeros((0, 2))
        now, before = self.now.sweep, self.before.sweep
        old = transform(self.now_from_before, before.bodies.xyz)
        old[:, 2] = before.height[before.bodies.order]
        new = np.column_stack([now.bodies.xyz[:, :2], now.height[now.bodies.order]])
        rows = self.now.samples[0]
        rows, count = rows[restless[self.now.of_point[rows]]], self.now.sampled[restless]
        taken = new.compress(settled.take(self.now.of_point), 0)  # what is still there did not go anywhere else
        shifts, shares = vote(old, new[rows], np.append(0, np.cumsum(count)), reach, PEAKS, taken)
        shares *= np.linalg.norm(shifts, axis=2) < reach
        which, peak = np.nonzero(shares > np.maximum(0.35, 0.7 * shares.max(1, keepdims=True)))
        return np.flatnonzero(restless)[which], shifts[which, peak]


def sliding(shift: Floats) -> Floats:
    """Motions (T, 6) along the ground."""
    motion = np.zeros((len(shift), 6))
    motion[:, :2] = shift[:, :2]
    return motion
