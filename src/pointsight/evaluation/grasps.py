"""Judging grasps against a real cloud whose objects are labelled, where no trial can be run."""

import numpy as np

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.boxes import Boxes
from pointsight.perception.tabletop.gripper import APPROACH, Gripper

STRAY = 3  # points that are put down to noise, or to a label's edge


def sound_grasps(grasps: Boxes, xyz: Floats, instance: Ints, hand: Gripper) -> Mask:
    """Which enclose exactly one object, and hit no point with the fingers or the palm at any time of the approach."""
    sound = np.zeros(len(grasps), bool)
    for row in range(len(grasps)):
        local, opening = (xyz - grasps.centre[row]) @ grasps.rotation[row], grasps.size[row, 1]
        parts = hand.boxes(opening)
        between = _inside(local, parts[0, 0] * (0, 0, 1), np.array([hand.finger_width, opening, hand.finger_length]))
        way = np.array([0, 0, APPROACH])
        hits = np.any([_inside(local, centre - way / 2, size + way) for centre, size in parts], 0)
        sound[row] = hits.sum() <= STRAY and np.count_nonzero(np.bincount(instance[between])[1:] > STRAY) == 1
    return sound


def _inside(xyz: Floats, centre: Floats, size: Floats) -> Mask:
    return np.asarray((np.abs(xyz - centre) < size / 2).all(1))
