"""What happens to a depth frame under the `indoor` preset."""

from collections.abc import Iterator

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import invert, transform
from pointsight.models.indoor import IndoorNetwork
from pointsight.perception.floor import RoomLeveller
from pointsight.perception.frame import Frame, Result, Scene
from pointsight.perception.indoor.fusion import LabelMap
from pointsight.perception.indoor.recognise import recognise_room
from pointsight.perception.motion.room import RoomMotion
from pointsight.perception.motion.stage import Movement
from pointsight.perception.obstacles import room_obstacles
from pointsight.perception.pace import Moment
from pointsight.perception.points import solid_points
from pointsight.perception.settings import PipelineSettings
from pointsight.perception.stages import Stages, Stopwatch
from pointsight.perception.warm_up import made_up_room


class IndoorStages(Stages):
    NETWORK = IndoorNetwork

    def __init__(self, settings: PipelineSettings, network: IndoorNetwork, device: str) -> None:
        self.network, self.label_names = network, network.settings.labels
        self._leveller, self._motion, self._map = RoomLeveller(), RoomMotion(device), LabelMap(len(self.label_names))
        self._last = Moment()  # of the last frame to begin, whose motion may not be known yet

    def __call__(self, frame: Frame, settings: PipelineSettings, clock: Stopwatch) -> Result:
        seconds = self._last.seconds_to(frame)
        if seconds is None:
            clock.turn.wait_for_last()
            self.reset()

        usable = solid_points(frame.cloud, frame.body, settings.min_range, settings.max_range)
        level_from_sensor = self._leveller(usable.cloud.xyz, frame.up)
        self._last, floor_seen, floor_known = Moment.of(frame), self._leveller.floor_seen, self._leveller.floor_known
        clock.lap("level")

        clock.share(settings)
        scene = recognise_room(
            self.network, usable.cloud, level_from_sensor, floor_seen, settings.engine, settings.precision
        )
        clock.lap("network")

        marks = None
        if settings.obstacles:
            rows = room_obstacles(scene.xyz, settings.robot_height, floor_known)
            marks = usable.cloud.xyz.take(rows, 0)
            clock.lap("obstacles")

        clock.turn.wait_for_last()
        moved = self._motion.update(frame, scene, settings, clock.turn.wind_down).transformed(invert(level_from_sensor))
        clock.lap("motion")

        labels = usable.labels(scene, self._fused(frame, scene, moved, seconds, settings.label_memory), moved.instance)
        flow = moved.flow and Flow(usable.spread(moved.flow.velocity, np.nan), usable.spread(moved.flow.dynamic, False))
        clock.lap("labels")
        return Result(frame.cloud, moved.boxes, labels, marks, flow, moved.tracks, moved.odometry, clock.laps)

    def made_up_frames(self) -> Iterator[Frame]:
        return made_up_room()

    def reset(self) -> None:
        self._last = Moment()
        self._leveller.reset()
        self._motion.reset()
        self._map.reset()

    def _fused(self, frame: Frame, scene: Scene, moved: Movement, seconds: float | None, memory: float) -> Floats:
        """The voxels' chances, with those of earlier frames if it is known where the camera is."""
        odom_from_sensor = moved.odometry.odom_from_sensor if moved.odometry else frame.odom_from_sensor
        lost = frame.odom_from_sensor is None and not (moved.odometry and moved.odometry.twist.any())
        if lost or not memory:  # odometry that starts again has no velocity, and does not know how far it came
            self._map.reset()
        if odom_from_sensor is None or not memory:
            return scene.chances
        moving = np.zeros(len(scene.centroids), bool)
        if moved.flow is not None:
            moving[scene.voxel[moved.flow.dynamic]] = True
        xyz = transform(odom_from_sensor @ invert(scene.level_from_sensor), scene.centroids.astype(np.float64))
        return self._map.fuse(xyz, scene.chances, moving, seconds or 0.0, memory)
