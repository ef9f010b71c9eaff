"""Made-up household objects, each a union of convex parts."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import CORNERS
from pointsight.geometry.pose import yaw_rotation
from pointsight.simulation.meshes import join_triangles
from pointsight.simulation.tabletop.convex import sphere
from pointsight.simulation.tabletop.items import Item, volume

Parts = list[Floats]


def procedural_items(count: int, seed: int = 0) -> list[Item]:
    """Most fit a hand that opens 8 cm. A longer list starts with the same items."""
    return [_item(SHAPES[index % len(SHAPES)], np.random.default_rng([seed, index])) for index in range(count)]


def _item(shape: Callable[[Generator], Parts], rng: Generator) -> Item:
    parts = shape(rng)
    vertices, faces = join_triangles(parts, [ConvexHull(part).simplices for part in parts])
    middle = (vertices.min(0) + vertices.max(0)) / 2
    centred = tuple(part - middle for part in parts)
    density = np.clip(_size(rng, 150, 2500), *np.array([0.005, 0.9]) / volume(centred))  # 5 to 900 g
    return Item(shape.__name__.lstrip("_"), vertices - middle, faces, centred, float(density))


def _size(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _lathe(rings: ArrayLike, sides: int = 20) -> Floats:
    """Circles about z, from rows of radius and height."""
    circle = yaw_rotation(np.arange(sides) * 2 * np.pi / sides)[:, 0]
    return np.concatenate([circle * radius + (0, 0, z) for radius, z in np.asarray(rings)])


def _lying(part: Floats) -> Floats:
    return part[:, ::-1]


def _carton(rng: Generator) -> Parts:
    return [CORNERS * (rng.uniform(0.02, 0.072), rng.uniform(0.04, 0.17), rng.uniform(0.04, 0.21))]


def _block(rng: Generator) -> Parts:
    size = np.array([rng.uniform(0.015, 0.072), rng.uniform(0.02, 0.11), _size(rng, 0.01, 0.08)])
    bevel = rng.uniform(0.02, 0.4) * size.min()
    return [np.concatenate([CORNERS * (size - bevel * (1 - axis)) for axis in np.eye(3)])]


def _can(rng: Generator) -> Parts:
    radius = rng.uniform(0.015, 0.04)
    return [_lathe([(radius, 0), (radius * rng.choice([1, 1, 0.8]), _size(rng, 0.025, 0.2))], 24)]


def _bottle(rng: Generator) -> Parts:
    radius, height, neck = rng.uniform(0.015, 0.037), rng.uniform(0.03, 0.16), rng.uniform(0.25, 0.7)
    shoulder = height + rng.uniform(0.005, 0.05)
    body = _lathe([(radius, 0), (radius, height), (radius * neck, shoulder)]) * (1, rng.choice([1, 1.3, 1.7]), 1)
    return [body, _lathe([(radius * neck, height), (radius * neck, shoulder + rng.uniform(0.01, 0.04))], 12)]


def _fruit(rng: Generator) -> Parts:
    points = sphere(90) * rng.uniform(0.012, 0.036) * (rng.uniform(1, 1.5), 1, rng.uniform(0.8, 1.05))
    return [points * (1 + rng.uniform(0, 0.4) * points[:, :1] / points.max() * np.array([0, 1, 1]))]


def _vessel(rng: Generator) -> Parts:
    """A cup, a mug or a bowl."""
    top, wall = rng.uniform(0.025, 0.065), rng.uniform(0.003, 0.006)
    foot, height = top * rng.uniform(0.55, 1), rng.uniform(0.035, 0.11)
    rings = _lathe([(foot, 0), (foot - wall, 0), (top, height), (top - wall, height)], 12).reshape(4, 12, 3)
    staves = [rings[:, [side - 1, side]].reshape(-1, 3) for side in range(12)]
    handle = CORNERS * (0.03, 0.012, height / 2) + ((top + foot) / 2 + 0.012, 0, height / 2)
    return [_lathe([(foot, 0), (foot, wall)], 12), *staves, *([handle] if rng.random() < 0.3 else [])]


def _tool(rng: Generator) -> Parts:
    """A handle, a shaft, and perhaps a head or a blade."""
    radius, grip, reach = _size(rng, 0.005, 0.019), rng.uniform(0.06, 0.12), rng.uniform(0.02, 0.12)
    thin, flat = max(0.0025, radius * rng.uniform(0.2, 0.8)), (1, 1, rng.uniform(0.5, 1))
    handle = _lathe([(radius * 0.7, -grip), (radius, -grip * 0.8), (radius, -0.01), (thin, 0)], 12)
    head = CORNERS * (rng.uniform(0.015, 0.05), rng.uniform(0.015, 0.065), radius * rng.uniform(0.6, 2)) + (reach, 0, 0)
    shaft = _lathe([(thin, -0.01), (thin, reach)], 8)
    return [_lying(handle) * flat, _lying(shaft) * flat, *([head] if rng.random() < 0.6 else [])]


def _bent(rng: Generator) -> Parts:
    """A tube along an arc, thinner at its ends."""
    radius, length, turn = _size(rng, 0.006, 0.024), rng.uniform(0.07, 0.2), rng.uniform(0.1, 1.8)
    rings = [
        (_lathe([(radius * (1 - 2 * at**2), 0)], 10)[:, [2, 0, 1]] + (0, length / turn, 0)) @ yaw_rotation(at * turn)
        for at in np.linspace(-0.5, 0.5, 5)
    ]
    return [np.concatenate(pair) for pair in pairwise(rings)]


def _turned(rng: Generator) -> Parts:
    """A stack of discs and cones, as a knob, a peg or a chess piece is."""
    radius, heights = rng.uniform(0.012, 0.036), np.cumsum([0, *rng.uniform(0.01, 0.04, 3)])
    radii = radius * np.array([1, *rng.uniform(0.3, 1, 2)])
    return [
        _lathe([(each, low), (each * rng.choice([1, 1, 0.5]), high)], 14)
        for each, (low, high) in zip(radii, pairwise(heights), strict=True)
    ]


def _lump(rng: Generator) -> Parts:
    """A few blocks and stones, stuck together."""
    scale = rng.uniform(0.025, 0.06)
    shapes = [CORNERS if rng.random() < 0.6 else sphere(14) * 0.6 for _ in range(rng.integers(1, 4))]
    return [(shape * rng.uniform(0.5, 1.3, 3) + rng.uniform(-0.3, 0.3, 3) * (2, 1, 1)) * scale for shape in shapes]


SHAPES = (_carton, _block, _can, _bottle, _fruit, _vessel, _tool, _bent, _turned, _lump, _carton, _can, _tool)
