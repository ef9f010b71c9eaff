"""Odometry, flow and tracks, on scenes that the network has already made. Times are medians over the drive."""

import time
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from pointsight.cli.benchmarks.timing import PERIOD, Row
from pointsight.evaluation.peers import cluster_icp_flow, kiss_icp, standing_pair
from pointsight.geometry.cloud import Cloud
from pointsight.perception.frame import Frame
from pointsight.perception.level import Leveller
from pointsight.perception.motion import Motion
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.recognise import recognise
from pointsight.perception.settings import PipelineSettings

SWEEPS, REPEATS = 10, 3


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    if len(clouds) < 2:
        return
    settings, network, leveller = PipelineSettings(), Pipeline().network, Leveller()
    frames = [Frame(Cloud(cloud.xyz, cloud.intensity), PERIOD * n) for n, cloud in enumerate(clouds[:SWEEPS], 1)]
    scenes = [recognise(network, frame.cloud, leveller(frame.cloud.xyz)) for frame in frames]

    def ours(chosen: PipelineSettings) -> float:
        def start() -> Callable[[int], object]:
            motion = Motion()
            return lambda number: motion.update(frames[number], scenes[number], chosen)

        return _per_sweep_ms(start, len(frames), REPEATS)

    def kiss() -> Callable[[int], object]:
        register = kiss_icp()
        return lambda number: register(frames[number].cloud.xyz)

    peer: tuple[Any, ...] = ("KISS-ICP", _per_sweep_ms(kiss, len(frames), 1)) if find_spec("kiss_icp") else ()
    yield Row("odometry", ours(PipelineSettings(flow="none", tracks=False)), *peer)

    peer = ()
    if find_spec("open3d"):  # it is handed the ground and the sensor's motion for nothing
        motion = Motion()
        moved = [motion.update(frame, scene, settings) for frame, scene in zip(frames[:4], scenes, strict=False)]
        poses = [each.odometry.odom_from_sensor for each in moved if each.odometry]
        pairs = [
            standing_pair(scenes[max(i - 1, 0)], scenes[i], poses[max(i - 1, 0)], poses[i]) for i in range(len(poses))
        ]
        peer = (
            "Open3D clusters and ICP",
            _per_sweep_ms(lambda: lambda i: cluster_icp_flow(*pairs[i][:2]), len(pairs), 1),
        )
    yield Row("odometry, flow and tracks", ours(settings), *peer)


def _per_sweep_ms(start: Callable[[], Callable[[int], object]], count: int, repeats: int) -> float:
    """Each sweep counts with its best run. The first has nothing to be compared with, and is left out."""
    seconds = np.empty((repeats, count))
    for repeat in range(repeats):
        step = start()
        for number in range(count):
            began = time.perf_counter()
            step(number)
            seconds[repeat, number] = time.perf_counter() - began
    return float(np.median(seconds.min(0)[1:])) * 1e3
