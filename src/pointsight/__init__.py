"""Lidar or depth in; 3D boxes, point labels, scene flow, tracks and grasps out."""

from pointsight.environment import set_defaults

set_defaults()
