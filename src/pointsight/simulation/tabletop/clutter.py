"""Crowded tables without physics, quick enough to make a new one for every training sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.pose import make_pose, transform, yaw_rotation
from pointsight.simulation.depth_noise import TABLE_NOISE, DepthNoise, add_noise
from pointsight.simulation.meshes import box, join_triangles, post
from pointsight.simulation.render import render

TABLE, SURROUNDINGS = 0, -1  # in place of an object's number
CELL, CELLS, FAR = 0.008, 112, 100.0  # a height map is the picture that a camera FAR metres away takes
_MAP = pinhole(CELLS, CELLS, FAR / CELL)
_FROM_ABOVE = make_pose(np.diag([1, -1, -1]), (0, 0, FAR))
_SQUARE_TURNS = Rotation.create_group("O").as_matrix()

Shape = tuple[Floats, Ints]  # vertices and faces


class View(NamedTuple):
    """In the table's frame."""

    xyz: Floats
    number: Ints  # each point's object from 1, or TABLE, or SURROUNDINGS
    eye: Floats


def crowd(rng: np.random.Generator, shapes: Sequence[Shape]) -> list[Shape]:
    """Each shape is put against the earlier ones, or on top of them."""
    heights = np.zeros((CELLS, CELLS))
    placed: list[Shape] = []
    stacking, tumbling, gap = rng.uniform(0, 0.7), rng.choice((0, 0.1, 0.5)), rng.choice((0, 0, 2, 8))
    heading, aligned = rng.uniform(0, 2 * np.pi), rng.random() < 0.25
    for vertices, faces in shapes:
        turn = _SQUARE_TURNS[rng.integers(24)] if rng.random() < 0.5 else np.eye(3)
        stacked = bool(placed) and rng.random() < stacking
        if rng.random() < tumbling * (2 if stacked else 0.5):
            turn = Rotation.from_rotvec(rng.normal(0, 0.35, 3)).as_matrix() @ turn
        yaw = heading + rng.normal(0, 0.05) if aligned else rng.uniform(0, 2 * np.pi)
        vertices = vertices @ (yaw_rotation(yaw) @ turn).T
        low, high = vertices.min(0), vertices.max(0)
        vertices = vertices - (*(low + high)[:2] / 2, low[2])
        top, under = _height_map(vertices, faces), -_height_map(vertices * (1, 1, -1), faces)
        if np.isnan(top + under).all():  # it lies between the map's cells
            top[CELLS // 2, CELLS // 2], under[CELLS // 2, CELLS // 2] = high[2] - low[2], 0
        rows, columns = np.nonzero(np.isfinite(top + under))
        taken = np.argwhere(heights > 0) - CELLS // 2
        start = rng.choice(taken) if stacked else np.zeros(2)
        bearing = heading + rng.integers(4) * np.pi / 2 if aligned else rng.uniform(0, 2 * np.pi)
        slides = np.rint(start + np.arange(1 if stacked else 40)[:, None] * (np.sin(-bearing), np.cos(bearing)))
        cells = [
            (part + slides[:, axis, None].astype(int)).clip(0, CELLS - 1) for axis, part in enumerate((rows, columns))
        ]
        lifts = (heights[cells[0], cells[1]] - under[rows, columns]).max(1)
        slide = min(int(np.argmax(lifts < 0.004)) + rng.integers(gap + 1) * bool(placed), len(lifts) - 1)
        lift, at = max(lifts[slide], 0), (cells[0][slide], cells[1][slide])
        if not placed or lift + top[rows, columns].max() < 0.45:
            heights[at] = np.maximum(heights[at], top[rows, columns] + lift)
            placed.append((vertices + np.array([slides[slide, 1] * CELL, -slides[slide, 0] * CELL, lift]), faces))
    return placed


def look_at(rng: np.random.Generator, objects: Sequence[Shape]) -> View:
    """What some depth camera sees of objects on a table, from somewhere, with walls or a bin about them at times."""
    every = np.concatenate([vertices for vertices, _ in objects])
    low, high = every.min(0), every.max(0)
    middle, radius = (low + high) / 2, np.linalg.norm(high - low) / 2
    yaw, pitch = rng.uniform(0, 2 * np.pi), np.radians(rng.triangular(15, 45, 95))
    distance, focal = max(rng.triangular(0.35, 0.65, 1.4), radius + 0.2), rng.choice((220, 300, 420, 525, 620))
    pose = optical_pose((0, 0, 0), yaw, pitch, rng.normal(0, 0.05))
    pose[:3, 3] = middle + rng.normal(0, 0.02, 3) - distance * pose[:3, 2]
    side = int(np.clip(2 * focal * (0.85 * radius + 0.05) / distance, 64, 0.75 * focal))
    camera = pinhole(side, side, focal)

    around = _surroundings(rng, low, high, yaw)
    vertices, faces = zip(*around, *objects, strict=True)
    numbers = np.array([TABLE, *[SURROUNDINGS] * (len(around) - 1), *range(1, len(objects) + 1)])
    depth, face = render(*join_triangles(vertices, faces), camera, pose)
    number = numbers.repeat([*map(len, faces)])[face]
    xyz = unproject(add_noise(depth, camera, _noise(rng, focal), rng, number), camera).xyz
    seen = np.isfinite(xyz[:, 2])
    return View(transform(pose, xyz.compress(seen, 0)), number.ravel()[seen], pose[:3, 3])


def _height_map(vertices: Floats, faces: Ints) -> Floats:
    return FAR - render(vertices, faces, _MAP, _FROM_ABOVE)[0].astype(np.float64)


def _surroundings(rng: np.random.Generator, low: Floats, high: Floats, yaw: float) -> list[Shape]:
    """The table, and then whatever is too large or too high to be an object on it."""
    (x, y, _), (length, width, _) = (low + high) / 2, high - low + rng.uniform(0.02, 0.2)
    reach = np.hypot(length, width) / 2
    meshes, behind = [box(x, y, -0.03, length * rng.uniform(1, 4), width * rng.uniform(1, 4), 0.03)], []
    if rng.random() < 0.12:  # a bin
        rim = rng.uniform(0.05, 0.2)
        length, width = max(length, 0.3), max(width, 0.3)
        for side in (-0.5, 0.5):
            meshes += [box(x + side * length, y, 0, 0.01, width, rim), box(x, y + side * width, 0, length, 0.01, rim)]
    if rng.random() < 0.2:  # a wall
        behind.append(box(reach * rng.uniform(0.9, 1.2) + 0.05, 0, -0.1, 0.1, 2, rng.uniform(0.5, 1)))
    if rng.random() < 0.12:  # a robot's base, a chair's back or a person
        behind.append(post(reach + 0.2, rng.normal(0, 0.1), 0.9, rng.uniform(0.08, 0.2), sides=16))
    if rng.random() < 0.08:  # a hand, from above
        (ahead, left), bottom = rng.normal(0, 0.08, 2), high[2] + rng.uniform(0.1, 0.2)
        behind.append(box(ahead, left, bottom, rng.uniform(0.03, 0.15), rng.uniform(0.03, 0.15), 0.5))
    turn = yaw_rotation(yaw + rng.normal(0, 0.5))
    placed = [(mesh.vertices @ turn.T + (x, y, 0), mesh.faces) for mesh in behind]
    return [(mesh.vertices, mesh.faces) for mesh in meshes] + placed


def _noise(rng: np.random.Generator, focal: float) -> DepthNoise:
    if rng.random() < 0.25:
        return TABLE_NOISE
    noise = DepthNoise.random(rng)
    noise = noise._replace(min_range=0.1, holes=noise.holes / 3, flying=noise.flying / 2)
    if rng.random() < 0.25:  # stereo on a plain surface, which ripples
        return noise._replace(grain=rng.uniform(6, 25) * focal / 600, axial=rng.uniform(0.001, 0.004), jitter=1.0)
    return noise._replace(axial=noise.axial * 0.6)
