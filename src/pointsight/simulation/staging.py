"""Things at one instant: a single mesh to cast rays at, and the truth about each of its faces."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import cos, sin
from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.pose import wrap_angle
from pointsight.simulation.catalogue import KINDS, bounds
from pointsight.simulation.meshes import Mesh, join
from pointsight.simulation.plan import Thing
from pointsight.simulation.terrain import Terrain

CADENCE = 5.8  # radians of a stride a second
_QUARTER_TURN = np.array([(0, 1, 0), (-1, 0, 0), (0, 0, 0)])  # v @ this is z × v


@dataclass(frozen=True)
class Stage:
    mesh: Mesh
    velocity: Floats  # (V, 3) of each vertex, m/s
    instance: Ints  # (F,) uint32 of each face
    boxes: Boxes


class Stance(NamedTuple):
    """Where things stand in the world, and how they move."""

    position: Floats  # (N, 3)
    rotation: Floats  # (N, 3, 3)
    velocity: Floats  # (N, 3)
    yaw_rate: Floats  # (N,) radians a second


def stances(terrain: Terrain, things: Sequence[Thing], time: float) -> Stance:
    table = [(*thing[1:5], thing.shape.size[0], KINDS[thing.shape.kind].leans) for thing in things]
    s, t, heading, speed, length, leans = np.array(table).reshape(-1, 6).T
    ds, dt = np.cos(heading), np.sin(heading)
    s, t = s + speed * time * ds, t + speed * time * dt
    half = np.maximum(0.35 * length, 0.05)  # to the axles
    ahead, aside = (
        np.array([0 * half, half, -half, 0 * half, 0 * half]),
        np.outer([0, 0, 0, 1, -1], np.minimum(half, 0.7)),
    )
    middle, front, rear, left, right = terrain.locate(s + ahead * ds - aside * dt, t + ahead * dt + aside * ds)
    forward, across = front - rear, left - right
    velocity = forward * (speed / (2 * half))[:, None]
    before, after = (middle - rear).T, (front - middle).T
    turn = wrap_angle(np.arctan2(after[1], after[0]) - np.arctan2(before[1], before[0]))
    middle[:, 2] = np.where(leans, (front + rear + left + right)[:, 2] / 4, middle[:, 2])
    forward[:, 2] *= leans
    across[:, 2] *= leans
    up = np.cross(forward, across)
    forward, up = (axis / np.linalg.norm(axis, axis=1, keepdims=True) for axis in (forward, up))
    return Stance(middle, np.stack([forward, np.cross(up, forward), up], axis=2), velocity, turn * speed / half)


def stage(
    things: Sequence[Thing],
    instances: Ints,
    stance: Stance,
    time: float = 0.0,
    ground: Mesh | None = None,
) -> Stage:
    """Pose each thing, with one instance id each. Vertices and faces keep their order, after the ground's."""
    positions, rotations, velocities, yaw_rates = stance
    linear = (
        (rotations * np.reshape([thing.scale for thing in things], (-1, 1, 3))).transpose(0, 2, 1).astype(np.float32)
    )
    parts, own_motion, boxed, hulls = [], [], [], []
    for index, thing in enumerate(things):
        mesh, phase = thing.shape.mesh, thing.phase + CADENCE * time
        vertices = mesh.vertices
        if mesh.swing is not None:
            vertices = vertices + sin(phase) * mesh.swing
            own_motion.append((index, CADENCE * cos(phase) * mesh.swing @ linear[index]))
        if KINDS[thing.shape.kind].margin:
            boxed.append(index)
            hulls.append(bounds(vertices))
        parts.append(Mesh(vertices @ linear[index], mesh.faces, mesh.surfaces))
        if yaw_rates[index]:
            own_motion.append((index, yaw_rates[index] * parts[-1].vertices @ _QUARTER_TURN))
    floor = [] if ground is None else [ground]
    mesh = join(floor + parts)

    def spread(values: Floats | Ints, on_ground: float, counts: list[int]) -> np.ndarray:
        return np.concatenate([np.full((len(floor), *values.shape[1:]), on_ground, values.dtype), values]).repeat(
            counts, 0
        )

    corners, faces = [len(part.vertices) for part in floor + parts], [len(part.faces) for part in floor + parts]
    mesh.vertices[:] += spread(positions.astype(np.float32), 0, corners)
    mesh.surfaces[:, 0] *= spread(np.array([thing.shade for thing in things]), 1, faces)
    velocity, starts = spread(velocities.astype(np.float32), 0, corners), np.cumsum([0, *corners])[len(floor) :]
    for index, motion in own_motion:
        velocity[starts[index] : starts[index + 1]] += motion
    rows = np.array(boxed, int)
    boxes = _boxes(
        [things[row] for row in boxed], np.reshape(hulls, (-1, 2, 3)), positions[rows], rotations[rows], instances[rows]
    )
    return Stage(mesh, velocity, spread(instances, 0, faces), boxes)


def _boxes(things: Sequence[Thing], hulls: Floats, positions: Floats, rotations: Floats, instances: Ints) -> Boxes:
    kinds = [KINDS[thing.shape.kind] for thing in things]
    low, high = hulls.transpose(1, 0, 2) * np.reshape([thing.scale for thing in things], (-1, 3))
    low[:, 2] = 0
    size = high - low + np.reshape(np.array([kind.margin for kind in kinds]), (-1, 3))
    centre = (low + high) / 2
    centre[:, 2] = size[:, 2] / 2
    centre = positions + np.einsum("nij,nj->ni", rotations, centre)
    return Boxes(
        centre, size, rotations, np.array([kind.label for kind in kinds], np.str_), np.ones(len(kinds)), instances
    )
