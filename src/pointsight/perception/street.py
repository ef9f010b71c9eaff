"""What happens to a lidar sweep under the `street` preset."""

from collections.abc import Iterator

import numpy as np

from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import Pose, invert
from pointsight.models.voting import VotingNetwork
from pointsight.ops.device import backend
from pointsight.perception.frame import Frame, Result
from pointsight.perception.level import Leveller
from pointsight.perception.motion import Motion
from pointsight.perception.motion.recent import SPARSE, RecentScans, own_part
from pointsight.perception.obstacles import obstacles
from pointsight.perception.pace import Moment
from pointsight.perception.points import UsablePoints
from pointsight.perception.recognise import recognise
from pointsight.perception.settings import PipelineSettings
from pointsight.perception.stages import Stages, Stopwatch
from pointsight.perception.warm_up import made_up_drive


class StreetStages(Stages):
    NETWORK = VotingNetwork

    def __init__(self, settings: PipelineSettings, network: VotingNetwork, device: str) -> None:
        self.network, self.label_names = network, network.settings.labels
        self._leveller, self._motion, self._recent = Leveller(), Motion(device), RecentScans()
        self._last = Moment()  # of the last frame to begin, whose motion may not be known yet
        self.resident = None
        if backend(network.labels.weight) == "triton" and settings.engine == "native" and network.settings.boxes:
            from pointsight.perception.resident.recogniser import Recogniser

            self.resident = Recogniser(network)

    def __call__(self, frame: Frame, settings: PipelineSettings, clock: Stopwatch) -> Result:
        if frame.cloud.time is not None:
            clock.turn.wait_for_last(to_end=False)  # for its velocity
        seconds = self._last.seconds_to(frame)
        if seconds is None:
            clock.turn.wait_for_last()
            self.reset()

        cloud = self._motion.deskew(frame)
        usable = UsablePoints(cloud, frame.body, settings.min_range, settings.max_range)
        self._last = Moment.of(frame)
        if len(usable.cloud) <= SPARSE:
            clock.turn.wait_for_last()  # for its points
        seen = self._recent.extend(usable.cloud, seconds)

        def level() -> Pose:
            pose = self._leveller(seen.xyz, frame.up)
            clock.lap("level")
            return pose

        on_gpu = self.resident and self.resident(seen, level, settings.precision)
        level_from_sensor = on_gpu.level_from_sensor if on_gpu else level()
        if on_gpu and not (settings.obstacles or settings.odometry or settings.tracks or settings.flow != "none"):
            clock.lap("network")  # no stage on the host needs the points, so only the answers come back
            boxes = self._motion.number(frame, on_gpu.boxes(), settings.min_score)
            labels = usable.labels_as_given(self.label_names, *on_gpu.of_points(), boxes.instance)
            clock.lap("labels")
            return Result(cloud, boxes.transformed(invert(level_from_sensor)), labels, timings=clock.laps)
        if on_gpu:
            scene = on_gpu.scene()
        else:
            clock.share(settings)
            scene = recognise(self.network, seen, level_from_sensor, settings.engine, settings.precision)
        clock.lap("network")

        marks = None
        if settings.obstacles:
            marks = seen.xyz.take(obstacles(scene.xyz, scene.height, settings.robot_height), 0)
            clock.lap("obstacles")

        scene = own_part(scene, usable.cloud)
        clock.turn.wait_for_last()
        moved = self._motion.update(frame, scene, settings, clock.turn.wind_down).transformed(invert(level_from_sensor))
        self._recent.remember(usable.cloud, moved.flow, moved.odometry)
        clock.lap("motion")

        labels = usable.labels(scene, scene.chances, moved.instance)
        flow = moved.flow and Flow(usable.spread(moved.flow.velocity, np.nan), usable.spread(moved.flow.dynamic, False))
        clock.lap("labels")
        return Result(cloud, moved.boxes, labels, marks, flow, moved.tracks, moved.odometry, clock.laps)

    def made_up_frames(self) -> Iterator[Frame]:
        return made_up_drive()

    def reset(self) -> None:
        self._last = Moment()
        self._leveller.reset()
        self._motion.reset()
