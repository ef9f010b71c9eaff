"""KITTI's average precision in 3D and from above, with the same numbers as the benchmark's own evaluator.

That evaluator matches every frame again at each of 41 score thresholds, which it picks from the whole data set. Here
each result records how the true and false counts change as the threshold passes its score, so frames can be merged.
DontCare regions play no part: the benchmark applies them only to 2D boxes.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from numba import njit

from pointsight.evaluation.rules import Rules
from pointsight.evaluation.tally import Sample, Scores, Tally
from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.io.kitti_labels import KittiObjects
from pointsight.ops.overlap import box_iou

CLASSES = ("car", "pedestrian", "cyclist")
NEIGHBOURS = ("van", "person_sitting", None)  # neither wanted nor wrong
LEAST_IOU = (0.7, 0.5, 0.5)
MEASURES, LEVELS = ("3d", "bev"), ("easy", "moderate", "hard")
MIN_HEIGHT, MAX_OCCLUSION, MAX_TRUNCATION = np.array([[40, 25, 25], [0, 1, 2], [0.15, 0.3, 0.5]])[:, :, None]
STEPS = 40
WIDTH = 1 + len(MEASURES) * len(LEVELS) * 3  # the score, then "is a threshold", "more true", "more false" for each case


def as_kitti(boxes: Boxes, camera: Camera, rules: Rules) -> KittiObjects:
    """Results as the benchmark takes them. One outside the image is given no height, so it is never wrong."""
    table = KittiObjects.from_boxes(boxes, camera)
    names = np.array([rules.rename(name) for name in boxes.name.tolist()], np.str_)
    shown = table.rect[:, 2] > table.rect[:, 0]
    return replace(table, name=names, rect=table.rect * shown[:, None])


def tally_kitti(tally: Tally, truth: KittiObjects, result: KittiObjects) -> None:
    true_rows, given_rows = _upright(truth), _upright(result)
    overlaps = np.array([box_iou(true_rows, given_rows, bev) for bev in (False, True)])
    clear = truth.rect[:, 3] - truth.rect[:, 1] > MIN_HEIGHT
    clear &= (truth.occlusion <= MAX_OCCLUSION) & (truth.truncation <= MAX_TRUNCATION)
    small = np.abs(result.rect[:, 3] - result.rect[:, 1]) < MIN_HEIGHT
    score = np.array(result.score, np.float64)
    order = np.argsort(-score, kind="stable")
    for name, neighbour, least in zip(CLASSES, NEIGHBOURS, LEAST_IOU, strict=True):
        same, claims = truth.name == name, result.name == name
        wanted = clear & same
        if same.any():
            tally.add(("kitti objects", name), wanted.sum(1))
        if claims.any():
            close = overlaps * ((overlaps > least) & (same | (truth.name == (neighbour or name)))[:, None])
            tally.append(("kitti", name), _outcomes(close, wanted, claims, small, score, order)[claims])


def kitti_curves(sample: Sample) -> dict[str, Floats]:
    """Precision at 41 recalls, by keys such as "kitti/car/3d/moderate"."""
    curves = {}
    for (name,) in sample.under("kitti objects"):
        objects = sample.total(("kitti objects", name))
        rows, weights = sample.rows(("kitti", name), WIDTH)
        for case, (measure, level) in enumerate(product(MEASURES, range(len(LEVELS)))):
            if not objects[level]:
                continue
            found, true, false = (rows[:, 1 + 3 * case + column] * weights for column in range(3))
            thresholds = _thresholds(np.repeat(rows[:, 0], found.astype(np.int64)), objects[level])
            last = np.searchsorted(-rows[:, 0], -thresholds, "right") - 1
            true, false = np.cumsum(true)[last], np.cumsum(false)[last]
            precision = np.zeros(STEPS + 1)
            precision[: len(last)] = true / np.maximum(true + false, 1)
            curves[f"kitti/{name}/{measure}/{LEVELS[level]}"] = np.maximum.accumulate(precision[::-1])[::-1]
    return curves


def kitti_ap(sample: Sample) -> Scores:
    return {
        f"{key}/{points}": 100 * float(precision[part].mean())
        for key, precision in kitti_curves(sample).items()
        for points, part in (("r40", slice(1, None)), ("r11", slice(None, None, 4)))
    }


def _upright(objects: KittiObjects) -> Floats:
    """(N, 7) with x right, y forward and z up."""
    (x, down, forward), (height, width, length) = objects.location.T, objects.size.T
    return np.array([x, forward, height / 2 - down, length, width, height, -objects.rotation_y]).T


@njit(cache=True, nogil=True)
def _outcomes(close: Floats, wanted: Mask, claims: Mask, small: Mask, score: Floats, order: Ints) -> Floats:
    """(results, WIDTH). `close` (measures, truth, results) is 0 unless the pair may match."""
    outcomes, free = np.zeros((len(score), WIDTH)), np.empty(len(score), np.bool_)
    for case in range(len(MEASURES) * len(LEVELS)):
        overlap, level = close[case // len(LEVELS)], case % len(LEVELS)
        # Thresholds come from a match by score, in which a box too small to count can take an object, of any class.
        for j in range(len(score)):
            outcomes[j, 0], free[j] = score[j], claims[j] or small[level, j]
        for i in range(len(overlap)):
            best = -1
            for j in range(len(score)):
                if free[j] and overlap[i, j] > 0 and (best < 0 or score[j] > score[best]):
                    best = j
            if best >= 0:
                free[best], outcomes[best, 1 + 3 * case] = False, wanted[level, i] and not small[level, best]
        # Counts come from a match by overlap, among the results down to each score in turn.
        true_before = false_before = 0
        for newest in order:
            if small[level, newest] or not claims[newest]:
                continue
            true = false = 0
            for j in range(len(score)):
                above = score[j] > score[newest] or (score[j] == score[newest] and j <= newest)
                free[j] = above and claims[j] and not small[level, j]
                false += free[j]
            for i in range(len(overlap)):
                best, most = -1, 0.0
                for j in range(len(score)):
                    if free[j] and overlap[i, j] > most:
                        best, most = j, overlap[i, j]
                if best >= 0:
                    free[best], true, false = False, true + wanted[level, i], false - 1
            outcomes[newest, 2 + 3 * case], outcomes[newest, 3 + 3 * case] = true - true_before, false - false_before
            true_before, false_before = true, false
    return outcomes


@njit(cache=True, nogil=True)
def _thresholds(scores: Floats, objects: float) -> Floats:
    """Of the true results' falling scores, those that come nearest to each step of recall."""
    chosen, count, recall = np.empty(STEPS + 1), 0, 0.0
    for i in range(len(scores)):
        if count <= STEPS and (i == len(scores) - 1 or (i + 2) / objects - recall >= recall - (i + 1) / objects):
            chosen[count], count, recall = scores[i], count + 1, recall + 1 / STEPS
    return chosen[:count]
