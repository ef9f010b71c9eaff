"""Grippers as coloured lines, the same in RViz, pictures and reports."""

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes

# A hand of unit opening and finger length, with its tips at z = 0, as pairs of points: fingers, palm and wrist.
GRIPPER = np.column_stack([np.zeros(8), [-0.5, -0.5, 0.5, 0.5, -0.5, 0.5, 0, 0], [0, -1, 0, -1, -1, -1, -1, -2]])
MOST_GRIPPERS = 30  # more would hide the objects; the `grasps` topic has them all


def gripper_lines(grasps: Boxes, tip: float) -> Floats:
    """(N, 8, 3) pairs of points. The fingertips lie `tip` metres past each grasp's pose."""
    return (GRIPPER * grasps.size[:, None] + (0, 0, tip)) @ grasps.rotation.transpose(0, 2, 1) + grasps.centre[:, None]


def chance_colours(chances: Floats) -> Floats:
    """(N, 4) from red to green as the chance of success rises."""
    return hue_colours(chances / 3)


def hue_colours(hues: Floats) -> Floats:
    """(N, 4) the full colours of hues from 0 to 1."""
    return np.column_stack([np.clip(np.abs((6 * hues[:, None] + (0, 4, 2)) % 6 - 3) - 1, 0, 1), np.ones(len(hues))])
