"""PointNet++'s operators, on batches of clouds (B, N, 3).

The searches are exact, and return indices on their input's device. Triton's do not check that coordinates are finite,
which would wait for the GPU. `group` and `interpolate` carry gradients.
"""

from pointsight.ops.points.gather import group, interpolate
from pointsight.ops.points.neighbours import ball_query, nearest
from pointsight.ops.points.sampling import farthest_points

__all__ = ["ball_query", "farthest_points", "group", "interpolate", "nearest"]
