"""A tiny made-up depth frame that reaches every kernel of the `tabletop` stages."""

import numpy as np

from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.pose import rotate

BLOCKS = [((-0.06, -0.08, 0), (0.04, -0.04, 0.1)), ((-0.02, 0.03, 0), (0.03, 0.08, 0.05)), ((-1, -1, -1), (1, 1, 0))]


def made_up_table() -> Cloud:
    """Two blocks on a table, each given by its least and greatest corner."""
    camera, pose = pinhole(160, 120, 200), optical_pose((-0.4, 0.01, 0.45), 0.01, 0.8)
    rays = rotate(pose, unproject(np.ones((120, 160), np.float32), camera).xyz)
    crossings = (np.array(BLOCKS)[:, :, None] - pose[:3, 3]) / rays
    enters, leaves = crossings.min(1).max(2), crossings.max(1).min(2)
    return unproject(np.where(enters < leaves, enters, np.inf).min(0).reshape(120, 160).astype(np.float32), camera)
