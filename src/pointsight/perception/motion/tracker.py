"""Follows objects from frame to frame. Tracks are kept in the newest level frame."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.motion import Tracks
from pointsight.geometry.pose import invert, transform, wrap_angle
from pointsight.ops.overlap import box_cover
from pointsight.perception.motion import kalman
from pointsight.perception.motion.odometry import Step
from pointsight.perception.motion.sweep import MAX_SPEED, distance
from pointsight.perception.motion.things import OBSTACLE, Things

COAST = 1.5  # seconds that a well-known track outlives its last detection
MAX_TRACKS = 512
GATE = 16.0  # the dearest match
MEMORY = 0.9  # how much of a track's size, class and sense of direction survives each detection
WALK = 1.0  # m/s: what is faster faces the way that it goes

TRACK = np.dtype(
    [
        ("instance", np.uint32),
        ("state", float, 4),
        ("covariance", float, (4, 4)),
        ("z", float),
        ("size", float, 3),
        ("yaw", float),
        ("name", object),
        ("belief", float),  # by how much its class has outvoted others
        ("facing", float),  # likewise for its heading, against the opposite
        ("weight", float),  # of the detections in its size
        ("score", float),
        ("hits", int),
        ("unseen", float),
    ]
)
Table = NDArray[np.void]


class Tracker:
    def __init__(self, acceleration: float = kalman.ACCELERATION) -> None:
        self._acceleration = acceleration
        self._table: Table = np.zeros(0, TRACK)
        self._issued = 0

    def number(self, boxes: Boxes, min_score: float) -> Boxes:
        """In place of `update`: the boxes to publish, each with a new id."""
        self._table, boxes = self._table[:0], boxes[boxes.score >= min_score]
        return replace(boxes, instance=self._new_ids(len(boxes)))

    @property
    def tracks(self) -> Tracks:
        table = self._table
        variance = table["covariance"].diagonal(axis1=1, axis2=2)
        # A detector makes much the same error on every frame, and no filter can average that away.
        position = np.sqrt(variance[:, :2].mean(1) + 0.5 * _box_sigma(_boxes(table)) ** 2)
        velocity = np.pad(table["state"][:, 2:], ((0, 0), (0, 1)))
        return Tracks(_boxes(table), velocity, position, np.sqrt(variance[:, 2:].mean(1)), table["unseen"].copy())

    def update(self, things: Things, step: Step | None, min_score: float) -> Boxes:
        """The boxes to publish, steadied by their tracks. Without a step from the last frame, every track ends."""
        seen, table = _as_tracks(things), _predict(self._table, step, self._acceleration) if step else self._table[:0]
        track, thing = _associate(table, seen)
        table[track] = _merge(table[track], seen[thing], min_score)
        missed = np.setdiff1d(np.arange(len(table)), track)
        table["score"][missed] *= 0.9
        table["unseen"][track[table["score"][track] >= min_score]] = 0

        born = np.delete(seen, thing)
        born = born[born["score"] >= min_score]
        born["instance"] = self._new_ids(len(born))
        table = np.concatenate([table, born])
        table = table[table["unseen"] <= np.minimum(0.25 * table["hits"], COAST)]
        table = table[np.lexsort((-table["score"], table["unseen"]))]
        shown = int((table["unseen"] == 0).sum())
        boxes = _boxes(table)
        replaced = box_cover(boxes[shown:].rows, boxes[:shown].rows, bev=True).max(1, initial=0) > 0.7
        self._table = np.delete(table, shown + np.flatnonzero(replaced))[: max(MAX_TRACKS, shown)]
        return boxes[:shown]

    def _new_ids(self, count: int) -> Ints:
        self._issued += count
        return (np.arange(self._issued - count, self._issued) % (2**32 - 1) + 1).astype(np.uint32)


def _predict(table: Table, step: Step, acceleration: float) -> Table:
    now_from_before, seconds = invert(step.before_from_now), step.seconds
    # The two scenes were deskewed with different velocities.
    blur = step.now.bend(step.now.scene_twist - step.before.scene_twist)
    table, turn = table.copy(), np.kron(np.eye(2), now_from_before[:2, :2])
    state, covariance = kalman.predict(table["state"], table["covariance"], seconds, acceleration)
    centre = transform(now_from_before, np.column_stack([state[:, :2], table["z"]]))
    table["state"], table["z"] = np.column_stack([centre[:, :2], (state @ turn.T)[:, 2:]]), centre[:, 2]
    table["covariance"] = turn @ covariance @ turn.T + np.diag([blur, blur, 0, 0]) ** 2
    table["yaw"] += np.arctan2(now_from_before[1, 0], now_from_before[0, 0])
    table["unseen"] += seconds
    return table


def _boxes(table: Table) -> Boxes:
    rows = np.column_stack([table["state"][:, :2], table["z"], table["size"], table["yaw"]])
    return Boxes.upright(rows, table["name"].astype(np.str_), table["score"], table["instance"])


def _box_sigma(boxes: Boxes) -> Floats:
    """Of a centre, in metres. An obstacle's box holds only the part that is in view."""
    return 0.04 + 0.002 * distance(boxes.centre) + np.where(boxes.name == OBSTACLE, 0.15, 0.04) * boxes.size[:, 0]


def _as_tracks(things: Things) -> Table:
    boxes, table = things.boxes, np.zeros(len(things.boxes), TRACK)
    table["state"], table["z"] = np.hstack([boxes.centre[:, :2], things.velocity]), boxes.centre[:, 2]
    table["covariance"][:, :2, :2] = np.eye(2) * _box_sigma(boxes)[:, None, None] ** 2
    table["covariance"][:, 2:, 2:] = things.covariance
    table["size"], table["yaw"], table["name"], table["score"] = boxes.size, boxes.yaw, boxes.name, boxes.score
    table["belief"] = boxes.score * np.where(boxes.name == OBSTACLE, 0.2, 1)
    table["facing"], table["weight"], table["hits"] = boxes.score, boxes.score**2 + 1e-3, 1
    return table


def _associate(tracks: Table, seen: Table) -> tuple[Ints, Ints]:
    """Pairs of rows. Flow says where each thing came from, which tells apart neighbours that move differently."""
    apart = np.linalg.norm(tracks["state"][:, None, :2] - seen["state"][:, :2], axis=2)
    i, j = np.nonzero(apart < 3 + MAX_SPEED * np.minimum(tracks["unseen"], 0.3)[:, None])
    track, thing = tracks[i], seen[j]
    error, spread = thing["state"] - track["state"], track["covariance"] + thing["covariance"]
    # Boxes of different sizes around one object have different centres.
    spread[:, :2, :2] += np.eye(2) * (0.04 + (0.4 * (track["size"] - thing["size"])[:, :1, None]) ** 2)
    spread[:, 2:, 2:] += np.eye(2) * 0.25
    with_flow, without = kalman.mahalanobis(error, spread), kalman.mahalanobis(error[:, :2], spread[:, :2, :2])
    vague = 0.5 * np.log(np.linalg.det(spread[:, :2, :2]) / 0.1**2)
    cost = np.full(apart.shape, GATE)
    cost[i, j] = np.minimum(with_flow, without + 7) + vague + 2 * (track["name"] != thing["name"]) - 2 * thing["belief"]
    rows, columns = linear_sum_assignment(np.minimum(cost, GATE))
    matched = cost[rows, columns] < GATE
    return rows[matched], columns[matched]


def _merge(track: Table, thing: Table, min_score: float) -> Table:
    same = track["name"] == thing["name"]
    track["belief"] = MEMORY * track["belief"] + np.where(same, 1, -1) * thing["belief"]
    recognised = ~same & (track["name"] == OBSTACLE) & (thing["score"] >= min_score)
    track["belief"][recognised] = -thing["belief"][recognised]
    renamed = track["belief"] < 0
    track["name"][renamed], track["weight"][renamed] = thing["name"][renamed], 0
    track["belief"], same = np.abs(track["belief"]), same | renamed

    noise = thing["covariance"].copy()
    misfit = 0.4 * (track["size"] - thing["size"])[:, 0] * ~same
    noise[:, :2, :2] += np.eye(2) * misfit[:, None, None] ** 2
    track["covariance"][renamed, :2, :2] += np.eye(2)
    track["state"], track["covariance"] = kalman.correct(track["state"], track["covariance"], thing["state"], noise)

    track["weight"] = MEMORY * track["weight"] + thing["weight"] * same
    gain = thing["weight"] * same / track["weight"]
    track["size"] += gain[:, None] * (thing["size"] - track["size"])
    track["z"] += np.maximum(gain, 0.5) * same * (thing["z"] - track["z"])

    turn = wrap_angle(thing["yaw"] - track["yaw"], np.pi)
    track["yaw"] += np.maximum(gain, 0.5) * same * np.where(gain < 0.5, np.clip(turn, -0.3, 0.3), turn)
    velocity = track["state"][:, 2:]
    onward = velocity[:, 0] * np.cos(track["yaw"]) + velocity[:, 1] * np.sin(track["yaw"])
    votes = np.sign(np.cos(thing["yaw"] - track["yaw"])) * thing["belief"] + 2 * np.sign(onward) * (
        np.abs(onward) > WALK
    )
    facing = MEMORY * track["facing"] + votes
    track["yaw"], track["facing"] = wrap_angle(track["yaw"] + np.pi * (facing < 0)), np.abs(facing)

    track["score"] = np.maximum(thing["score"], 0.7 * track["score"] + 0.3 * thing["score"])
    track["hits"] += 1
    return track
