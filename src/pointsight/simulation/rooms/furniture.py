"""Made-up furniture. Each maker takes a depth, a width and a height, in metres."""

from collections.abc import Callable
from itertools import product
from random import Random

import numpy as np

from pointsight.simulation.meshes import MATTE, Mesh, box, join, loft, sheet, tube


def cushion(x: float, y: float, bottom: float, depth: float, width: float, height: float, corner: float = 0.3) -> Mesh:
    """A box with soft edges. With a `corner` of 1 its plan is an ellipse."""
    soft = min(0.06, 0.35 * min(depth, width, height))
    rings = [(soft, 0), (0, soft), (0, height - soft), (soft, height)]
    return _turned([(depth - 2 * inset, width - 2 * inset, z) for inset, z in rings], corner).moved((x, y, bottom))


def drape(rng: Random, depth: float, width: float, top: float, hem: float, lumps: float) -> Mesh:
    """Cloth over a level top, which hangs down to `hem`."""
    steps = np.concatenate([[-0.515, -0.505], np.linspace(-0.48, 0.48, 9), [0.505, 0.515]])
    x, y = np.meshgrid(steps * depth, steps * width)
    noise = np.random.default_rng(rng.getrandbits(32)).random((3, *x.shape))
    z = np.full(x.shape, hem)
    z[1:-1, 1:-1] = top - 0.04
    z[2:-2, 2:-2] = top + 0.01
    return sheet(np.dstack([x + 0.02 * noise[0], y + 0.02 * noise[1], z + lumps * noise[2] ** 2]), MATTE)


def cabinet(rng: Random, depth: float, width: float, height: float, rows: int = 1, columns: int = 1) -> Mesh:
    """A carcass on a plinth or legs, with rows and columns of doors or drawers."""
    low, lip = rng.uniform(0.03, 0.12), rng.uniform(0.0, 0.025)
    parts = [box(0, 0, low, depth - 0.04, width - 2 * lip, height - low), box(0, 0, height - 0.03, depth, width, 0.03)]
    plinth = box(-0.03, 0, 0, depth - 0.08, width - 0.05, low)
    parts += _legs(depth - 0.05, width - 0.05, low, 0.05) if rng.random() < 0.35 else [plinth]
    across, up = (width - 0.06) / columns, (height - low - 0.05) / rows
    for row, column in product(range(rows), range(columns)):
        y, z = (column - (columns - 1) / 2) * across, low + 0.01 + row * up
        parts.append(box(depth / 2 - 0.015, y, z, 0.02, across - 0.02, up - 0.02))
        parts.append(box(depth / 2, y, z + 0.6 * up, 0.03, 0.09, 0.02))
    return join(parts)


def table(rng: Random, depth: float, width: float, height: float) -> Mesh:
    thick, style = rng.uniform(0.025, 0.06), rng.random()
    if style < 0.3:  # round or oval, on pedestals
        top = cushion(0, 0, height - thick, depth, width, thick, rng.choice((0.4, 1)))
        foot = _turned([(0.6 * depth, 0.6 * depth, 0), (0.1, 0.1, 0.06), (0.1, 0.1, height - thick)], 1)
        return join([top, *(foot.moved((0, y * width, 0)) for y in ((-0.27, 0.27) if width > 1.5 else (0,)))])
    inset = rng.uniform(0, 0.2)
    parts = [box(0, 0, height - thick, depth, width, thick)]
    parts += _legs(depth - inset, width - inset, height - thick, rng.uniform(0.03, 0.08))
    if style > 0.85:
        parts.append(drape(rng, depth, width, height, height - rng.uniform(0.15, 0.35), 0.003))
    elif style > 0.55:
        parts.append(box(0, 0, height - thick - 0.08, depth - inset, width - inset, 0.08))
    return join(parts)


def desk(rng: Random, depth: float, width: float, height: float) -> Mesh:
    parts = [box(0, 0, height - 0.03, depth, width, 0.03), box(0.04 - depth / 2, 0, 0.3, 0.02, width, height - 0.33)]
    for side in (-1, 1):
        if rng.random() < 0.5:
            parts.append(cabinet(rng, depth - 0.04, 0.4, height - 0.03, 3).moved((0, side * (width / 2 - 0.2), 0)))
        else:
            parts.append(box(0, side * (width / 2 - 0.02), 0, depth - 0.04, 0.03, height - 0.03))
    return join(parts)


def chair(rng: Random, depth: float, width: float, height: float) -> Mesh:
    if width > 0.65:
        return sofa(rng, depth, width, height)
    seat, back, style = rng.uniform(0.43, 0.5), 0.04 - depth / 2, rng.random()
    parts = [cushion(0.02, 0, seat - 0.06, depth - 0.04, width, 0.06)]
    if style < 0.45:  # an office chair
        spokes = [(0.3 * np.cos(angle), 0.3 * np.sin(angle), 0.03) for angle in np.arange(5) * 0.4 * np.pi]
        parts += [tube([(0, 0, 0.1), end], 0.025, sides=4) for end in [*spokes, (0, 0, seat - 0.05)]]
        parts.append(box(back, 0, seat - 0.05, 0.03, 0.07, 0.3))
    else:
        parts += _legs(depth - 0.03, width - 0.03, seat - 0.05, rng.uniform(0.025, 0.045))
        for y in np.linspace(-0.44, 0.44, rng.choice((2, 2, 5))) * width:
            parts.append(box(back, y, seat, 0.03, 0.035, height - seat - 0.02))
    rest = (height - seat) * (rng.uniform(0.6, 0.95) if style < 0.75 else rng.uniform(0.15, 0.5))
    parts.append(cushion(back, 0, height - rest, rng.uniform(0.04, 0.09), width * rng.uniform(0.88, 1), rest))
    if rng.random() < 0.4:
        for y in (-width / 2, width / 2):
            parts += [box(-0.04, y, seat + 0.19, 0.65 * depth, 0.05, 0.03), box(0.05, y, seat - 0.04, 0.04, 0.03, 0.23)]
    return join(parts)


def sofa(rng: Random, depth: float, width: float, height: float) -> Mesh:
    arm, seat, low = rng.uniform(0.1, 0.25) * min(width, 1), rng.uniform(0.4, 0.48), rng.uniform(0.02, 0.12)
    parts = [box(0, 0, low, depth - 0.05, width - 0.05, 0.3 - low), *_legs(depth - 0.1, width - 0.1, low, 0.06)]
    parts.append(cushion(0.1 - depth / 2, 0, low, 0.2, width, height - low - 0.07, 0.15))
    rest = rng.uniform(0.55, 0.68)
    parts += [cushion(0, side * (width - arm) / 2, low, depth, arm, rest - low) for side in (-1, 1)]
    places = max(1, round((width - 2 * arm) / 0.7))
    each, chaise = (width - 2 * arm) / places, places > 2 and rng.random() < 0.3
    for y in (np.arange(places) - (places - 1) / 2) * each:
        parts.append(cushion(0.08, y, 0.28, depth - 0.16, each, seat - 0.28, 0.2))
        parts.append(cushion(0.25 - depth / 2, y, seat, rng.uniform(0.16, 0.26), each, height - seat))
    if chaise:
        parts.append(cushion(depth / 2 + 0.3, y, low, 0.7, each, seat - low, 0.15))
    return join(parts)


def bed(rng: Random, depth: float, width: float, height: float) -> Mesh:
    top, low = rng.uniform(0.45, 0.7), rng.uniform(0.02, 0.2)
    parts = [box(0, 0, low, depth, width, top - low - 0.2), cushion(0, 0, top - 0.22, depth, width, 0.22, 0.12)]
    parts += _legs(depth, width, low, 0.06)
    if rng.random() < 0.8:
        parts.append(box(-depth / 2, 0, 0.2, 0.06, width, height - 0.2))
    if rng.random() < 0.3:
        parts.append(box(depth / 2, 0, 0.2, 0.05, width, top + rng.uniform(-0.25, 0.05)))
    if rng.random() < 0.15:
        parts += _legs(depth + 0.08, width + 0.08, height * rng.uniform(1.05, 1.7), 0.08)
    return join(parts)


def toilet(rng: Random, depth: float, width: float, height: float) -> Mesh:
    bowl = depth - 0.2
    rings = [(0.8 * bowl, 0.22, 0), (0.7 * bowl, 0.2, 0.18), (bowl, 0.36, 0.34), (bowl, 0.37, 0.41)]
    if rng.random() < 0.5:  # with the lid up
        rings += [(bowl - 0.1, 0.26, 0.41), (0.15, 0.12, 0.22)]
    tank = cushion(0.1 - depth / 2, 0, 0.38, 0.2, width, height - 0.38)
    return join([_turned(rings, 1).moved((0.1, 0, 0)), tank, box(0.17 - depth / 2, 0, 0, 0.25, 0.2, 0.39)])


def bathtub(rng: Random, depth: float, width: float, height: float) -> Mesh:
    inside = [(depth - 0.14, width - 0.16, height), (depth - 0.3, width - 0.45, 0.08)]
    return _turned([(depth, width, 0), (depth, width, height), *inside], rng.uniform(0.1, 0.5))


def monitor(rng: Random, depth: float, width: float, height: float) -> Mesh:
    low = height * rng.uniform(0.1, 0.25)
    stand = [box(0, 0, 0, depth, 0.4 * width, 0.02), box(-0.04, 0, 0, 0.04, 0.08, height / 2)]
    return join([*stand, box(0, 0, low, 0.04, width, height - low)])


def _legs(depth: float, width: float, height: float, thick: float) -> list[Mesh]:
    corners = product((thick - depth, depth - thick), (thick - width, width - thick))
    return [box(x / 2, y / 2, 0, thick, thick, height) for x, y in corners]


def _turned(rings: list[tuple[float, float, float]], corner: float) -> Mesh:
    """A skin over superellipses, each given as a depth, a width and a z."""
    angle = np.arange(16) * np.pi / 8
    circle = np.column_stack([np.cos(angle), np.sin(angle)]).round(9)
    outline = np.column_stack([np.sign(circle) * np.abs(circle) ** corner / 2, np.ones(len(angle))])
    return loft(np.array(rings)[:, None] * outline, MATTE, MATTE)


MAKERS: dict[str, Callable[[Random, float, float, float], Mesh]] = {
    **{maker.__name__: maker for maker in (bed, table, sofa, chair, toilet, desk, bathtub, monitor)},
    "dresser": lambda rng, depth, width, height: cabinet(
        rng, depth, width, height, round(height / 0.24), 1 + (width > 1.1)
    ),
    "night_stand": lambda rng, depth, width, height: cabinet(rng, depth, width, height, rng.randint(1, 3)),
}
