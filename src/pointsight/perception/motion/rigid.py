"""Rigid flow: each segment moves as one, and is still unless the sweeps show otherwise.

Evidence is much like a z-score: how much better a motion explains both sweeps than standing still does, given so many
points. Static things have about 0, and a passing car 15. Labels and the last frame only shift it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.pose import rotate, transform
from pointsight.perception.motion.matching import Matcher, Outcome, Trials, sliding
from pointsight.perception.motion.odometry import Step
from pointsight.perception.motion.segments import Segments, least
from pointsight.perception.motion.sweep import distance

SURE = 4.0  # evidence that makes a segment a mover
SUSPECT = 1.5  # evidence that is carried to the next frame
MOVABLE_BIAS, ROOTED_BIAS, MEMORY_BIAS = 1.5, -3.5, 2.0
UNWITNESSED = 3.0  # the most for a motion that no beam confirms
LONG_WAY = 0.25  # metres
NOISE_COST = 0.02  # added to costs before they are compared

CRAWL = 0.25  # m/s: what is slower is still
ACCELERATION = 4.0  # m/s², as a standard deviation
UNKNOWN_SPEED = 15.0  # m/s, likewise
CORRELATION = 8.0  # neighbouring points share their errors, and each pair is met twice
PARTING = 3.0  # m/s at which the members of a group can leave each other
PIECE_GAP = 1.5  # metres between a mover and a piece of it


@dataclass(frozen=True)
class Movers:
    """How each of a sweep's segments moved since the sweep before."""

    segments: Segments
    velocity: Floats  # (S, 3) of its centre, even if it is only suspected of moving
    turn: Floats  # (S,) rad/s
    covariance: Floats  # (S, 2, 2) of the velocity
    evidence: Floats  # (S,) that it moves
    leader: Ints  # (S,) the segment of which it is a piece, or itself

    @classmethod
    def unknown(cls, segments: Segments) -> Movers:
        count = len(segments)
        covariance = np.tile(np.eye(2) * UNKNOWN_SPEED**2, (count, 1, 1))
        return cls(segments, np.zeros((count, 3)), np.zeros(count), covariance, np.zeros(count), np.arange(count))

    @property
    def moving(self) -> Mask:
        return self.evidence > SURE

    @cached_property
    def of_voxel(self) -> Ints:
        """(V,) the mover to which each of the scene's voxels belongs, or -1."""
        return self.segments.of_voxel(self.moving, self.segments.radius[self.leader] > 0.6)

    def velocity_at(self, segment: Ints, xyz: Floats) -> Floats:
        """Of points (N, 3), each on a segment."""
        arm = xyz - self.segments.centre[segment]
        return self.velocity[segment] + self.turn[segment, None] * arm[:, [1, 0, 2]] * (-1, 1, 0)


class Memory(NamedTuple):
    """For each segment, what was heading for its place."""

    velocity: Floats  # (S, 3)
    covariance: Floats  # (S, 2, 2)
    trust: Floats  # (S,) from 0, for nothing, to 1 for a mover


def find_movers(now: Segments, last: Movers | None, step: Step) -> Movers:
    if last is None or last.segments.sweep is not step.before:  # it may have been deskewed since
        last = Movers.unknown(Segments.of(step.before, last.segments.boxes if last else Boxes.upright()))
    matcher, seconds = Matcher(now, last.segments, step.before_from_now), step.seconds
    memory = _remember(matcher, last, seconds)
    bias = MOVABLE_BIAS * now.movable + ROOTED_BIAS * np.maximum(2 * now.rooted - 1, 0)

    trials = matcher.propose(memory.trust > 0, -memory.velocity * seconds, seconds)
    needed = SURE - 1 - bias - MEMORY_BIAS * memory.trust
    still, weight = _standing_still(matcher, trials)
    hopeless = still * np.exp(-needed[trials.segment] / weight) - NOISE_COST
    worth = hopeless > NOISE_COST
    trials = trials.only(worth)
    segment, outcome = trials.segment, matcher.refine(trials, hopeless[worth])

    velocity = outcome.motion[:, :3] * (-1, -1, 0) / seconds
    speed = distance(velocity)
    surprise = distance(velocity - memory.velocity[segment]) / (0.4 + ACCELERATION * seconds + 0.1 * speed)
    support = np.exp(-0.5 * surprise**2) * memory.trust[segment]
    fit, limit = _evidence(matcher, trials, outcome)
    limit += MEMORY_BIAS * support * (memory.trust[segment] == 1)  # an illusion that repeats is no truer
    evidence = (np.minimum(fit + MEMORY_BIAS * support, limit) + bias[segment]) * (speed > CRAWL)
    haste = 0.012 * speed / np.maximum(now.radius[segment], 0.35) ** 2  # one pedestrian fits another, farther off
    best = least(segment, (outcome.cost + outcome.free + NOISE_COST) * (1 + haste) * (1 - 0.4 * support))

    best = best[~_outbid(trials.partner[best], outcome.cost[best], velocity[best])]
    best = best[evidence[best] > SUSPECT]

    movers, segment = Movers.unknown(now), segment[best]
    resting = (matcher.still.found > 0.6) & (matcher.still.free < 0.1)
    movers.covariance[resting] = _covariance(matcher.still.information[resting], seconds) + np.eye(2) * CRAWL**2
    movers.covariance[segment] = _covariance(outcome.information[best], seconds)
    movers.velocity[segment], movers.turn[segment] = velocity[best], -outcome.motion[best, 5] / seconds
    movers.evidence[segment] = evidence[best]
    _steady(movers, memory, segment[support[best] > 0.5])
    _gather_pieces(movers, matcher, seconds)
    return movers


def _remember(matcher: Matcher, last: Movers, seconds: float) -> Memory:
    before = last.segments
    rows = np.flatnonzero(last.evidence[before.of_point] > SUSPECT)
    ahead = before.sweep.bodies.xyz[rows] + last.velocity[before.of_point[rows]] * seconds
    source = matcher.now.near(transform(matcher.now_from_before, ahead), before.of_point[rows], 0.5, 0.4)
    count, known = len(source), source >= 0
    memory = Memory(np.zeros((count, 3)), np.zeros((count, 2, 2)), np.zeros(count))
    memory.velocity[known] = rotate(matcher.now_from_before, last.velocity[source[known]]) * (1, 1, 0)
    memory.covariance[known] = last.covariance[source[known]] + np.eye(2) * (ACCELERATION * seconds) ** 2
    memory.trust[known] = np.minimum(last.evidence[source[known]] / SURE, 1)
    return memory


def _standing_still(matcher: Matcher, trials: Trials) -> tuple[Floats, Floats]:
    """For each trial, the cost to beat, and the evidence that comes of being e times cheaper."""
    segment, partner, _ = trials
    cost = matcher.still.cost[segment] + matcher.partners_still.cost[partner] + NOISE_COST
    points = np.minimum(matcher.now.sampled[segment], matcher.before.sampled[partner])
    return 0.9 * cost, np.sqrt(points - 2)  # two free numbers gain a tenth by chance, and can fit any two points


def _evidence(matcher: Matcher, trials: Trials, outcome: Outcome) -> tuple[Floats, Floats]:
    """What the fit says, and the most that it may say: shadows and rows of shots slide along walls too."""
    (segment, partner, _), (still, weight) = trials, _standing_still(matcher, trials)
    # A witness is a point that the other sweep's beams went through, unless it moved. Edges give a few false ones.
    free = matcher.still.free[segment] + matcher.partners_still.free[partner]
    witnesses = np.maximum(free - 2 * outcome.free - 0.015, 0) * weight**2
    # A short way leaves no room for witnesses. It is believed of a surface that faces that way.
    way = distance(outcome.motion)
    facing = np.clip(matcher.facing(segment, outcome.motion) / 0.08 - 1, 0, 1) * (matcher.now.radius[segment] > 0.06)
    in_step = distance(outcome.motion[:, :2] - matcher.now_from_before[:2, 3]) < 0.05 * (1 + way)
    limit = UNWITNESSED - 2 * in_step + 1.3 * witnesses + 10 * facing * np.clip(2 - way / LONG_WAY, 0, 1)
    return np.log(still / (outcome.cost + NOISE_COST)) * weight + 0.3 * np.minimum(witnesses, 4), limit


def _covariance(information: Floats, seconds: float) -> Floats:
    """Of velocities. Voxels and the sensor's own motion leave a centimetre, however many points there are."""
    information = information[:, :2, :2] * seconds**2 / CORRELATION + np.eye(2) / UNKNOWN_SPEED**2
    return np.linalg.inv(information) + np.eye(2) * (0.01 / seconds) ** 2


def _outbid(partner: Ints, cost: Floats, velocity: Floats) -> Mask:
    """Those whose partner fits something else better, which went another way. It cannot have become both."""
    winners = least(partner, cost)
    winner = winners[np.searchsorted(partner[winners], partner)]
    return (distance(velocity - velocity[winner]) > PARTING) & (distance(velocity) > PARTING)


def _steady(movers: Movers, memory: Memory, which: Ints) -> None:
    """Weighs in the last velocity, which matters where this sweep shows little, such as only a bus's side."""
    gain = movers.covariance[which] @ np.linalg.inv(movers.covariance[which] + memory.covariance[which])
    movers.velocity[which, :2] += (gain @ (memory.velocity - movers.velocity)[which, :2, None])[:, :, 0]
    movers.covariance[which] -= gain @ movers.covariance[which]


def _gather_pieces(movers: Movers, matcher: Matcher, seconds: float) -> None:
    """Gives a mover's motion to the pieces near it, such as its roof or what shows through its windows."""
    now = movers.segments
    boxed = np.arange(len(now)) < len(now.boxes)
    leads = movers.moving & (boxed | (now.count >= 32))
    rows = np.flatnonzero(leads[now.of_point])
    leader = now.near(now.sweep.bodies.xyz[rows], now.of_point[rows], PIECE_GAP, 0.3)
    piece = np.flatnonzero((leader >= 0) & ~leads & (now.count < 2 * now.count[leader]))
    if not len(piece):
        return
    velocity = movers.velocity_at(leader[piece], now.centre[piece])
    led, alone = (matcher.back(piece, sliding(-seconds * guess)).cost for guess in (velocity, movers.velocity[piece]))
    joins = led < np.where(movers.moving[piece], 1.5 * alone + 0.05, 0.8 * matcher.still.cost[piece])
    # A ring on a roof fits any motion. It hangs in the air, in the mover's lane.
    offset = now.centre[piece] - now.centre[leader[piece]]
    in_lane = np.abs(offset[:, 0] * velocity[:, 1] - offset[:, 1] * velocity[:, 0]) < distance(velocity)
    joins |= in_lane & ~now.grounded[piece] & (now.rooted[piece] < 0.5) & ~boxed[piece]
    piece = piece[joins]
    movers.velocity[piece], movers.leader[piece] = velocity[joins], np.where(boxed[piece], piece, leader[piece])
    for values in (movers.turn, movers.covariance, movers.evidence):
        values[piece] = values[leader[piece]]
