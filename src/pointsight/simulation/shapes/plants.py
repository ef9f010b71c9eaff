"""Trees, bushes and hedges: lumpy shells that let some rays through and scatter the rest."""

from random import Random

import numpy as np

from pointsight.simulation.meshes import Mesh, Surface, blob, join, loft, tube
from pointsight.simulation.shapes.structures import SPAN


def tree(rng: Random) -> Mesh:
    fork, radius, girth = rng.uniform(1.2, 3.2), rng.uniform(1.2, 4), rng.uniform(0.06, 0.32)
    top = np.array([rng.gauss(0, 0.15), rng.gauss(0, 0.15), fork])
    bark, leaves = Surface(rng.uniform(0.25, 0.4), depth=0.01), _leaves(rng, (0.2, 0.7), (0.12, 0.35))
    parts = [tube(np.array([(0, 0, -0.5), top, top * 1.8]), [1.2 * girth, 0.85 * girth, 0.4 * girth], bark)]
    for _ in range(rng.randint(3, 5)):
        size = radius * rng.uniform(0.45, 0.8)
        centre = top + np.array([rng.gauss(0, 0.4 * radius), rng.gauss(0, 0.4 * radius), size * rng.uniform(0.35, 1.7)])
        parts += [blob(rng, centre, (size, size, size), leaves, 0.3), tube([top, centre], 0.35 * girth, bark, 3)]
    return join(parts)


def thicket(rng: Random) -> Mesh:
    """Shrubs and young trees that have grown together, with leaves from the ground up."""
    height, leaves = rng.uniform(2, 6), _leaves(rng, (0.03, 0.4), (0.08, 0.3))
    parts = [tube([(x, 0, -0.3), (x + rng.gauss(0, 0.5), rng.gauss(0, 0.4), 2)], 0.05, sides=3) for x in (-0.7, 0.6)]
    for _ in range(rng.randint(3, 5)):
        radius = rng.uniform(0.8, 1.6)
        centre = (rng.uniform(-1.8, 1.8), rng.uniform(-0.5, 0.5), rng.uniform(0.12, 0.6) * height)
        parts.append(blob(rng, centre, (1.2 * radius, radius, 0.4 * height), leaves, 0.3))
    return join(parts)


def conifer(rng: Random) -> Mesh:
    height, skirt = rng.uniform(3, 13), rng.uniform(0.1, 1.8)
    radii = np.array([1, 0.65, 0.75, 0.35, 0.4, 0.03]) * height * rng.uniform(0.15, 0.28)
    path = [(rng.gauss(0, 0.1), rng.gauss(0, 0.1), z) for z in np.linspace(skirt, height, 6)]
    trunk = tube([(0, 0, -0.5), (0, 0, 0.7 * height)], [0.02 * height, 0.04])
    return join([trunk, tube(path, radii, _leaves(rng, (0.05, 0.4), (0.08, 0.25)), 7)])


def bush(rng: Random) -> Mesh:
    """From knee high to the size of a person or of a car."""
    radius = rng.choice([0.3, 0.45, 0.6, 0.9, 1.2, 1.6]) * rng.uniform(0.8, 1.2)
    height, leaves = (
        radius * rng.uniform(0.8, 2.2) + rng.uniform(0, 0.7),
        _leaves(rng, (0, 0.3), (0.03, 0.08 + radius / 9)),
    )
    parts = []
    for index in range(rng.randint(1, 3)):
        tall = height * rng.uniform(0.6, 1)
        centre = (rng.gauss(0, 0.6 * radius) * (index > 0), rng.gauss(0, 0.3 * radius) * (index > 0), 0.42 * tall)
        parts.append(blob(rng, centre, (radius, radius * rng.uniform(0.7, 1), 0.58 * tall), leaves, 0.25, 7))
    return join(parts)


def hedge(rng: Random) -> Mesh:
    height, half, wild = rng.uniform(0.6, 2.6), rng.uniform(0.3, 0.7), rng.choice([0.03, 0.06, 0.12, 0.22])
    section = [(-0.8, -0.2), (-1, 0.45), (-0.8, 0.97), (0.8, 0.97), (1, 0.45), (0.8, -0.2)]
    rings = [
        [(x, y * half + rng.gauss(0, wild), z * height + rng.gauss(0, wild)) for y, z in section]
        for x in np.linspace(-0.52 * SPAN, 0.52 * SPAN, 6)
    ]
    leaves = _leaves(rng, (0, 0.15), (0.03, 0.07 + wild / 2))
    return loft(np.array(rings), leaves, leaves)


def weeds(rng: Random) -> Mesh:
    """A flower bed, or a patch of undergrowth."""
    radii = (rng.uniform(0.8, 2.5), rng.uniform(0.5, 1.2), rng.uniform(0.3, 0.7))
    return blob(rng, (0, 0, 0.05), radii, _leaves(rng, (0.05, 0.4), (0.08, 0.25)), 0.35, 7)


def _leaves(rng: Random, porosity: tuple[float, float], depth: tuple[float, float]) -> Surface:
    return Surface(rng.uniform(0.25, 0.4), porosity=rng.uniform(*porosity), depth=rng.uniform(*depth))
