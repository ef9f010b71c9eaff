"""Everything that needs more than one frame: odometry, flow and tracks."""

from pointsight.perception.motion.stage import Motion, Movement
from pointsight.perception.motion.things import OBSTACLE

__all__ = ["OBSTACLE", "Motion", "Movement"]
