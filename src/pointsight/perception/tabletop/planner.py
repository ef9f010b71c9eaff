"""From the objects on a table to ranked grasps."""

from __future__ import annotations

import numpy as np
import torch
from numpy.random import Generator

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.pose import Pose, invert, transform
from pointsight.models.grasp_scorer import GraspScorer
from pointsight.models.weights import load_weights
from pointsight.perception.tabletop.candidates import Candidates, fit, nudged_frames, sample_frames
from pointsight.perception.tabletop.crops import crops
from pointsight.perception.tabletop.gripper import Gripper
from pointsight.perception.tabletop.scene import TableScene
from pointsight.perception.tabletop.settings import TabletopSettings
from pointsight.perception.tabletop.surroundings import Surroundings

DOWN = np.array([0.0, 0.0, -1.0])
FRAMES = 1000  # tried on the objects' surfaces
SCORED = 300  # candidates, at most
REFINED, COPIES = 12, 10  # the best grasps, and the frames tried near each
APART, TURNED = 0.022, np.radians(32)  # grasps that differ by less than both are duplicates


class GraspPlanner:
    """With `grasp_weights=antipodal` there is no network, and a score is only how squarely the pads meet the object."""

    def __init__(self, settings: TabletopSettings, device: str) -> None:
        weights, self.device = settings.grasp_weights, device
        self.scorer = None if weights == "antipodal" else load_weights(weights, GraspScorer).to(device)

    def __call__(self, scene: TableScene, settings: TabletopSettings, target_from_sensor: Pose | None = None) -> Boxes:
        """Grasps in the table's frame, best first. The same scene always gives the same ones."""
        if not scene.instance.any() or not settings.max_grasps:
            return Boxes.upright()
        limits, hand = Limits(settings, scene, target_from_sensor), settings.hand
        grasps, scores = self.search(Surroundings(scene), hand, limits, np.random.default_rng(0))
        likely = scores >= settings.min_grasp_score
        grasps, scores = grasps[likely], scores[likely]
        chosen = varied(grasps, scores, settings.max_grasps)
        return _as_boxes(grasps[chosen], scores[chosen], hand)

    def search(self, around: Surroundings, hand: Gripper, limits: Limits, rng: Generator) -> tuple[Candidates, Floats]:
        """Candidates from all over the objects, then more near the best of them, with their scores."""
        grasps = limits.allowed(fit(around, sample_frames(around, FRAMES, limits.direction, rng), hand))
        promising = np.argsort(-(grasps.antipodal + 0.05) * rng.random(len(grasps)))
        grasps = grasps[np.sort(in_turns(grasps.instance, promising)[:SCORED])]
        scores = self.score(around, grasps, hand)
        if not len(grasps):
            return grasps, scores
        best = grasps[varied(grasps, scores, REFINED)]
        nearby = limits.allowed(fit(around, nudged_frames(best, COPIES, rng), hand))
        return grasps + nearby, np.concatenate([scores, self.score(around, nearby, hand)])

    @torch.no_grad()
    def score(self, around: Surroundings, grasps: Candidates, hand: Gripper) -> Floats:
        if self.scorer is None or not len(grasps):
            return grasps.antipodal
        inputs = (torch.from_numpy(each).to(self.device) for each in crops(around, grasps, hand))
        return self.scorer.chance(self.scorer(*inputs)).cpu().numpy()


class Limits:
    """Where the arm can go, and from which directions."""

    def __init__(self, settings: TabletopSettings, scene: TableScene, target_from_sensor: Pose | None) -> None:
        self.target_from_table = invert(scene.table_from_sensor)
        if target_from_sensor is not None:
            self.target_from_table = target_from_sensor @ self.target_from_table
        given = np.array(settings.approach_direction) @ self.target_from_table[:3, :3]
        self.direction = given / np.linalg.norm(given) if given.any() else DOWN  # in the table's frame
        self.least_cosine = np.cos(np.radians(settings.approach_angle)) - 1e-6
        self.low, self.high = np.reshape(settings.workspace, (2, 3))

    def allowed(self, grasps: Candidates) -> Candidates:
        places = transform(self.target_from_table, grasps.pose[:, :3, 3].astype(np.float64))
        inside = ((places >= self.low) & (places <= self.high)).all(1)
        return grasps[inside & (grasps.pose[:, :3, 2] @ self.direction >= self.least_cosine)]


def varied(grasps: Candidates, scores: Floats, count: int) -> Ints:
    """Rows of the best, best first and without duplicates. Half of the places are shared among the objects."""
    order = np.argsort(-scores, kind="stable")
    closing, approach, place = (np.ascontiguousarray(grasps.pose[order, :3, column]) for column in (1, 2, 3))
    squares = np.square(place).sum(1)
    alike = squares[:, None] + squares - 2 * place @ place.T < APART**2
    alike &= (approach @ approach.T > np.cos(TURNED)) & (np.abs(closing @ closing.T) > np.cos(TURNED))
    dropped = np.zeros(len(order), bool)
    for rank in range(len(order)):
        if not dropped[rank]:
            dropped[rank + 1 :] |= alike[rank, rank + 1 :]
    distinct = order[~dropped]
    shared = np.isin(distinct, in_turns(grasps.instance, distinct)[: count // 2])
    return distinct[shared | (np.cumsum(~shared) <= count - shared.sum())]


def in_turns(instance: Ints, rows: Ints) -> Ints:
    """The rows reordered: each object's first, then each object's second, and so on."""
    turn = np.empty(len(rows), int)
    for each in np.unique(instance[rows]):
        own = instance[rows] == each
        turn[own] = np.arange(own.sum())
    return rows[np.argsort(turn, kind="stable")]


def _as_boxes(grasps: Candidates, scores: Floats, hand: Gripper) -> Boxes:
    pose, size = grasps.pose.astype(np.float64), np.tile([hand.finger_width, 0, hand.finger_length], (len(grasps), 1))
    size[:, 1] = np.minimum(grasps.opening.astype(np.float64), hand.opening)
    names = np.full(len(grasps), "grasp")
    return Boxes(pose[:, :3, 3], size, pose[:, :3, :3], names, scores.astype(float), grasps.instance.astype(np.uint32))
