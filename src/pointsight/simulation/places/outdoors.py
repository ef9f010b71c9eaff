"""A main road with its traffic and side streets. The kinds of outdoor place differ only in the numbers below."""

from dataclasses import dataclass
from itertools import pairwise
from math import pi
from random import Random

import numpy as np

from pointsight.simulation.catalogue import pick
from pointsight.simulation.meshes import Surface, sheet
from pointsight.simulation.places.frontage import STYLES, Frontage, park, sidewalk
from pointsight.simulation.plan import Plan, Wish
from pointsight.simulation.terrain import Island, Terrain, paving

REACH = 76.0  # metres of road ahead and behind
BREADTH = 56.0  # metres of ground to each side
FAR = 1000.0  # where islands end that run off the plan


@dataclass(frozen=True)
class Road:
    styles: tuple[str, ...]  # what may line it
    lanes: tuple[int, ...]  # the choices for each direction
    speed: float  # m/s, at most
    crowd: float  # groups of people in 100 m of sidewalk
    parking: float = 0.0  # chance of a parked row on a side
    junctions: float = 0.75  # chance of side streets
    kerbs: float = 1.0  # chance of a kerb and a sidewalk
    heavy: float = 0.06  # share of trucks and buses in traffic
    footway: float = 0.0  # chance that it is paved for people, with no motor traffic


ROADS = {
    "urban": Road(("terrace",) * 5 + ("gardens", "green", "car_park"), (1, 1, 2), 14, 5, parking=0.65),
    "residential": Road(("gardens",) * 6 + ("terrace", "green", "woods"), (1,), 9, 1.6, parking=0.6, heavy=0.03),
    "country": Road(
        ("green", "green", "woods", "woods", "gardens"), (1,), 25, 0.6, junctions=0.4, kerbs=0.3, heavy=0.12
    ),
    "highway": Road(("green", "woods"), (2, 3), 30, 0, junctions=0, kerbs=0, heavy=0.2),
    "yard": Road(("car_park", "car_park", "depot"), (1,), 4, 2, kerbs=0.5, heavy=0.15),
    "campus": Road(("terrace", "terrace", "green", "green", "car_park"), (1,), 3, 9, parking=0.15, footway=0.6),
}


def outdoors(rng: Random, wish: Wish, road: Road) -> Plan:
    lanes, lane_width = rng.choice(road.lanes), rng.uniform(2.3, 3.2) if road.speed < 10 else rng.uniform(2.9, 3.7)
    median = rng.uniform(0.6, 3) if lanes > 1 and (road.speed >= 30 or rng.random() < 0.5) else 0.0
    parking = [rng.choice([2.0, 2.0, 2.0, 1.0, 4.8]) * (rng.random() < road.parking) for _ in range(2)]
    kerbs = [median + lanes * lane_width + width for width in parking]  # right, left
    speed = road.speed * rng.uniform(0.4, 1)
    terrain = _relief(rng, REACH + speed * wish.duration, min(kerbs))
    plan = Plan(rng, wish, terrain)
    footway = rng.random() < road.footway
    tarmac = paving(rng, "sidewalk" if footway else "road")
    terrain.pave((*terrain.extent[:2], -kerbs[0] - 0.3, kerbs[1] + 0.3), tarmac)

    streets = _side_streets(plan, road)
    sides = []
    for sign, kerb, bay in zip((-1, 1), kerbs, parking, strict=True):
        mine = [street for street in streets if rng.random() < 0.75]
        radius = rng.uniform(2, 11)
        for s, half in mine:
            _pave_side_street(terrain, s, half, sign * kerb, radius, tarmac)
            for way in (-1, 1):
                if not footway and rng.random() < 0.4:  # waiting at the junction
                    shape = plan.vehicle(road.heavy)
                    t = sign * (kerb + shape.size[0] / 2 + rng.uniform(0, 7))
                    plan.put(shape, s + way * half / 2, t, way * pi / 2 + rng.gauss(0, 0.2))
        for (a, half_a), (b, half_b) in pairwise([(-FAR, 0.0), *mine, (terrain.extent[1] + FAR, 0.0)]):
            sides += [(*side, bay) for side in _island(plan, road, a + half_a, b - half_b, sign, kerb, radius)]

    own = -(median + (rng.randrange(lanes) + 0.5) * lane_width)
    if wish.low and rng.random() < 0.4 and sides[0][0].back > 1.5:
        plan.ride(-kerbs[0] - (sides[0][0].verge + sides[0][0].back) / 2, min(speed, 1.5))
    else:
        plan.ride(own + rng.gauss(0, 0.2), speed)
    if median:
        _median(plan, road, median)
    for lane in range(0 if footway else lanes):
        for sign in (-1, 1):
            t = sign * (median + (lane + 0.5) * lane_width)
            pace = min(road.speed, road.speed * rng.uniform(0.5, 1.3))
            _traffic(plan, road, t, plan.speed if abs(t - plan.lane) < 1.5 else -sign * pace)
    _on_the_road(plan, road.crowd * (2 if footway else 0.25), -kerbs[0], kerbs[1])
    if not (footway or wish.duration):  # turning traffic, which would collide in a drive
        for s, half in streets:
            for _ in range(plan.count(0.8)):
                shape = pick(rng, "cyclist") if rng.random() < 0.3 else plan.vehicle(road.heavy)
                plan.put(shape, s + rng.uniform(-half, half), rng.uniform(-kerbs[0], kerbs[1]), speed=rng.uniform(0, 6))
    for side, style, main, bay in sides:
        _line(side, road, style, bay * (not footway) if main else 2.0 * (rng.random() < road.parking))
    return plan


def _on_the_road(plan: Plan, groups: float, right: float, left: float) -> None:
    """People, cyclists beside the traffic, and things that have no business there."""
    rng = plan.rng
    for _ in range(plan.count(groups)):
        plan.people(rng.uniform(-30, 35), rng.uniform(right, left))
    for _ in range(plan.count(min(groups, 2))):
        t, heading = rng.choice([(right + rng.uniform(0.5, 1), 0), (left - rng.uniform(0.5, 1), pi)])
        if not plan.wish.duration:  # in a drive they would run into parked cars
            plan.put("cyclist", rng.uniform(-40, 40), t, heading + rng.gauss(0, 0.1), rng.uniform(2, 7))
    for _ in range(plan.count(0.5 + groups / 3)):
        kind = rng.choice(["litter", "litter", "street_furniture", "street_furniture", "dog", "goods"])
        plan.put(kind, rng.gauss(0, 15), rng.uniform(right, left))


def _relief(rng: Random, end: float, half_width: float) -> Terrain:
    rate = 1 / rng.uniform(35, 90)
    bend = (rng.choice([0, 0.1, 0.3, 0.55]) * rng.random() / rate, rate, rng.uniform(-pi, pi))
    hills = []
    for slope, length in ((rng.choice([0.01, 0.03, 0.08]), 120), (rng.choice([0.005, 0.02]), 25), (0.006, 9)):
        direction = rng.gauss(0, 0.6)
        hills.append(
            (
                slope * length * rng.random(),
                np.cos(direction) / length,
                np.sin(direction) / length,
                rng.uniform(-pi, pi),
            )
        )
    return Terrain((-REACH, end, -BREADTH, BREADTH), bend, tuple(hills), (rng.uniform(0, 0.03), half_width))


def _side_streets(plan: Plan, road: Road) -> list[tuple[float, float]]:
    """Where each crosses, and half its width."""
    rng, streets = plan.rng, []
    s = rng.choice([rng.uniform(-50, 35), rng.uniform(-10, 20)]) if rng.random() < road.junctions else np.inf
    while s < plan.terrain.extent[1] - 20:
        streets.append((s, rng.choice([2.5, 3, 3.5, 4.5, 7]) + rng.random()))
        s += rng.uniform(55, 140)
    return streets


def _pave_side_street(terrain: Terrain, s: float, half: float, kerb: float, radius: float, tarmac: Surface) -> None:
    """From the main road's kerb at t = `kerb` outwards, with a mouth that reaches under the rounded corners."""
    sign = 1 if kerb > 0 else -1
    terrain.pave((s - half - 0.3, s + half + 0.3, min(kerb, sign * BREADTH), max(kerb, sign * BREADTH)), tarmac)
    way, depth = np.meshgrid(np.linspace(-1, 1, 9), np.linspace(0, 1, 4))
    mouth = [s + way * (half + radius * (1 - depth) ** 1.5), kerb + sign * radius * depth, 0 * way - 0.004]
    terrain.sheets.append(sheet(np.stack(mouth, axis=2), tarmac))


def _island(
    plan: Plan, road: Road, start: float, end: float, sign: int, kerb: float, radius: float
) -> list[tuple[Frontage, str, bool]]:
    """Add the ground between two side streets. Returns its sides, their style, and which is on the main road."""
    rng, style = plan.rng, plan.rng.choice(road.styles)
    grass, slabs = paving(rng, "terrain"), paving(rng, "sidewalk")
    if rng.random() < road.kerbs:
        step = rng.choice([rng.uniform(0.03, 0.08), rng.uniform(0.08, 0.18), rng.uniform(0.08, 0.14)])
        verge = rng.uniform(0.8, 4) * (rng.random() < 0.3)
        back = verge + (rng.uniform(1.8, 6) if style == "terrace" else rng.uniform(1.2, 3.2))
        inside = slabs if style in ("terrace", "depot") and rng.random() < 0.5 else grass
        bands = [(0.0, -0.02, slabs), (0.03, step, slabs)]
        bands += [(0.18, step, grass), (verge, step + 0.02, slabs)] if verge else []
        level = step + 0.015 * back
        bands += [(back, level, inside), (back + 0.3, level + rng.uniform(-0.02, 0.1) * (inside is grass), inside)]
    else:
        verge = back = rng.uniform(0.8, 2.5)
        level, inside = rng.uniform(0, 0.1), grass
        bands = [(0.0, -0.01, grass), (0.3, 0.03, grass), (back, level, grass)]
    wild = style in ("green", "woods")
    if wild:  # a ditch, then an embankment or a drop
        if rng.random() < (0.7 if style == "woods" else 0.12):
            grass = paving(rng, "vegetation")
        ditch = rng.uniform(0, 0.8) * (rng.random() < 0.4)
        bank = rng.choice([0, 0.5, 1.5, 3]) * rng.uniform(-0.8, 1.2)
        bands += [
            (back + 1.5, level, grass),
            (back + 3, level - ditch, grass),
            (back + rng.uniform(6, 12), level + bank, grass),
        ]
    elif style == "gardens":
        bands.append((back + 9, level + rng.uniform(-0.15, 0.7), grass))
    near, far = sign * kerb, sign * FAR
    island = Island((start, end, min(near, far), max(near, far)), radius, bands, rng.uniform(0, 0.25) * wild)
    plan.terrain.islands.append(island)
    first, last = max(start, -REACH), min(end, plan.terrain.extent[1])
    main = Frontage(plan, island, (first if sign > 0 else last, near), (sign, 0), last - first, verge, back)
    sides = [(main, style, True)]
    for s, way in ((start, -1), (end, 1)):
        if first <= s <= last:
            origin = (s, near if way == sign else sign * BREADTH)
            sides.append((Frontage(plan, island, origin, (0, way), BREADTH - kerb, verge, back), style, False))
    return sides


def _line(side: Frontage, road: Road, style: str, bay: float) -> None:
    """Fill one side of a street. `bay` is the width that parked cars have on the road."""
    rng = side.plan.rng
    if bay:
        park(side, -bay / 2 if bay > 1 else -0.1, pi / 2 * (bay > 4), rng.choice([0.15, 0.3, 0.5, 0.7, 0.9]))
    if side.back > side.verge:
        sidewalk(side, road.crowd * rng.choice([0.3, 1, 1.7]))
    else:
        if rng.random() < road.speed / 50:
            side.line(pick(rng, "guard_rail"), (side.island.radius, 0.6), (side.length - side.island.radius, 0.6))
        for u in side.every(15, 50):
            side.put(rng.choice(["marker", "marker", "sign", "lamp"]), u, rng.uniform(0.9, 1.5), 0)
    if side.direction[1] and style in ("gardens", "car_park", "depot"):  # corner lots belong to the main road
        style = rng.choice(["terrace", "green"])
    STYLES[style](side)


def _median(plan: Plan, road: Road, half: float) -> None:
    rng, (start, end, _, _) = plan.rng, plan.terrain.extent
    top = paving(rng, rng.choice(["terrain", "terrain", "sidewalk"]))
    island = Island((-FAR, end + FAR, -half, half), half, [(0.0, -0.02, top), (0.04, rng.uniform(0.05, 0.15), top)])
    plan.terrain.islands.append(island)
    side = Frontage(plan, island, (start, -half), (1, 0), end - start, half, half)
    if road.speed >= 30:
        for d in (0.4, 2 * half - 0.4):
            side.line(pick(rng, "guard_rail"), (0, d), (side.length, d))
    kinds = rng.choice([["tree"], ["lamp", "sign"], ["weeds", "bush"] if half > 1.8 else ["sign"]])
    for u in side.every(6, 25):
        side.put(rng.choice(kinds), u, half, 0)


def _traffic(plan: Plan, road: Road, t: float, velocity: float) -> None:
    """One lane, all at one speed, from as far off as can come into view."""
    rng, duration = plan.rng, plan.wish.duration
    start, end = -REACH - max(0, velocity * duration), plan.terrain.extent[1] - min(0, velocity * duration)
    gap, heading = rng.choice([10, 30, 60, 100, 150]) * (1 + (road.speed < 10)), 0 if t < 0 else pi
    s = start + rng.uniform(0, gap)
    while s < end:
        rides = road.speed < 15 and abs(velocity) < 10 and rng.random() < 0.3
        shape = pick(rng, "cyclist") if rides else plan.vehicle(road.heavy)
        s += shape.size[0] / 2
        if abs(t - plan.lane) > 1.5 or abs(s) > shape.size[0] / 2 + 4:
            plan.put(shape, s, t + rng.gauss(0, 0.15) + 0.6 * rides * np.sign(t), heading, abs(velocity), check=False)
        s += shape.size[0] / 2 + 2 + rng.expovariate(1 / gap)
    if duration:
        plan.take((start, end, t - 1, t + 1))
