"""A tiny made-up drive and room, which reach every kernel of the pipeline."""

from collections.abc import Iterator

import numpy as np

from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import pinhole, unproject
from pointsight.perception.frame import Frame

# x y z length width height, and speed along x in m/s: the road, two walls, two cars and a pedestrian.
BLOCKS = np.array(
    [
        (0, 0, -1.7, 24, 14, 0, 0),
        (0, 7, -0.2, 24, 0, 3, 0),
        (12, 0, -0.2, 0, 14, 3, 0),
        (7, -3, -0.85, 4.2, 1.8, 1.3, 0),
        (-7, 3, -0.85, 4.2, 1.8, 1.3, 12),
        (5, 4, -0.85, 0.4, 0.5, 1.7, 1),
    ]
)
POINTS = (4000, 1000, 600, 800, 800, 150)
SPEED = 4.0  # m/s, of the sensor


def made_up_drive() -> Iterator[Frame]:
    rng, blocks = np.random.default_rng(0), np.repeat(BLOCKS, POINTS, 0)
    within = rng.uniform(-0.5, 0.5, (len(blocks), 3))
    within /= 2 * np.abs(within).max(1, keepdims=True)  # on a face
    time = rng.uniform(0, 0.1, len(blocks)).astype(np.float32)
    for number in range(1, 4):
        xyz = (blocks[:, :3] + within * blocks[:, 3:6]).astype(np.float32)
        xyz[:, 0] += (blocks[:, 6] - SPEED) * (0.1 * number + time)
        yield Frame(Cloud(xyz, time=time), stamp=number * 10**8)


def made_up_room() -> Iterator[Frame]:
    """Depth frames of a floor and a corner, with a pillar that crosses in front of them."""
    camera = pinhole(96, 72, 80.0)
    x, y, _ = unproject(np.ones((72, 96), np.float32), camera).xyz.T.reshape(3, 72, 96)
    room = 1 / np.maximum.reduce([y / 0.8, (1 + x) / 3.5, (1 - x) / 3.5])
    for number in range(1, 4):
        across = 1.5 * x - 0.1 * number + 0.3
        pillar = np.where(np.abs(across) < 0.2, 1.5 + 3 * across**2, np.inf)
        yield Frame(unproject(np.minimum(room, pillar), camera), stamp=number * 10**8)
