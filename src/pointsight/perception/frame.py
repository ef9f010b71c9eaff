"""What goes into the pipeline, what its stages share, and what comes out."""

from dataclasses import dataclass, field

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import Labels
from pointsight.geometry.motion import Flow, Odometry, Tracks
from pointsight.geometry.pose import Pose
from pointsight.geometry.sightings import Sightings


@dataclass(frozen=True)
class Frame:
    """A cloud and what the robot knows about it, all in the sensor's frame. Only the cloud is needed."""

    cloud: Cloud
    stamp: int | None = None  # nanoseconds; without it, the frame stands alone
    frame_id: str = ""
    up: Floats | None = None  # (3,) unit vector; without it, found from the ground
    odom_from_sensor: Pose | None = None  # without it, found by registration
    body: Boxes | None = None  # the robot itself: points inside are ignored
    sightings: Sightings | None = None  # what the `frustum` stages lift
    target_from_sensor: Pose | None = None  # for the settings that are given in `target_frame`

    def __post_init__(self) -> None:
        if self.up is not None and not (np.shape(self.up) == (3,) and 0 < np.linalg.norm(self.up) < np.inf):
            raise PointsightError(f"`up` should be a direction of three numbers, or None, and is {self.up}")


@dataclass(frozen=True)
class Scene:
    """A frame's usable points, in the level frame: z up, with the origin on the ground below the sensor."""

    level_from_sensor: Pose
    xyz: Floats  # (N, 3) float32
    height: Floats  # (N,) float32, above the local ground
    voxel: Ints  # (N,) int32, each point's row in the arrays below
    centroids: Floats  # (V, 3) float32, the mean of each voxel's points
    voxel_height: Floats  # (V,) float32
    chances: Floats  # (V, classes) float32, each row summing to 1
    label_names: tuple[str, ...]
    boxes: Boxes  # upright, best first, and including some under `min_score`
    time: Floats | None = None  # (N,) float32, seconds after the stamp


@dataclass(frozen=True)
class Result:
    """The answer to a frame, in the sensor's frame. None means "not computed"."""

    cloud: Cloud  # every input point, in order, with motion within the sweep undone
    boxes: Boxes
    labels: Labels
    obstacles: Floats | None = None  # (M, 3) float32
    flow: Flow | None = None
    tracks: Tracks | None = None
    odometry: Odometry | None = None
    timings: dict[str, float] = field(default_factory=dict)  # milliseconds by stage
    grasps: Boxes | None = None  # best first; +z is the approach, y the closing axis, and `instance` the object
