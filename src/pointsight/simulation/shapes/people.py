"""People on foot and on two wheels, and dogs."""

from dataclasses import replace
from random import Random

import numpy as np

from pointsight.simulation.meshes import METAL, RUBBER, Mesh, Surface, blob, box, join, sheet, tube

Joint = tuple[float, float, float]


def walker(rng: Random) -> Mesh:
    return _pedestrian(rng, stride=rng.uniform(0.22, 0.38))


def bystander(rng: Random) -> Mesh:
    person, chance = _pedestrian(rng, stride=0.0), rng.random()
    if chance < 0.08:  # with a bicycle at their side, which is then part of the pedestrian, as in KITTI
        return join([person, bicycle(rng).moved((rng.uniform(0.1, 0.4), rng.choice([-0.4, 0.4]), 0))])
    if chance < 0.2:  # behind a pram or a trolley
        length, low = rng.uniform(0.5, 0.9), rng.uniform(0.2, 0.5)
        wheels = [tube([(x, -0.27, 0.12), (x, 0.27, 0.12)], 0.12, RUBBER, 5) for x in (0.45, 0.35 + length)]
        return join([person, box(0.4 + length / 2, 0, low, length, 0.5, rng.uniform(0.35, 0.6)), *wheels])
    return person


def bicycle(rng: Random) -> Mesh:
    radius, half = rng.uniform(0.31, 0.36), rng.uniform(0.48, 0.56)
    angle = np.linspace(0, 2 * np.pi, 11)
    rim = np.column_stack([np.cos(angle), 0 * angle, np.sin(angle)])
    wheel = join(
        [
            sheet(
                np.array([rim * (radius - 0.06), rim * radius + (0, 0.025, 0), rim * radius - (0, 0.025, 0)]),
                Surface(0.15),
            ),
            sheet(np.array([rim * 0.01, rim * (radius - 0.06)]), Surface(0.2, porosity=0.85)),
        ]
    )
    rear, front, crank, saddle, stem = (
        (-half, 0, radius),
        (half, 0, radius),
        (-0.1, 0, 0.3),
        (-0.28, 0, 0.95),
        (0.36, 0, 1),
    )
    bars: list[tuple[Joint, Joint]] = [
        (rear, crank),
        (rear, saddle),
        (crank, saddle),
        (crank, stem),
        (saddle, stem),
        (stem, front),
    ]
    bars.append(((0.34, -0.28, 1.02), (0.34, 0.28, 1.02)))
    parts = [wheel.moved(rear), wheel.moved(front), *(tube(bar, 0.03, METAL, 3) for bar in bars)]
    if rng.random() < 0.4:  # a basket or panniers
        parts.append(box(-half, 0, rng.uniform(0.45, 0.75), 0.38, rng.uniform(0.2, 0.45), 0.25))
    return join(parts)


def motorcycle(rng: Random) -> Mesh:
    half, paint = rng.uniform(0.55, 0.75), Surface(rng.uniform(0.05, 0.4), gloss=0.5)
    parts = [tube([(x, -0.07, 0.28), (x, 0.07, 0.28)], 0.28, RUBBER, 8) for x in (-half, half)]
    parts.append(blob(rng, (-0.2, 0, 0.56), (half, rng.uniform(0.2, 0.3), 0.28), paint, 0.15))
    parts.append(blob(rng, (half - 0.2, 0, 0.78), (0.22, 0.24, rng.uniform(0.3, 0.45)), paint, 0.15))
    parts.append(tube([(0.36, -0.35, 1.04), (0.36, 0.35, 1.04)], 0.03, METAL, 3))
    if rng.random() < 0.4:
        parts.append(box(-half - 0.05, 0, 0.82, 0.38, 0.42, 0.3, paint))
    return join(parts)


def cyclist(rng: Random) -> Mesh:
    motor = rng.random() < 0.2
    mount = motorcycle(rng) if motor else bicycle(rng)
    seat, lean, pedal = rng.uniform(0.85, 1.02), rng.uniform(0.08, 0.65), rng.uniform(0, 2 * np.pi)
    neck = (-0.26 + 0.58 * np.sin(lean), 0.0, seat + 0.58 * np.cos(lean))
    legs, arms = [], []
    for side in (-1, 1):
        forward, up = (0.0, 0.0) if motor else (side * 0.17 * np.cos(pedal), side * 0.17 * np.sin(pedal))
        knee = (0.08 + 0.4 * up, side * (0.24 if motor else 0.15), seat - 0.24 + 0.8 * up)
        legs.append([(-0.26, side * 0.1, seat), knee, (forward - 0.1, knee[1], 0.34 + up)])
        shoulder = (neck[0], side * 0.2, neck[2] - 0.06)
        arms.append([shoulder, (neck[0] / 2 + 0.13, side * 0.26, neck[2] / 2 + 0.44), (0.34, side * 0.25, 1.04)])
    return join([mount, _figure(rng, (-0.26, 0.0, seat), neck, legs, arms)])


def dog(rng: Random) -> Mesh:
    size, fur = rng.uniform(0.3, 0.7), Surface(rng.uniform(0.1, 0.5))
    parts = [blob(rng, (0, 0, 0.75 * size), np.array([0.65, 0.22, 0.25]) * size, fur)]
    parts.append(blob(rng, (0.72 * size, 0, 1.05 * size), np.array([0.25, 0.14, 0.15]) * size, fur))
    for x in (-0.42 * size, 0.42 * size):
        for y in (-0.12 * size, 0.12 * size):
            parts.append(tube([(x + rng.uniform(-0.1, 0.1), y, 0), (x, y, 0.7 * size)], 0.07 * size, fur, 4))
    return join(parts)


def _pedestrian(rng: Random, stride: float) -> Mesh:
    """The figure is posed at both ends of a stride, and swings between them."""
    height = rng.uniform(1.05, 1.5) if rng.random() < 0.08 else rng.gauss(1.73, 0.09)
    stance, stoop, looks = rng.uniform(0.08, 0.16), rng.uniform(-0.02, 0.1), rng.random()
    raised = [rng.uniform(0.1, 0.45) * (rng.random() < 0.25) for _ in range(2)]  # a phone, or folded arms
    step = 0.0 if stride else rng.uniform(-0.12, 0.12)
    poses = []
    for reach in (step + stride, step - stride):
        legs, arms = [], []
        for side, lift in zip((-1, 1), raised, strict=True):
            foot = side * reach
            legs.append(
                [(0.0, side * 0.09, 0.92), (0.04 + 0.55 * foot, side * 0.1, 0.5), (foot - 0.03, side * stance, 0.06)]
            )
            hand = (0.25, side * 0.12, 0.9 + lift) if lift else (0.06 - 0.6 * foot, side * 0.25, 0.8)
            arms.append([(stoop, side * 0.19, 1.42), (-0.02 - 0.3 * foot, side * 0.245, 1.1), hand])
        poses.append(_figure(Random(looks), (0.0, 0.0, 0.9), (stoop, 0.0, 1.49), legs, arms, on_foot=True))
    forward, back = (pose.vertices * np.float32(height / 1.75) for pose in poses)
    return replace(poses[0], vertices=(forward + back) / 2, swing=(forward - back) / 2 if stride else None)


def _figure(
    rng: Random, hip: Joint, neck: Joint, legs: list[list[Joint]], arms: list[list[Joint]], on_foot: bool = False
) -> Mesh:
    coat, trousers = (Surface(rng.choice([0.06, 0.2, 0.3, 0.4, 0.5]) * rng.uniform(0.8, 1.2)) for _ in range(2))
    girth = rng.uniform(0.9, 1.3)
    hem = rng.uniform(-0.6, -0.3) if on_foot and rng.random() < 0.2 else -0.12  # a long coat or a skirt
    spine = np.array(hip) + np.array([hem, 0.3, 0.7, 0.9, 1.02])[:, None] * np.subtract(neck, hip)
    parts = [
        tube(spine, np.array([0.125, 0.115, 0.13, 0.115, 0.045]) * girth, coat, 8, wide=1.4),
        blob(rng, np.add(neck, (0.025, 0, 0.135)), (0.11, 0.09, 0.125), Surface(rng.uniform(0.15, 0.4))),
    ]
    for leg, arm in zip(legs, arms, strict=True):
        parts.append(tube(leg, np.array([0.095, 0.068, 0.05]) * girth, trousers, 5))
        parts.append(box(leg[2][0] + 0.05, leg[2][1], leg[2][2] - 0.06, 0.26, 0.1, 0.08, trousers))
        parts.append(tube(arm, np.array([0.058, 0.05, 0.036]) * girth, coat, 4))
    if rng.random() < 0.25:
        parts.append(blob(rng, spine[2] - (0.19, 0, 0.07), (0.12, 0.17, 0.23), trousers))
    if on_foot and rng.random() < 0.25:
        x, y, z = rng.choice(arms)[2]
        parts.append(box(x, y, z - 0.4, rng.uniform(0.2, 0.42), 0.13, rng.uniform(0.25, 0.38), coat))
    return join(parts)
