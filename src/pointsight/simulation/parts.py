"""Made-up objects whose parts are known, to try part segmentation on."""

from random import Random

import numpy as np

from pointsight.geometry.shapes import Shape, sample_surface
from pointsight.simulation.meshes import MATTE, Mesh, box, join, post, tube

POINTS = 2048
Parts = list[list[Mesh]]


def simulated_shape(seed: int) -> Shape:
    """The categories take turns. Parts are numbered in the order that each maker gives them."""
    category, make = list(MAKERS.items())[seed % len(MAKERS)]
    parts = make(Random(seed))
    mesh = join([piece for part in parts for piece in part])
    part_of_face = np.repeat(np.arange(len(parts)), [sum(len(piece.faces) for piece in part) for part in parts])
    xyz, face = sample_surface(mesh.vertices, mesh.faces, POINTS, np.random.default_rng(seed))
    return Shape(category, xyz, part_of_face[face])


def _table(rng: Random) -> Parts:
    """Top and legs."""
    length, width, height = rng.uniform(0.6, 2), rng.uniform(0.5, 1), rng.uniform(0.4, 0.9)
    return [[box(0, 0, height, length, width, rng.uniform(0.02, 0.1))], _legs(rng, length, width, height)]


def _chair(rng: Random) -> Parts:
    """Seat, legs, back and, on half of them, arms."""
    depth, width, height, thick = rng.uniform(0.4, 0.6), rng.uniform(0.4, 0.7), rng.uniform(0.3, 0.6), 0.05
    back = box(-depth / 2, 0, height + thick, rng.uniform(0.03, 0.1), width, rng.uniform(0.3, 0.7))
    rise = height + rng.uniform(0.18, 0.28)
    rests = ([(-depth / 2, y, rise), (depth / 3, y, rise), (depth / 2, y, height)] for y in (-width / 2, width / 2))
    arms = [tube(path, 0.025) for path in rests] if rng.random() < 0.5 else []
    return [[box(0, 0, height, depth, width, thick)], _legs(rng, depth, width, height), [back], arms]


def _lamp(rng: Random) -> Parts:
    """Base, stem and shade."""
    height, lean, radius = rng.uniform(0.3, 1.2), rng.uniform(0, 0.2), rng.uniform(0.1, 0.25)
    base = post(0, 0, rng.uniform(0.02, 0.06), rng.uniform(0.08, 0.2), MATTE, 12)
    stem = tube([(0, 0, 0), (0, 0, 0.6 * height), (lean, 0, height)], rng.uniform(0.015, 0.03))
    top = (lean, 0, height + rng.uniform(0.1, 0.3))
    return [[base], [stem], [tube([(lean, 0, height), top], [radius, radius * rng.uniform(0.3, 1)], MATTE, 12)]]


def _mug(rng: Random) -> Parts:
    """Body and handle."""
    radius, height, reach = rng.uniform(0.03, 0.05), rng.uniform(0.07, 0.14), rng.uniform(0.025, 0.04)
    angles = np.linspace(0, np.pi, 7)
    handle = np.column_stack([radius + reach * np.sin(angles), 0 * angles, height * (0.5 + 0.3 * np.cos(angles))])
    return [[post(0, 0, height, radius, MATTE, 16)], [tube(handle, rng.uniform(0.005, 0.009))]]


def _legs(rng: Random, length: float, width: float, height: float) -> list[Mesh]:
    """Four, or a pedestal."""
    inset, radius = rng.uniform(0.35, 0.47), rng.uniform(0.015, 0.04)
    if rng.random() < 0.25:
        return [post(0, 0, height, 2 * radius), post(0, 0, 0.03, inset * width, MATTE, 12)]
    return [post(x * length, y * width, height, radius) for x in (-inset, inset) for y in (-inset, inset)]


MAKERS = {"chair": _chair, "lamp": _lamp, "mug": _mug, "table": _table}
