"""What differs between a lidar and a depth camera: the points to trust, the ground, and the scale of motion."""

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import BODY_FROM_OPTICAL
from pointsight.geometry.motion import Tracks
from pointsight.geometry.pose import Pose, make_pose, rotate
from pointsight.ops.ground import heights
from pointsight.ops.overlap import points_in_boxes
from pointsight.ops.voxels import voxelise
from pointsight.perception.floor import RoomLeveller
from pointsight.perception.frame import Frame, Scene
from pointsight.perception.level import Leveller
from pointsight.perception.motion import Motion
from pointsight.perception.motion.room import RoomMotion
from pointsight.perception.points import UsablePoints, solid_points
from pointsight.perception.settings import PipelineSettings


class Lidar:
    VOXEL = 0.2  # metres, for the odometry that tracks need

    def __init__(self) -> None:
        self.leveller: Leveller | RoomLeveller = Leveller()
        self.motion = Motion()

    def reset(self) -> None:
        self.leveller.reset()
        self.motion.reset()

    def usable(self, cloud: Cloud, body: Boxes | None, settings: PipelineSettings) -> UsablePoints:
        return UsablePoints(cloud, body, settings.min_range, settings.max_range)

    def level(self, xyz: Floats, up: Floats | None, camera: Camera) -> Pose:
        """`level_from_sensor`. Without TF, the top of the image is roughly up, however the lidar is mounted."""
        if up is not None:
            return self.leveller(xyz, up)
        forward_from_sensor = make_pose(BODY_FROM_OPTICAL @ camera.optical_from_sensor[:3, :3])
        return self.leveller(rotate(forward_from_sensor, xyz)) @ forward_from_sensor

    def heights(self, level_xyz: Floats) -> Floats:
        return heights(level_xyz)

    def follow(
        self, frame: Frame, level_from_sensor: Pose, cloud: Cloud, height: Floats, boxes: Boxes, min_score: float
    ) -> tuple[Boxes, Tracks]:
        """All in the level frame. Odometry trusts what is in a box as little as it does a car."""
        voxels = voxelise(cloud.xyz, self.VOXEL)
        boxed = (points_in_boxes(voxels.centroids, boxes.rows, self.VOXEL) >= 0).astype(np.float32)[:, None]
        cells = voxels.of_point, voxels.centroids, voxels.mean(height), boxed
        scene = Scene(level_from_sensor, cloud.xyz, height, *cells, ("car",), boxes, cloud.time)
        return self.motion.follow(frame, scene, min_score)


class DepthCamera(Lidar):
    VOXEL = 0.06

    def __init__(self) -> None:
        self.leveller, self.motion = RoomLeveller(), RoomMotion()

    @staticmethod
    def beside(camera: Camera) -> bool:
        """Whether the cloud is in an optical frame, as no lidar's is: the camera then looks along its z."""
        return bool(camera.optical_from_sensor[2, 2] > 0.9)

    def usable(self, cloud: Cloud, body: Boxes | None, settings: PipelineSettings) -> UsablePoints:
        return solid_points(cloud, body, settings.min_range, settings.max_range)

    def level(self, xyz: Floats, up: Floats | None, camera: Camera) -> Pose:
        return self.leveller(xyz, up)

    def heights(self, level_xyz: Floats) -> Floats:
        return level_xyz[:, 2].copy()
