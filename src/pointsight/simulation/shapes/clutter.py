"""Things of no class, many of which look like one: street furniture, goods and indoor furniture."""

from random import Random

import numpy as np

from pointsight.geometry.labels import STREET_LABELS
from pointsight.simulation.meshes import METAL, REFLECTOR, Mesh, Surface, blob, box, join, loft, post, tube


def street_furniture(rng: Random) -> Mesh:
    surface, between = Surface(rng.uniform(0.08, 0.55)), rng.uniform
    match rng.choice(
        ["bin", "bin", "basket", "bollard", "cabinet", "bench", "cone", "pillar", "board", "rock", "meter"]
    ):
        case "bin":
            width, height = rng.choice([0.5, 0.6, 0.6, 1.2]), between(0.9, 1.25)
            return join(
                [_tapered(0.7, width, height, 0.8, surface), box(0, 0, height, 0.75, width + 0.04, 0.06, surface)]
            )
        case "basket":
            return post(0, 0, between(0.6, 1.1), between(0.18, 0.35), surface, 8)
        case "bollard":
            return _as_pole(post(0, 0, between(0.5, 1.2), between(0.05, 0.15), surface))
        case "cabinet":
            return box(0, 0, 0, between(0.4, 1.6), between(0.3, 0.6), between(0.8, 1.9), surface)
        case "bench":
            length = between(1.3, 2.2)
            return join([_table(length, 0.5, 0.45, surface), box(0, 0.25, 0.55, length, 0.05, 0.33, surface)])
        case "cone":
            return tube([(0, 0, 0), (0, 0, between(0.45, 1))], [0.17, 0.03], REFLECTOR)
        case "pillar":
            return post(0, 0, between(1.3, 2.6), between(0.14, 0.55), surface, rng.choice([4, 8]))
        case "board":
            width, low = between(0.5, 2.2), between(0.1, 1)
            legs = [post(side * width / 2, 0, low, 0.03, METAL, 4) for side in (-1, 1)]
            board = join([*legs, box(0, 0, low, width, 0.08, between(0.6, 1.3), surface)])
            return _as_pole(board) if width < 1.5 else board
        case "meter":
            low = between(0.6, 1.2)
            return join(
                [post(0, 0, low, 0.05, METAL), box(0, 0, low, between(0.25, 0.5), 0.3, between(0.3, 0.6), surface)]
            )
    size = between(0.2, 0.7)
    return blob(rng, (0, 0, 0.4 * size), (1.2 * size, size, 0.8 * size), surface, 0.25)


def _as_pole(mesh: Mesh) -> Mesh:
    """SemanticKITTI counts posts and small signs among its poles, however short they are."""
    mesh.surfaces[:, -1] = STREET_LABELS.index("pole")
    return mesh


def goods(rng: Random) -> Mesh:
    """Containers, skips, heaps and stacks: about the size of a vehicle."""
    surface, between = Surface(rng.uniform(0.12, 0.5)), rng.uniform
    match rng.choice(["container", "skip", "heap", "stack", "stack"]):
        case "container":
            return box(0, 0, 0, rng.choice([3, 6, 6]), 2.4, 2.6, surface)
        case "skip":
            return _tapered(between(1.5, 4.2), between(1.2, 1.9), between(1, 1.7), between(0.65, 1), surface)
        case "heap":
            return blob(rng, (0, 0, 0), (between(1.2, 2.8), between(1, 1.6), between(0.7, 1.7)), surface, 0.2, 8)
    return join(
        [box(1.25 * k, between(-0.1, 0.1), 0, 1.2, 1, between(0.4, 2), surface) for k in range(-1, rng.randint(0, 2))]
    )


def litter(rng: Random) -> Mesh:
    """Sacks, cartons and stones, below the knee."""
    surface, size = Surface(rng.uniform(0.05, 0.55)), rng.uniform(0.15, 0.5)
    if rng.random() < 0.5:
        return blob(rng, (0, 0, 0.45 * size), (0.7 * size, size / 2, size / 2), surface, 0.25)
    return box(0, 0, 0, size * rng.uniform(1, 2), size, size * rng.uniform(0.7, 1.2), surface)


def shelter(rng: Random) -> Mesh:
    """A bus stop: as long and as glassy as a van."""
    length, width, height = rng.uniform(2.5, 6), rng.uniform(1.2, 1.8), rng.uniform(2.1, 2.6)
    glass = Surface(rng.uniform(0.02, 0.3), porosity=rng.uniform(0, 0.85))
    parts = [post(x * length, y * width, height, 0.05, METAL, 4) for x in (-0.5, 0, 0.5) for y in (-0.5, 0.5)]
    parts += [box(0, width / 2, 0.2, length, 0.03, height - 0.3, glass), box(0, 0, height, length, width, 0.12)]
    return join([*parts, box(length / 2, 0, 0.2, 0.12, width, height - 0.3), _table(length / 2, 0.4, 0.45, METAL)])


def furniture(rng: Random) -> Mesh:
    surface, between = Surface(rng.uniform(0.08, 0.6)), rng.uniform
    match rng.choice(["desk", "desk", "chair", "chair", "shelf", "sofa", "counter", "carton"]):
        case "desk":
            length = between(1, 3.5)
            things = [
                box(
                    between(-0.4, 0.4) * length,
                    between(-0.2, 0.2),
                    0.75,
                    between(0.2, 0.6),
                    between(0.05, 0.4),
                    between(0.1, 0.5),
                )
                for _ in range(rng.randint(0, 4))
            ]
            return join([_table(length, between(0.7, 1.5), 0.75, surface), *things])
        case "chair":
            return join(
                [_table(0.48, 0.48, 0.46, surface), box(-0.23, 0, 0.5, 0.06, 0.45, between(0.35, 0.75), surface)]
            )
        case "shelf":
            full = surface._replace(porosity=between(0, 0.4), depth=between(0, 0.12))
            return box(0, 0, 0, between(0.8, 4), between(0.35, 0.8), between(1, 2.4), full)
        case "sofa":
            length = between(0.9, 2.6)
            arms = [box(side * length / 2, 0, 0.05, 0.2, 0.9, 0.58, surface) for side in (-1, 1)]
            return join(
                [*arms, box(0, 0, 0.05, length, 0.9, 0.4, surface), box(0, 0.35, 0.4, length, 0.25, 0.5, surface)]
            )
        case "counter":
            return box(0, 0, 0, between(1, 4.5), between(0.6, 1.8), between(0.8, 1.5), surface)
    return box(0, 0, 0, between(0.3, 0.9), between(0.3, 0.7), between(0.3, 1), surface)


def small_object(rng: Random) -> Mesh:
    """A cube, a can or a ball, 15 cm each way."""
    surface = Surface(rng.uniform(0.1, 0.6))
    ball = blob(rng, (0, 0, 0.075), (0.075, 0.075, 0.0765), surface, sides=8)
    return rng.choice([box(0, 0, 0, 0.15, 0.15, 0.15, surface), post(0, 0, 0.15, 0.075, surface, 8), ball])


def _table(length: float, width: float, height: float, surface: Surface) -> Mesh:
    legs = [post(x * length, y * width, height, 0.03, surface, 3) for x in (-0.45, 0.45) for y in (-0.45, 0.45)]
    return join([*legs, box(0, 0, height - 0.05, length, width, 0.05, surface)])


def _tapered(length: float, width: float, height: float, foot: float, surface: Surface) -> Mesh:
    rim = np.array([(-1, -1, 2), (1, -1, 2), (1, 1, 2), (-1, 1, 2)]) * (length / 2, width / 2, height / 2)
    return loft(np.array([rim * (foot, foot, 0), rim]), surface, surface)
