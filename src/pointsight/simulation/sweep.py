"""A laid-out place with a lidar moving through it."""

from dataclasses import replace

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import STREET_LABELS, Labels
from pointsight.geometry.motion import DYNAMIC_SPEED, Flow
from pointsight.geometry.pose import Pose, invert, make_pose, rotate, transform
from pointsight.geometry.scan import Scan
from pointsight.simulation.casting import cast, echo
from pointsight.simulation.catalogue import KINDS, pick
from pointsight.simulation.lidars import PERIOD, Lidar, Window, firing_time, within
from pointsight.simulation.meshes import Mesh
from pointsight.simulation.plan import Plan, Thing
from pointsight.simulation.staging import Stage, Stance, stage, stances

SMALL_OBJECT = 1_000_000  # the first instance id of small objects
VIEW = 82.0  # metres within which things are drawn


class World:
    def __init__(self, plan: Plan, lidar: Lidar, vehicle_from_sensor: Pose, seed: int) -> None:
        self.plan, self.lidar, self.vehicle_from_sensor, self.seed = plan, lidar, vehicle_from_sensor, seed
        self.ground = plan.terrain.mesh()
        kinds = [thing.shape.kind for thing in plan.things]
        boxed = np.array([KINDS[kind].margin is not None for kind in kinds], bool)
        small = np.array([kind == "small_object" for kind in kinds], bool)
        self.instances = (boxed * boxed.cumsum() + small * (SMALL_OBJECT - 1 + small.cumsum())).astype(np.uint32)
        self.radii = np.array(
            [6.0 if thing.shape.kind == "tree" else sum(thing.shape.size[:2]) / 2 + 1 for thing in plan.things]
        )
        self.vehicle = Thing(pick(plan.rng, "car"), 0, plan.lane, 0, plan.speed, (1, 1, 1), 1, 0)
        self.start = stances(plan.terrain, [self.vehicle], 0).position[0]
        rng, beams = np.random.default_rng(seed), len(lidar.elevations)
        self.offsets = rng.normal(0, lidar.offsets * rng.uniform(0.6, 1.3), beams).astype(np.float32)
        self.gains = (rng.uniform(0.85, 1.25) * rng.normal(1, rng.uniform(0.02, 0.15), beams)).astype(np.float32)
        self.dark, self.losses = rng.uniform(0, 0.07), rng.uniform(0, 0.03)

    def pose(self, time: float) -> Pose:
        stance = stances(self.plan.terrain, [self.vehicle], time)
        return make_pose(stance.rotation[0], stance.position[0]) @ self.vehicle_from_sensor

    def sweep(self, name: str, stamp: int, time: float, window: Window | None, skew: bool) -> Scan:
        rng = np.random.default_rng([self.seed, stamp])
        pose = self.pose(time)
        staged = self._stage(time, pose, window)
        local, beam = self.lidar.rays(rng, window)
        origins, directions, mesh, times = pose[:3, 3], rotate(pose, local), staged.mesh, None
        if skew:
            times, end = firing_time(local), self.pose(time + PERIOD)
            share = times[:, None] / PERIOD
            origins = origins + share * (end[:3, 3] - origins)
            directions = directions + share * (rotate(end, local) - directions)
            mesh = _as_swept(staged, pose, end)

        hits = cast(mesh, origins, directions, rng)
        distance, brightness = echo(mesh, hits, self.lidar.reach, self.lidar.noise, rng)
        kept = np.flatnonzero((distance > 0.3) & (rng.random(len(distance), np.float32) > self.losses))
        ray, face = hits.ray[kept], hits.face[kept]
        xyz = local.take(ray, 0) * (distance[kept] + self.offsets[beam[ray]])[:, None]
        intensity = np.clip(brightness[kept] * self.gains[beam[ray]] * (1 + 3 * self.dark) - self.dark, 0, 1)

        instance, sensor_from_world = staged.instance[face], invert(pose)
        label = mesh.surfaces[:, -1].astype(np.uint16)[face]
        return Scan(
            name,
            stamp,
            Cloud(xyz, intensity.astype(np.float32), None if times is None else times[ray]),
            staged.boxes[np.isin(staged.boxes.instance, instance[instance > 0])].transformed(sensor_from_world),
            Labels(STREET_LABELS, label, np.ones(len(ray), np.float32), instance),
            _flow(staged, face, hits.weights.take(kept, 0), instance, sensor_from_world),
            make_pose(translation=-self.start) @ pose,
        )

    def _stage(self, time: float, pose: Pose, window: Window | None) -> Stage:
        """Only what the rays can meet, since building the search tree is a third of the work."""
        stance = stances(self.plan.terrain, self.plan.things, time)
        positions = stance.position
        x, y, _ = transform(invert(pose), positions).T
        distance = np.hypot(x, y)
        start, end = self.plan.terrain.extent[:2]
        seen = (distance < VIEW) & (positions[:, 0] > start) & (positions[:, 0] < end)
        if window is not None:
            slack = np.where(distance > self.radii, np.arcsin(self.radii / np.maximum(distance, self.radii)), np.pi)
            seen &= within(np.arctan2(y, x), window, slack + 0.05)
        things = [self.plan.things[index] for index in np.flatnonzero(seen)]
        stance = Stance(*(values[seen] for values in stance))
        return stage(things, self.instances[seen], stance, time, self._ground_near(pose, window))

    def _ground_near(self, pose: Pose, window: Window | None) -> Mesh:
        if not self.plan.terrain.islands:  # indoors, where faces are few and long
            return self.ground
        x, y, _ = transform(invert(pose), self.ground.vertices).T
        distance = np.hypot(x, y) + 0.01
        near = distance < VIEW + 10
        if window is not None:
            near &= within(np.arctan2(y, x), window, 0.05 + 10 / distance)
        faces = np.flatnonzero(near[self.ground.faces[:, 0]])
        return Mesh(self.ground.vertices, self.ground.faces.take(faces, 0), self.ground.surfaces.take(faces, 0))


def _as_swept(staged: Stage, start: Pose, end: Pose) -> Mesh:
    """Move each vertex to where it is when the beam reaches it."""
    moving = np.flatnonzero(staged.velocity.any(1))
    vertices, velocity = staged.mesh.vertices.copy(), staged.velocity[moving]
    relative = rotate(invert(start), velocity - (end[:3, 3] - start[:3, 3]) / PERIOD)
    seen = transform(invert(start), vertices[moving])
    times = firing_time(seen)
    for _ in range(2):
        times = firing_time(seen + times[:, None] * relative)
    vertices[moving] += times[:, None] * velocity
    return replace(staged.mesh, vertices=vertices)


def _flow(staged: Stage, face: Ints, weights: Floats, instance: Ints, sensor_from_world: Pose) -> Flow:
    velocity: Floats = np.zeros((len(face), 3), np.float32)
    dynamic, movers = np.zeros(len(face), bool), np.flatnonzero(instance)
    first, second, third = staged.velocity[staged.mesh.faces[face[movers]].T]
    blend = first + weights[movers, :1] * (second - first) + weights[movers, 1:] * (third - first)
    velocity[movers] = rotate(sensor_from_world, blend)
    dynamic[movers] = np.linalg.norm(velocity[movers], axis=1) > DYNAMIC_SPEED
    return Flow(velocity, dynamic)
