"""A velocity for every point, from the movers or from FlowNet3D."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.motion import DYNAMIC_SPEED, Flow
from pointsight.geometry.pose import invert, transform
from pointsight.perception.frame import Scene
from pointsight.perception.motion.odometry import Step
from pointsight.perception.motion.rigid import Movers
from pointsight.perception.motion.segments import FLOOR, ROOF
from pointsight.perception.motion.sweep import BODY, REACH, Sweep


def rigid_flow(movers: Movers) -> Flow:
    scene, segment = movers.segments.sweep.scene, movers.of_voxel
    voxels = np.flatnonzero(segment >= 0)
    return _flow(scene, voxels, movers.velocity_at(segment[voxels], scene.centroids[voxels]))


class LearnedPointFlow:
    def __init__(self, device: str) -> None:
        self._device = device

    def __call__(self, step: Step) -> Flow:
        now, before = _off_ground(step.now), _off_ground(step.before)
        moved = self._network(transform(invert(step.before_from_now), step.before.xyz[before]), step.now.xyz[now])
        return _flow(step.now.scene, step.now.rows[now], moved / step.seconds)

    @cached_property
    def _network(self) -> Callable[[Floats, Floats], Floats]:
        from pointsight.perception.learned_flow import LearnedFlow

        return LearnedFlow(device=self._device)


def _off_ground(sweep: Sweep) -> Ints:
    return np.flatnonzero((sweep.height > BODY[0]) & (sweep.height < ROOF))


def _flow(scene: Scene, voxels: Ints, velocity: Floats) -> Flow:
    """Other voxels are still, and so is the ground within these. What is out of reach has no velocity."""
    far = np.flatnonzero(np.maximum(np.abs(scene.centroids[:, 0]), np.abs(scene.centroids[:, 1])) >= REACH)
    table = np.concatenate([velocity, np.full((len(far), 3), np.nan)]).astype(np.float32)
    row = np.full(len(scene.centroids), -1, np.int32)
    row[np.concatenate([voxels, far])] = np.arange(len(table))
    points = np.flatnonzero((row >= 0)[scene.voxel])
    row = row.take(scene.voxel.take(points))
    lifted = (scene.height.take(points) > FLOOR) | (row >= len(voxels))
    points, row = points[lifted], row[lifted]
    flow = Flow(np.zeros((len(scene.xyz), 3), np.float32), np.zeros(len(scene.xyz), np.bool_))
    flow.velocity[points], flow.dynamic[points] = (
        table.take(row, 0),
        (np.linalg.norm(table, axis=1) > DYNAMIC_SPEED)[row],
    )
    return flow
