"""Levelling, ground and obstacles. Patchwork++ needs a level sweep and the sensor's height, and is given both."""

import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec

import numpy as np

from pointsight.cli.benchmarks.timing import Row, best_ms
from pointsight.geometry.arrays import Floats
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import transform
from pointsight.ops.ground import heights
from pointsight.perception.level import Leveller
from pointsight.perception.obstacles import obstacles

ROBOT_HEIGHT = 2.0  # m


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    xyz, leveller = clouds[0].xyz, Leveller()
    pose = leveller(xyz)
    level = transform(pose, xyz)
    height = heights(level)

    ms = best_ms(lambda: heights(transform(leveller(xyz), xyz)))
    peer = ("Patchwork++", _patchwork_ms(level, pose[2, 3])) if find_spec("pypatchworkpp") else (None, None)
    yield Row("level and ground", ms, *peer)
    yield Row("obstacles", best_ms(lambda: obstacles(level, height, ROBOT_HEIGHT)))


def _patchwork_ms(level_xyz: Floats, sensor_height: float) -> float:
    import pypatchworkpp

    parameters = pypatchworkpp.Parameters()
    parameters.sensor_height, parameters.enable_RNR = sensor_height, False  # that filter needs intensity
    stdout = os.dup(1)
    try:
        os.dup2(2, 1)  # its constructor prints a greeting, which would spoil the JSON on stdout
        estimator = pypatchworkpp.patchworkpp(parameters)
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
    points = np.asfortranarray(level_xyz - (0, 0, sensor_height), np.float32)
    return best_ms(lambda: estimator.estimateGround(points))
