"""What happens to a frame."""

import time
from dataclasses import replace

import numpy as np

from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import invert
from pointsight.models.voting import VotingNetwork
from pointsight.models.weights import load_weights
from pointsight.ops.memory import keep_freed_memory
from pointsight.ops.overlap import points_in_boxes
from pointsight.ops.sparse.engines import pick_device
from pointsight.ops.threads import use_threads
from pointsight.perception.frame import Frame, Result
from pointsight.perception.level import Leveller
from pointsight.perception.points import UsablePoints
from pointsight.perception.recognise import recognise
from pointsight.perception.settings import PipelineSettings


class Pipeline:
    """Answers one sensor's frames, in order. `settings` may be replaced between frames to change a threshold."""

    def __init__(self, settings: PipelineSettings | None = None, network: VotingNetwork | None = None) -> None:
        self.settings = settings = settings or PipelineSettings()
        self.device = str(pick_device(settings.device))
        self.network = (network or load_weights(settings.weights, VotingNetwork)).to(self.device)
        self.label_names = self.network.settings.labels
        self._leveller = Leveller()
        keep_freed_memory()

    def __call__(self, frame: Frame) -> Result:
        settings, clock = self.settings, _Stopwatch()
        use_threads(settings.threads)
        self.reset()

        usable = UsablePoints(frame.cloud, frame.body, settings.min_range, settings.max_range)
        level_from_sensor = self._leveller(usable.cloud.xyz, frame.up)
        clock.lap("level")

        scene = recognise(self.network, usable.cloud, level_from_sensor, settings.engine)
        clock.lap("network")

        boxes = scene.boxes[scene.boxes.score >= settings.min_score]
        boxes = replace(boxes, instance=np.arange(1, len(boxes) + 1, dtype=np.uint32))
        instance = (points_in_boxes(scene.xyz, boxes.rows, 0.1) + 1).astype(np.uint32)
        labels = usable.labels(scene, scene.chances, instance)
        clock.lap("labels")
        return Result(frame.cloud, boxes.transformed(invert(level_from_sensor)), labels, timings=clock.laps)

    def reset(self) -> None:
        """Forget earlier frames."""
        self._leveller.reset()

    def warm_up(self) -> None:
        """Compile or load every kernel, so that the first real frame is as quick as the rest."""
        xyz = np.random.default_rng(0).uniform(-5, 5, (4000, 3)).astype(np.float32)
        self(Frame(Cloud(xyz)))
        self.reset()


class _Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}  # milliseconds
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        began, self._last = self._last, time.perf_counter()
        self.laps[stage] = (self._last - began) * 1e3
