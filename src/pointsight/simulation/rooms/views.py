"""What a depth camera sees of a room, with the truth: unrelated views, or a walk."""

from collections.abc import Iterator
from dataclasses import replace
from math import atan2, hypot, pi, radians, sin, tan
from random import Random

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.labels import INDOOR_LABELS, NO_LABEL, Labels
from pointsight.geometry.motion import DYNAMIC_SPEED, Flow
from pointsight.geometry.pose import Pose, invert
from pointsight.io.datasets.dataset import DRIVE_GAP, EPOCH, FRAME_GAP, SECOND, DatasetScan
from pointsight.io.datasets.depth import FRAME
from pointsight.simulation.depth_noise import DepthNoise, add_noise
from pointsight.simulation.meshes import join_triangles
from pointsight.simulation.render import render
from pointsight.simulation.rooms.layouts import LANE, furnished_room
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.room import Room, Spot
from pointsight.simulation.shapes.people import walker

# A piece has a box if it shows this share of the image, and this share of its box's mean silhouette.
LEAST_OF_IMAGE, LEAST_OF_BOX = 0.0004, 0.08
IN_PAINTED = 0.2  # the share of views that are like NYU's: no holes, soft edges and even steps
BEND = 0.7  # m: the radius at the ends of the walker's loop
SEEDS = 100_000  # have stamps of their own; later ones use them again


def room_views(
    seed: int,
    library: Library,
    count: int = 6,
    *,
    width: int = 320,
    height: int = 240,
    noisy: bool = True,
    kind: str | None = None,
) -> Iterator[DatasetScan]:
    """One room, from unrelated places and with unrelated cameras."""
    rng = Random(f"views {seed}")
    room = furnished_room(rng, library, kind)
    stage = _Stage(room)
    for index in range(count):
        camera, draws = _camera(rng, width, height), np.random.default_rng([seed, index])
        noise = DepthNoise.random(draws)
        if rng.random() < IN_PAINTED:
            noise = DepthNoise(0.002, 0.0012, 5, even_step=rng.uniform(0.015, 0.04), jitter=0.7, flying=0.9)
        pose = _viewpoint(room, stage, camera)
        scan, _ = stage.scan(camera, pose, noise if noisy else None, draws)
        yield replace(scan, name=f"{seed:06}_{index:03}", stamp=_start(seed) + index * FRAME_GAP)


def room_walk(
    seed: int,
    library: Library,
    frames: int,
    *,
    width: int = 320,
    height: int = 240,
    rate: float = 10.0,
    noisy: bool = True,
    kind: str | None = None,
) -> Iterator[DatasetScan]:
    """A camera sways to and fro along a room while a person walks round it. `rate` is in frames a second."""
    rng, draws = Random(f"walk {seed}"), np.random.default_rng(seed)
    room, person = furnished_room(rng, library, kind, lane=True), walker(rng)
    swing = person.swing
    assert swing is not None
    room.add(person, Spot(), "objects", instance=len(room.boxed) + 1)
    stage, camera, noise = _Stage(room), _camera(rng, width, height), DepthNoise.random(draws)
    speed, hand, above = rng.uniform(0.9, 1.4), rng.choice((-1, 1)), rng.uniform(0.4, 1.5)
    pace, sway, pitch = rng.uniform(0.25, 0.5), rng.uniform(0.15, 0.4), 0.22 * above + rng.uniform(-0.1, 0.05)

    def body(seconds: float) -> Floats:
        spot = _round_the_loop(speed * seconds)
        return spot._replace(y=hand * spot.y, yaw=hand * spot.yaw).carry(
            person.vertices + swing * sin(4.5 * speed * seconds)
        )

    for index in range(frames):
        t, period = index / rate, 1 / rate
        place = (-1.0 + 0.5 * sin(2 * pace * t - 0.8), 0.08 * sin(0.9 * t), above + 0.01 * sin(5 * t))
        pose = optical_pose(place, sway * sin(0.9 * t - 0.5), pitch + 0.04 * sin(1.7 * t), 0.02 * sin(2.3 * t))
        stage.vertices[-len(person.vertices) :] = body(t)
        scan, face = stage.scan(camera, pose, noise if noisy else None, draws)
        of_face = np.zeros((len(stage.faces) + 1, 3), np.float32)
        of_face[-1 - len(person.faces) : -1] = (
            (body(t) - body(t - period))[person.faces].mean(1) @ pose[:3, :3] / period
        )
        of_face[-1] = np.nan
        flow = Flow(of_face[face], (np.linalg.norm(of_face, axis=1) > DYNAMIC_SPEED)[face]) if index else None
        yield replace(scan, name=f"{seed:06}_{index:03}", stamp=_start(seed) + round(t * SECOND), flow=flow)


class _Stage:
    """A room as one mesh. Each table has a row for each face, and a last one for no face."""

    def __init__(self, room: Room) -> None:
        vertices, faces, label, instance, dark = zip(*room.parts, strict=True)
        self.vertices, self.faces = join_triangles(vertices, faces)
        counts = [*map(len, faces), 1]
        self.label = np.array([*label, NO_LABEL], np.uint16).repeat(counts)
        self.instance = np.array([*instance, 0], np.uint32).repeat(counts)
        self._dark = np.array([*dark, False]).repeat(counts)
        rows = [(*piece.spot.by(up=piece.size[2] / 2)[:3], *piece.size, piece.spot.yaw) for _, piece in room.boxed]
        self._boxes = Boxes.upright(rows, [name for name, _ in room.boxed], instance=np.arange(len(rows)) + 1)

    def scan(
        self, camera: Camera, pose: Pose, noise: DepthNoise | None, draws: np.random.Generator
    ) -> tuple[DatasetScan, Ints]:
        """Also gives each pixel's face, or -1."""
        depth, face = render(self.vertices, self.faces, camera, pose)
        if noise:
            if not noise.even_step:  # in-painting fills those in
                depth[self._dark.take(face)] = np.nan
            depth = add_noise(depth, camera, noise, draws, face)
        millimetres = np.rint(np.fmax(depth, 0) * 1000).astype(np.uint16)
        depth = np.where(millimetres > 0, millimetres / np.float32(1000), np.float32(np.nan))
        face = np.where(millimetres > 0, face, -1).ravel()
        labels = Labels(INDOOR_LABELS, self.label.take(face), np.ones(len(face), np.float32), self.instance.take(face))
        boxes = self._shown(labels.instance, depth.ravel(), camera).transformed(invert(pose))
        cloud = unproject(depth, camera)
        return DatasetScan("", 0, cloud, boxes, labels, None, pose, camera, frame_id=FRAME, depth=millimetres), face

    def _shown(self, instance: Ints, depth: Floats, camera: Camera) -> Boxes:
        boxes, rows = self._boxes, np.flatnonzero(instance)
        footprint = depth[rows] ** 2 / (camera.projection[0, 0] * camera.projection[1, 1])  # m² for each pixel
        pixels, area = (np.bincount(instance[rows], each, len(boxes) + 1)[boxes.instance] for each in (None, footprint))
        silhouette = (boxes.size * np.roll(boxes.size, 1, axis=1)).sum(1) / 2
        return boxes[(pixels >= LEAST_OF_IMAGE * len(depth)) & (area >= LEAST_OF_BOX * silhouette)]


def _camera(rng: Random, width: int, height: int) -> Camera:
    focal = width / 2 / tan(radians(rng.triangular(52, 92, 58)) / 2)
    return pinhole(width, height, focal, focal, width * rng.gauss(0.5, 0.01), height * rng.gauss(0.5, 0.01))


def _viewpoint(room: Room, stage: _Stage, camera: Camera) -> Pose:
    """Roughly at some furniture, from a free place where nothing fills the view. People hold most cameras."""
    rng, glance = room.rng, pinhole(16, 12, camera.projection[0, 0] * 16 / camera.width)
    z = rng.triangular(1.0, 1.8, 1.35) if rng.random() < 0.75 else rng.uniform(0.2, 1.0)
    sight = rng.choice(room.sights or [Spot(z=1.0)])
    for attempt in range(200):
        x, y = rng.uniform(-1, 1) * (room.length / 2 - 0.15), rng.uniform(-1, 1) * (room.width / 2 - 0.15)
        away = hypot(sight.x - x, sight.y - y)
        pitch = np.clip(0.8 * atan2(z - sight.z, away) + rng.gauss(0.02, 0.1), -0.25, 0.9)
        yaw = atan2(sight.y - y, sight.x - x) + rng.gauss(0, 0.22)
        free = room.is_free((x - 0.15, x + 0.15, y - 0.15, y + 0.15, z - 0.5, z + 0.1))
        if attempt < 199 and not (free and rng.uniform(1.2, 2.6) - 0.02 * attempt < away < 5):
            continue
        pose = optical_pose((x, y, z), yaw, pitch, rng.gauss(0, 0.03))
        if (render(stage.vertices, stage.faces, glance, pose)[0] < 0.8).mean() < 0.15 + 0.003 * attempt:
            break
    return pose


def _round_the_loop(way: float) -> Spot:
    """The walker starts by crossing the far end of the lane, and then comes towards the camera."""
    straight = LANE[0] - 2 * BEND - 0.7
    laps, way = divmod(way - 0.75 * pi * BEND, straight + pi * BEND)
    start = Spot(yaw=pi * (laps + 1)).by(-straight / 2, -BEND)
    return start.by(min(way, straight), BEND, turn=max(way - straight, 0) / BEND).by(left=-BEND)


def _start(seed: int) -> int:
    return EPOCH + seed % SEEDS * DRIVE_GAP
