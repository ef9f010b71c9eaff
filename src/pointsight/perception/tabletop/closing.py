"""What lies between a hand's fingers."""

from enum import IntEnum

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.grasping import Chunks, within
from pointsight.perception.tabletop.gripper import Gripper
from pointsight.perception.tabletop.surroundings import Surroundings

PATCH = 0.004  # m; the points this near to the outermost are a contact


class Closing(IntEnum):
    """The columns that describe a closing region. Left is toward −y."""

    POINTS = 0
    PURITY = 1  # the share that is on the main object
    LEFT_GAP = 2  # m from the open pad to its contact
    RIGHT_GAP = 3
    LEFT_FACING = 4  # the mean cosine between the contact's normals and the way to its pad
    RIGHT_FACING = 5
    BITE = 6  # m from the fingertips back to the nearest point to the palm


def closing_regions(around: Surroundings, pose: Floats, opening: Floats, hand: Gripper) -> tuple[Ints, Floats]:
    """Each hand's main object, and its row of `Closing`."""
    main, table = np.zeros(len(pose), np.int32), np.zeros((len(pose), len(Closing)), np.float32)
    region = hand.finger_width / 2, hand.tip - hand.finger_length, hand.tip
    _describe(around.cloud, around.normals, around.instance, pose, opening, *region, main, table)
    return main, table


@njit(cache=True, nogil=True)
def _describe(
    cloud: Chunks,
    normals: Floats,
    instance: Ints,
    poses: Floats,
    opening: Floats,
    half_width: float,
    palm: float,
    tips: float,
    main: Ints,
    table: Floats,
) -> None:
    for g in range(len(poses)):
        pose, half = poses[g], opening[g] / 2
        rows, places = within(cloud, pose, half_width, half, palm, tips)
        left, right, nearest, lead = half, -half, tips, 0
        for i in range(len(rows)):  # with Boyer and Moore's vote for the majority
            left, right, nearest = min(left, places[i, 1]), max(right, places[i, 1]), min(nearest, places[i, 2])
            main[g] = main[g] if lead else instance[rows[i]]
            lead += 1 if instance[rows[i]] == main[g] else -1
        own, on_left, on_right, left_facing, right_facing = 0, 1e-6, 1e-6, 0.0, 0.0
        for i in range(len(rows)):
            normal = normals[rows[i]]
            facing = normal[0] * pose[0, 1] + normal[1] * pose[1, 1] + normal[2] * pose[2, 1]
            own += instance[rows[i]] == main[g]
            if places[i, 1] < left + PATCH:
                on_left, left_facing = on_left + 1, left_facing - facing
            if places[i, 1] > right - PATCH:
                on_right, right_facing = on_right + 1, right_facing + facing
        row = table[g]
        row[0], row[1], row[2], row[3] = len(rows), own / max(len(rows), 1), half + left, half - right
        row[4], row[5], row[6] = left_facing / on_left, right_facing / on_right, tips - nearest
