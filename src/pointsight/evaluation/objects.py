"""One frame's true and given boxes, with their overlaps and with which of them count."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pointsight.evaluation.rules import IGNORE, Rules
from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.inside import box_of_points
from pointsight.geometry.scan import Scan
from pointsight.ops.overlap import box_iou


@dataclass(frozen=True)
class Objects:
    name: NDArray[np.str_]  # (N,) as the rules rename it
    rows: Floats  # (N, 7)
    score: Floats
    instance: Ints
    distance: Floats  # (N,) from the sensor, seen from above
    counted: Mask  # (N,) truth: must be found. Result: lies where everything is labelled, so is wrong unless matched


@dataclass(frozen=True)
class BoxPairs:
    truth: Objects
    result: Objects
    iou_3d: Floats  # (truth, result); 0 where the classes differ, unless the truth's is ignored
    iou_bev: Floats


def pair_boxes(scan: Scan, boxes: Boxes, rects: Floats | None, rules: Rules, ignore_vans: bool) -> BoxPairs:
    """`rects` (N, 4) are the results' bounds in the image of the scan's unlabelled regions."""
    assert scan.boxes is not None
    truth, result = _objects(scan.boxes, scan, rules), _objects(boxes, scan, rules)
    ignored = (truth.name == IGNORE) | (ignore_vans & (scan.boxes.name == "van"))
    truth.counted[ignored] = False
    if rules.min_points:
        for row in np.flatnonzero(truth.counted):  # one by one, since boxes that overlap share their points
            inside = box_of_points(scan.boxes[row : row + 1], scan.cloud.xyz) == 0
            truth.counted[row] = inside.sum() >= rules.min_points
    if rects is not None and scan.unlabelled_regions is not None and len(scan.unlabelled_regions):
        result.counted[_mostly_within(rects, scan.unlabelled_regions)] = False
    alike = (truth.name[:, None] == result.name) | ignored[:, None]
    return BoxPairs(truth, result, *(alike * box_iou(truth.rows, result.rows, bev) for bev in (False, True)))


def _objects(boxes: Boxes, scan: Scan, rules: Rules) -> Objects:
    name = np.array([rules.rename(name) for name in boxes.name.tolist()], np.str_)
    distance = np.hypot(boxes.centre[:, 0], boxes.centre[:, 1])
    counted = ~(distance > rules.max_range)
    if scan.camera is not None:
        counted &= scan.camera.sees(boxes.centre)
    return Objects(name, boxes.rows, boxes.score, boxes.instance, distance, counted)


def _mostly_within(rects: Floats, regions: Floats) -> Mask:
    sides = np.minimum(rects[:, None, 2:], regions[:, 2:]) - np.maximum(rects[:, None, :2], regions[:, :2])
    return 2 * np.maximum(sides, 0).prod(2).max(1) > (rects[:, 2:] - rects[:, :2]).prod(1)
