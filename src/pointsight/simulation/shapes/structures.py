"""Buildings, fences and poles. They reach below z = 0, so that they meet sloping ground."""

from random import Random

import numpy as np

from pointsight.geometry.pose import yaw_rotation
from pointsight.simulation.meshes import METAL, REFLECTOR, Mesh, Surface, box, join, loft, panel, post, sheet, tube

SPAN = 4.0  # metres along x: the length of one piece of fence or hedge


def house(rng: Random) -> Mesh:
    length, width, eaves = rng.uniform(7, 14), rng.uniform(7, 11), rng.choice([3, 4, 5.8, 6.5])
    wall, over = Surface(rng.uniform(0.22, 0.5), depth=rng.uniform(0, 0.025)), rng.uniform(0.2, 0.8)
    gable = [(-width / 2 - over, eaves - 0.2), (width / 2 + over, eaves - 0.2), (0, eaves + rng.uniform(1, 4.5))]
    roof = loft(np.array([[(x, y, z) for y, z in gable] for x in (-length / 2, length / 2)]), Surface(0.25), wall)
    parts = [_walls(rng, length, width, eaves, wall), roof]
    for _ in range(rng.randint(0, 2)):  # a porch, steps or a balcony
        bottom, height = rng.choice([(-1, 3.6), (-1, 1.6), (2.5, 1.1), (2.3, 0.15)])
        y = rng.choice([-0.5, 0.5]) * width
        parts.append(box(rng.uniform(-0.3, 0.3) * length, y, bottom, rng.uniform(1.5, 4), 2.2, height, wall))
    return join(parts)


def block(rng: Random) -> Mesh:
    """Flats, shops or offices."""
    length, width, height = rng.uniform(10, 26), rng.uniform(9, 14), rng.uniform(6, 18)
    wall = Surface(rng.uniform(0.2, 0.5), depth=rng.uniform(0, 0.025))
    parts = [_walls(rng, length, width, height, wall)]
    if rng.random() < 0.35:  # pilasters or an arcade
        for x in np.arange(0.3 - length / 2, length / 2, rng.uniform(3, 6)):
            parts.append(box(x, 0, -1, 0.5, width + 0.7, 5, wall))
    if rng.random() < 0.3:
        parts.append(box(0, 0, rng.uniform(2.6, 3.5), length * rng.uniform(0.3, 1), width + 2, 0.25, wall))
    return join(parts)


def garage(rng: Random) -> Mesh:
    length, width, height = rng.uniform(2.8, 6.5), rng.uniform(3, 6), rng.uniform(2.2, 3)
    return join([box(0, 0, -1, length, width, height + 1), box(0, 0, height, length + 0.3, width + 0.5, 0.15)])


def fence(rng: Random) -> Mesh:
    style, height, half = rng.choice(["wall", "boards", "pickets", "wire", "rails"]), rng.uniform(0.8, 2), SPAN / 2
    surface = Surface(rng.uniform(0.15, 0.45), depth=rng.uniform(0, 0.04))
    if rng.random() < 0.06:  # a hoarding or a noise barrier
        height *= 2.2
    if style == "wall":
        return box(0, 0, -0.5, SPAN, rng.uniform(0.15, 0.4), 0.5 + rng.uniform(0.35, 1.9), surface)
    thick = rng.choice([0.06, 0.1, 0.3])
    parts = [box(x, 0, -0.3, thick, thick, height + 0.35, surface) for x in (-half, 0)]
    if style == "rails":
        parts += [box(0, 0, z, SPAN, 0.04, 0.07, surface) for z in np.linspace(height, 0.3, rng.randint(2, 4))]
    else:
        porosity = rng.uniform(*{"boards": (0, 0.1), "pickets": (0.25, 0.6), "wire": (0.6, 0.88)}[style])
        corners = [(-half, 0, 0), (half, 0, 0), (half, 0, height), (-half, 0, height)]
        parts.append(panel(corners, surface._replace(porosity=porosity, depth=rng.uniform(0.01, 0.06))))
    if rng.random() < 0.5:
        parts.append(box(0, 0, -0.5, SPAN, 0.22, 0.5 + rng.uniform(0.1, 0.55), surface))
    return join(parts)


def guard_rail(rng: Random) -> Mesh:
    if rng.random() < 0.25:  # concrete
        section = [(-0.3, -0.2), (-0.1, 0.35), (-0.08, 0.9), (0.08, 0.9), (0.1, 0.35), (0.3, -0.2)]
        return loft(np.array([[(x, y, z) for y, z in section] for x in (-SPAN / 2, SPAN / 2)]), Surface(), Surface())
    posts = [box(x, 0, -0.3, 0.07, 0.1, 1.0, METAL) for x in (-SPAN / 2, 0)]
    return join([*posts, box(0, 0, rng.uniform(0.4, 0.5), SPAN, 0.16, 0.31, Surface(0.3, gloss=0.3))])


def lamp(rng: Random) -> Mesh:
    height, radius, arm = rng.uniform(3.5, 9), rng.uniform(0.05, 0.14), rng.uniform(0.2, 2)
    mast = tube([(0, 0, -0.3), (0, 0, height)], [radius, 0.6 * radius], METAL)
    return join([mast, tube([(0, 0, height), (0, -arm, height + 0.2)], [0.04, 0.14], METAL, 4)])


def sign(rng: Random) -> Mesh:
    height, size = rng.uniform(1.6, 3.4), rng.uniform(0.35, 0.85)
    parts = [post(0, 0, height, rng.uniform(0.03, 0.05), METAL, 5)]
    if rng.random() < 0.2:  # a traffic light
        return join([*parts, box(0.12, 0, height - 0.2, 0.25, 0.3, 0.9, Surface(0.15))])
    parts.append(tube([(0.04, 0, height), (0.06, 0, height)], size / 1.7, REFLECTOR, rng.choice([3, 4, 8])))
    if rng.random() < 0.4:
        parts.append(box(0.05, 0, height - size, 0.02, size * rng.uniform(0.7, 1.8), 0.3, REFLECTOR))
    return join(parts)


def marker(rng: Random) -> Mesh:
    """A reflector post beside a country road."""
    return join([box(0, 0, -0.2, 0.1, 0.12, rng.uniform(1.1, 1.3)), box(0, 0, 0.7, 0.11, 0.06, 0.18, REFLECTOR)])


def facade(rng: Random, length: float, height: float, wall: Surface) -> Mesh:
    """A wall in the plane y = 0, with windows recessed towards +y."""
    bays, recess = max(1, int(length / rng.uniform(2.4, 4.5))), rng.uniform(0.08, 0.3)
    pitch, half = length / bays, rng.uniform(0.15, 0.38) * length / bays
    x = [(k + 0.5) * pitch + edge for k in range(bays) for edge in (-half, 0.01 - half, half - 0.01, half)]
    sill, lintel = rng.choice([0.2, 0.9, 1.0, 1.5]), rng.uniform(2.2, 2.7)
    storeys = range(max(1, min(2, int(height / 2.9))))
    z = [2.9 * k + edge for k in storeys for edge in (sill, sill + 0.01, lintel - 0.01, lintel)]
    grid = np.zeros((len(x) + 2, len(z) + 2, 3))
    grid[..., 0], grid[..., 2] = np.array([0, *x, length])[:, None] - length / 2, [-2, *z, height]
    across, up = (np.arange(size) % 4 for size in grid.shape[:2])
    grid[..., 1] = recess * np.outer(across > 1, up > 1)
    glass = Surface(rng.choice([0.01, 0.05, 0.3]), gloss=0.5, porosity=rng.uniform(0, 0.7))
    return sheet(grid, np.where(np.outer(across[:-1] == 2, up[:-1] == 2)[..., None], glass, wall))


def _walls(rng: Random, length: float, width: float, height: float, wall: Surface) -> Mesh:
    """Windows on the front, at −y, and on one end. Rays that pass them meet an inner wall."""
    front, end = facade(rng, length, height, wall), facade(rng, width, min(height, 4), wall)
    side = rng.choice([-1, 1])
    end = Mesh(end.vertices @ yaw_rotation(side * np.pi / 2).T.astype(np.float32), end.faces, end.surfaces)
    x, y = side * length / 2, width / 2
    plain = [((-x, -y), (-x, y), -2), ((-x, y), (x, y), -2), ((x, -y), (x, y), min(height, 4))]
    parts = [panel([(*a, low), (*b, low), (*b, height), (*a, height)], wall) for a, b, low in plain]
    core = box(0, 0, -1, length - 5, width - 5, height, wall)
    return join([front.moved((0, -y, 0)), end.moved((x, 0, 0)), core, *parts])
