"""Halls, offices and corridors. The floor is sidewalk, walls and ceilings are building, and furniture is other."""

from dataclasses import replace
from math import pi
from random import Random

from pointsight.geometry.labels import STREET_LABELS
from pointsight.simulation.meshes import Surface, box
from pointsight.simulation.plan import Plan, Wish
from pointsight.simulation.shapes.structures import facade
from pointsight.simulation.terrain import Terrain, paving

BUILDING = STREET_LABELS.index("building")


def indoors(rng: Random, wish: Wish) -> Plan:
    length, width, height = rng.choice(
        [
            (rng.uniform(15, 50), rng.uniform(1.8, 4), rng.uniform(2.7, 3.5)),
            (rng.uniform(4, 9), rng.uniform(3, 6), rng.uniform(2.7, 3.2)),
            (rng.uniform(7, 18), rng.uniform(5, 12), rng.uniform(2.7, 4)),
            (rng.uniform(18, 50), rng.uniform(10, 30), rng.uniform(3, 9)),
        ]
    )
    speed = rng.uniform(0.3, 1.2)
    s0, t0 = -rng.uniform(1, length - 1), -rng.uniform(0.7, width - 0.7)
    length += speed * wish.duration
    s1, t1 = s0 + length, t0 + width
    plan = Plan(rng, replace(wish, low=True), Terrain((s0 - 1, s1 + 1, t0 - 1, t1 + 1)))
    plan.ride(0, speed)
    plan.terrain.pave(plan.terrain.extent, paving(rng, "sidewalk")._replace(nap=0, gloss=rng.uniform(0, 0.8)))
    wall = Surface(rng.uniform(0.25, 0.6), label=BUILDING)

    def build(s: float, t: float, along: float, across: float, bottom: float = 0.0, check: bool = True) -> None:
        if bottom or plan.take((s - along / 2, s + along / 2, t - across / 2, t + across / 2), check):
            plan.terrain.sheets.append(box(s, t, bottom, along, across, height + 0.1 - bottom, wall))

    middle = (s0 + s1) / 2, (t0 + t1) / 2
    build(*middle, length + 2, width + 2, height)
    for s in (s0 - 0.25, s1 + 0.25):
        build(s, middle[1], 0.5, width + 1, check=False)
    build(middle[0], t0 - 0.25, length + 1, 0.5, check=False)
    windows = facade(rng, length, height, wall).moved((middle[0], t1, 0))
    windows.surfaces[:, -1] = BUILDING
    plan.terrain.sheets.append(windows)
    plan.take((s0, s1, t1, t1 + 1))

    def anywhere() -> tuple[float, float]:
        return rng.uniform(s0, s1), rng.uniform(t0, t1)

    area = min(length * width, 500)
    for _ in range(plan.count(area / 35)):  # partitions, pillars and beams
        span = rng.uniform(1.5, 6)
        build(*anywhere(), *rng.choice([(span, 0.12), (0.12, span), (0.45, 0.45)]))
        build(rng.uniform(s0, s1), middle[1], 0.3, width, height - rng.uniform(0.1, 0.4))
    for _ in range(plan.count(rng.choice([0, 1, 2, 4]))):
        plan.people(*anywhere())
    for _ in range(plan.count(area * rng.uniform(0.1, 0.8))):
        s, t = anywhere()
        if rng.random() < 0.4:
            plan.put("furniture", s, rng.choice([t0 + 0.7, t1 - 0.7]), 0)
        else:
            kind = rng.choices(["furniture", "street_furniture", "goods"], [12, 2, 1])[0]
            plan.put(kind, s, t, rng.choice([0, pi / 2, pi, None]))
    return plan
