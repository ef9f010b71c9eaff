"""Cars, vans, trucks, buses and trailers. Mean sizes and their spreads were fitted to KITTI's training labels."""

from random import Random

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.simulation.meshes import MATTE, METAL, REFLECTOR, RUBBER, Mesh, Surface, blob, box, join, loft, tube

MIRROR = 0.07  # metres by which mirrors stand out from the body
WHEEL = Surface(0.08, gloss=0.5, depth=0.03)

# From the tail, as shares of the length: foot of the rear window, ends of the roof, foot of the windscreen.
# Then the waistline's and the bonnet's share of the height.
PROFILES = {
    "hatchback": (0.04, 0.17, 0.55, 0.76, 0.64, 0.54),
    "city": (0.03, 0.12, 0.58, 0.82, 0.62, 0.54),
    "saloon": (0.14, 0.30, 0.55, 0.73, 0.68, 0.55),
    "estate": (0.035, 0.13, 0.55, 0.72, 0.65, 0.54),
    "suv": (0.03, 0.11, 0.57, 0.73, 0.66, 0.60),
    "minivan": (0.025, 0.08, 0.62, 0.83, 0.60, 0.53),
    "pickup": (0.33, 0.37, 0.62, 0.75, 0.68, 0.63),
    "van": (0.015, 0.035, 0.73, 0.87, 0.57, 0.48),
}


def car(rng: Random) -> Mesh:
    """A European car."""
    size = max(-2.8, min(2.4, rng.gauss(0, 1)))
    length, width = 3.89 + 0.44 * size, rng.gauss(1.63 + 0.04 * size, 0.085)
    if size < -0.9:
        style = rng.choice(["city", "hatchback"])
    else:
        style = rng.choice(["hatchback"] * (5 if size < 0.4 else 1) + ["saloon", "estate"] * 2 + ["suv", "minivan"])
    height = rng.gauss(1.66, 0.11) if style in ("suv", "minivan") else rng.gauss(1.44, 0.07)
    return _passenger_body(rng, style, length, width, height)


def large_car(rng: Random) -> Mesh:
    """A car of the size that is usual in America and China."""
    style = rng.choice(["saloon", "saloon", "saloon", "suv", "suv", "suv", "hatchback", "minivan", "pickup"])
    tall = style not in ("saloon", "hatchback")
    length = rng.gauss(5.4 if style == "pickup" else 4.55, 0.25)
    height = rng.gauss(1.74, 0.1) if tall else rng.gauss(1.47, 0.05)
    return _passenger_body(rng, style, length, rng.gauss(1.8 + 0.07 * tall, 0.06), height)


def van(rng: Random) -> Mesh:
    size = rng.uniform(-1.4, 1.6)
    length, width = rng.gauss(5.05 + 0.55 * size, 0.3), rng.gauss(1.89 + 0.13 * size, 0.06)
    return _passenger_body(rng, "van", length, width, rng.gauss(2.15 + 0.26 * size, 0.1))


def truck(rng: Random) -> Mesh:
    size = rng.random()
    length, width = 5.8 + 8 * size**1.5, rng.gauss(2.2 + 0.4 * size, 0.06)
    cab, roof, deck = rng.uniform(1.7, 2.3), rng.gauss(2.35 + 0.9 * size, 0.15), 0.8 + 0.4 * size
    top = rng.gauss(3.0 + 0.9 * size, 0.2) if rng.random() < 0.7 else deck + rng.uniform(0.4, 1.3)
    load, paint = length - cab - rng.uniform(0.1, 0.5), Surface(rng.uniform(0.15, 0.55), gloss=0.3)
    x = (load - length) / 2
    parts = [
        _coach_body(rng, cab, width - 0.1, roof, 0.55 * roof, 1).moved(((length - cab) / 2, 0, 0)),
        box(-0.1, 0, 0.45, length - 0.6, width * rng.uniform(0.45, 0.95), deck - 0.45, Surface(0.15)),
        box(0.1 - length / 2, 0, 0.45, 0.1, width - 0.1, 0.15, REFLECTOR),
    ]
    if rng.random() < 0.1:  # a tanker
        parts.append(tube([(x - load / 2, 0, deck + 1), (x + load / 2, 0, deck + 1)], width / 2, paint, 10))
    else:
        parts.append(box(x, 0, deck, load, width, top - deck, paint))
    axles = [length / 2 - 1.2, -0.28 * length] + [1.3 - 0.28 * length] * (size > 0.5)
    return join(parts + _wheels(axles, width, 0.38 + 0.14 * size))


def bus(rng: Random) -> Mesh:
    length, width, height = rng.choice([7.5, 10.5, 12, 12, 13.5, 17]), rng.uniform(2.3, 2.55), rng.uniform(2.8, 3.5)
    body = _coach_body(rng, length, width, height, rng.uniform(1.1, 1.6), int(length / 1.6))
    seats = [box(x, 0, 0.5, 0.2, width - 0.3, 1.2) for x in np.arange(1 - length / 2, length / 2 - 1, 1.5)]
    return join([body, *seats, *_wheels([0.3 * length, -0.25 * length], width, 0.48)])


def trailer(rng: Random) -> Mesh:
    """A caravan or a box trailer."""
    length, width, height = rng.uniform(3, 6), rng.uniform(1.8, 2.3), rng.uniform(2.0, 2.7)
    bar = tube([(length / 2, 0, 0.45), (length / 2 + 0.9, 0, 0.45)], 0.06, METAL, 4)
    body = _coach_body(rng, length, width, height, 0.75 * height, 1)
    return join([body, bar, *_wheels([-0.2], width, 0.32)])


def _passenger_body(rng: Random, style: str, length: float, width: float, height: float) -> Mesh:
    *marks, waist, bonnet = (share * rng.uniform(0.96, 1.04) for share in PROFILES[style])
    boot, back, front, screen = marks
    waist, bonnet, pillar = waist * height, bonnet * height, back + 0.58 * (front - back)
    bumper, sill, crown = rng.uniform(0.5, 0.65), rng.uniform(0.16, 0.26), rng.uniform(0.03, 0.08)
    nose, tail, tip = rng.uniform(0.35, 0.58), rng.uniform(0.42, 0.7), (1 - screen)
    stations = np.array(  # along, share of the width, underside, top
        [
            (0, tail, sill + 0.17, bumper),
            (0.55 * min(boot, 0.05), rng.uniform(0.76, 0.86), sill + 0.1, waist - rng.uniform(0, 0.12)),
            (boot, 0.88 if boot < 0.1 else 0.99, sill + 0.06, waist + 0.04),
            (back, 0.99, sill, height - crown),
            (back + 0.05, 1, sill, height - crown / 2),
            (pillar - 0.015, 1, sill, height),
            (pillar + 0.015, 1, sill, height),
            (front, 1, sill, height - crown),
            (screen, 1, sill, waist + 0.03),
            (1 - 0.45 * tip, 0.96, sill, (waist + 2 * bonnet) / 3 + 0.03),
            (1 - 0.16 * tip, rng.uniform(0.74, 0.86), sill + 0.02, bonnet - 0.05),
            (1, nose, sill + 0.06, min(bumper, bonnet - 0.12)),
        ]
    )
    paint, glass = _paint(rng), _glass(rng)
    skin = np.tile(np.array(paint), (11, 6, 1))  # between stations, by: floor, sill, door, window, roof edge, roof
    skin[:, 0], skin[:, 1] = RUBBER, Surface(rng.uniform(0.05, 0.3), gloss=0.4)
    skin[[6, 7] if style == "van" and rng.random() < 0.6 else [4, 6, 7], 3] = skin[7, 5] = glass
    if style != "van":
        skin[2, 5] = glass
    lean = rng.uniform(0.86, 0.94) if style == "van" else rng.uniform(0.72, 0.82)
    parts = [_hull(stations, length, width, waist, lean, skin, Surface(rng.uniform(0.1, 0.45), gloss=0.3, depth=0.025))]
    parts += _wheels([(0.31 + rng.uniform(0, 0.02)) * length, -0.31 * length], width, 0.2 + 0.07 * height)
    seat = Surface(rng.uniform(0.03, 0.3))
    for row in (pillar, pillar - 0.85 / length)[: 1 + (pillar - 0.85 / length > back - 0.03)]:
        parts.append(box((row - 0.5) * length, 0, 0.3, 0.3, 0.8 * width, waist - 0.25, seat))
        parts += [box((row - 0.51) * length, y * width, waist, 0.13, 0.25, 0.26, seat) for y in (-0.21, 0.21)]
    for side in (-1, 1):
        parts.append(box((screen - 0.56) * length, side * (width / 2 + MIRROR - 0.08), waist, 0.1, 0.16, 0.13, paint))
        parts.append(box(side * (length / 2 - 0.02), 0, bumper - 0.17, 0.05, 0.5, 0.11, REFLECTOR))
        parts.append(box(0.13 - length / 2, side * 0.35 * width, waist - 0.25, 0.1, 0.18, 0.14, Surface(0.7)))
    if rng.random() < 0.4:
        parts.append(blob(rng, ((pillar - 0.45) * length, 0.2 * width, waist + 0.1), (0.13, 0.2, 0.25), MATTE, sides=4))
    return join(parts)


def _coach_body(rng: Random, length: float, width: float, height: float, waist: float, windows: int) -> Mesh:
    """A bus or a cab: upright ends, and a row of windows."""
    corner, rake = rng.uniform(0.08, 0.25) / length, rng.uniform(0.15, 0.45) / length
    posts = np.linspace(corner, 1 - rake, windows + 1)
    along = np.sort(np.concatenate([posts[:-1] + 0.2 / length, posts]))
    middle = [(x, 1, 0.33, height) for x in along]
    stations = np.array(
        [(0, 0.9, 0.45, height - 0.2), *middle, (0.999, 0.9, 0.35, waist), (1, 0.88, 0.35, waist - 0.1)]
    )
    paint = Surface(rng.uniform(0.15, 0.55), gloss=0.5)
    skin = np.tile(np.array(paint), (len(stations) - 1, 6, 1))
    skin[2:-2:2, 3] = skin[-2, 5] = _glass(rng)
    return _hull(stations, length, width, waist, 0.97, skin, paint, eave=0.4)


def _hull(
    stations: Floats,
    length: float,
    width: float,
    waist: float,
    lean: float,
    skin: Floats,
    ends: Surface,
    eave: float = 0.11,
) -> Mesh:
    """A body lofted through cross-sections. The roof is `lean` of the width, and windows end `eave` below it."""
    along, wide, floor, top = stations.T
    belt = np.minimum(waist, top - 0.08)
    cabin = np.clip((top - waist - 0.05) / 0.3, 0, 1)
    roof = 0.9 + (lean - 0.9) * cabin
    y = np.column_stack([0 * wide, 0.93 * wide, wide, 0.96 * wide, roof * wide, 0.82 * roof * wide, 0 * wide])
    door = floor + 0.45 * (belt - floor)
    z = np.column_stack([floor, floor, door, belt, top - 0.05 - (eave - 0.05) * cabin, top - 0.025, top])
    x = (along[:, None] - 0.5) * length + 0 * y
    x[:, -2:] += (
        np.array([0.03, 0.1]) * np.sign(along - 0.45)[:, None] * (np.abs(along - 0.5) < 0.46)[:, None]
    )  # windscreens bow outwards
    half = np.stack([x, y * width / 2, z], axis=2)
    rings = np.concatenate([half, half[:, -2:0:-1] * (1, -1, 1)], axis=1)
    return loft(rings, np.concatenate([skin, skin[:, ::-1]], axis=1), ends)


def _wheels(axles: list[float], width: float, radius: float) -> list[Mesh]:
    return [
        tube([(x, side * (width / 2 - 0.23), radius), (x, side * (width / 2 - 0.01), radius)], radius, WHEEL, 8)
        for x in axles
        for side in (-1, 1)
    ]


def _paint(rng: Random) -> Surface:
    if rng.random() < 0.25:  # black paint answers only from close by
        return Surface(rng.uniform(0.015, 0.06), gloss=0.6, depth=0.01)
    return Surface(rng.uniform(0.08, 0.45), gloss=rng.uniform(0.4, 0.93), depth=0.01)


def _glass(rng: Random) -> Surface:
    return Surface(0.04 * rng.random() ** 2, gloss=0.8, porosity=rng.uniform(0.25, 0.85))
