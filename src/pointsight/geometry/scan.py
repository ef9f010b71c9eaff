"""One sweep of a data set or of the simulator, with whatever is known to be true of it."""

from dataclasses import dataclass

from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import Labels
from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import Pose


@dataclass(frozen=True)
class Scan:
    """Everything is in the sensor's frame. None means "not labelled", which is not the same as empty."""

    name: str
    stamp: int  # nanoseconds
    cloud: Cloud
    boxes: Boxes | None = None
    labels: Labels | None = None
    flow: Flow | None = None
    world_from_sensor: Pose | None = None
    camera: Camera | None = None  # where there is one, only what it sees has boxes
    unlabelled_regions: Floats | None = None  # (N, 4) left, top, right, bottom in its image: KITTI's DontCare
