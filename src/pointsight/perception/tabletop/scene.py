"""What is on a table, as the grasp planner is told it."""

from dataclasses import dataclass

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.pose import Pose


@dataclass(frozen=True)
class TableScene:
    """In the table's frame: z is up, and 0 on the support. The origin is on the support, near the objects."""

    table_from_sensor: Pose
    xyz: Floats  # (N, 3) float32, every usable point
    instance: Ints  # (N,) uint32, each point's object from 1, or 0 on the support and the background
