"""What happens to a frame."""

import time

import numpy as np

from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import invert
from pointsight.models.voting import VotingNetwork
from pointsight.models.weights import load_weights
from pointsight.ops.memory import keep_freed_memory
from pointsight.ops.sparse.engines import pick_device
from pointsight.ops.threads import use_threads
from pointsight.perception.frame import Frame, Result
from pointsight.perception.level import Leveller
from pointsight.perception.motion import Motion
from pointsight.perception.motion.recent import RecentScans, own_part
from pointsight.perception.obstacles import obstacles
from pointsight.perception.points import UsablePoints
from pointsight.perception.recognise import recognise
from pointsight.perception.settings import PipelineSettings
from pointsight.perception.warm_up import made_up_drive


class Pipeline:
    """Answers one sensor's frames, in order. `settings` may be replaced between frames to change a threshold."""

    def __init__(self, settings: PipelineSettings | None = None, network: VotingNetwork | None = None) -> None:
        self.settings = settings = settings or PipelineSettings()
        self.device = str(pick_device(settings.device))
        self.network = (network or load_weights(settings.weights, VotingNetwork)).to(self.device)
        self.label_names = self.network.settings.labels
        self._leveller, self._motion, self._recent = Leveller(), Motion(self.device), RecentScans()
        keep_freed_memory()

    def __call__(self, frame: Frame) -> Result:
        settings, clock = self.settings, _Stopwatch()
        use_threads(settings.threads)
        seconds = self._motion.since_last(frame)
        if seconds is None:
            self.reset()

        cloud = self._motion.deskew(frame)
        usable = UsablePoints(cloud, frame.body, settings.min_range, settings.max_range)
        seen = self._recent.extend(usable.cloud, seconds)
        level_from_sensor = self._leveller(seen.xyz, frame.up)
        clock.lap("level")

        scene = recognise(self.network, seen, level_from_sensor, settings.engine)
        clock.lap("network")

        marks = None
        if settings.obstacles:
            marks = seen.xyz.take(obstacles(scene.xyz, scene.height, settings.robot_height), 0)
            clock.lap("obstacles")

        scene = own_part(scene, usable.cloud)
        moved = self._motion.update(frame, scene, settings).transformed(invert(level_from_sensor))
        self._recent.remember(usable.cloud, moved.flow, moved.odometry)
        clock.lap("motion")

        labels = usable.labels(scene, scene.chances, moved.instance)
        flow = moved.flow and Flow(usable.spread(moved.flow.velocity, np.nan), usable.spread(moved.flow.dynamic, False))
        clock.lap("labels")
        return Result(cloud, moved.boxes, labels, marks, flow, moved.tracks, moved.odometry, clock.laps)

    def reset(self) -> None:
        """Forget earlier frames. Ids carry on."""
        self._leveller.reset()
        self._motion.reset()

    def warm_up(self) -> None:
        """Compile or load every kernel, so that the first real frame is as quick as the rest."""
        spare = Pipeline(self.settings, self.network)
        for frame in made_up_drive():
            spare(frame)


class _Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}  # milliseconds
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        began, self._last = self._last, time.perf_counter()
        self.laps[stage] = (self._last - began) * 1e3
