"""What lines a street, from the kerb inwards: parked rows, the sidewalk, then gardens, shops, fields or yards."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import atan2, ceil, hypot, pi

from pointsight.simulation.catalogue import Shape, pick
from pointsight.simulation.meshes import Surface
from pointsight.simulation.plan import Plan
from pointsight.simulation.shapes.structures import SPAN
from pointsight.simulation.terrain import Island, Rect, paving


@dataclass(frozen=True)
class Frontage:
    """One straight side of an island. A spot on it is `u` metres along the kerb and `d` metres in, to the left."""

    plan: Plan
    island: Island
    origin: tuple[float, float]
    direction: tuple[int, int]
    length: float
    verge: float  # d at which the sidewalk starts
    back: float  # d at which it ends

    def spot(self, u: float, d: float) -> tuple[float, float]:
        (s, t), (ds, dt) = self.origin, self.direction
        return s + u * ds - d * dt, t + u * dt + d * ds

    def heading(self, turn: float) -> float:
        return atan2(self.direction[1], self.direction[0]) + turn

    def rect(self, u0: float, u1: float, d0: float, d1: float) -> Rect:
        (s0, t0), (s1, t1) = self.spot(u0, d0), self.spot(u1, d1)
        return min(s0, s1), max(s0, s1), min(t0, t1), max(t0, t1)

    def put(self, what: str | Shape, u: float, d: float, turn: float | None = None, speed: float = 0.0) -> bool:
        return self.plan.put(what, *self.spot(u, d), None if turn is None else self.heading(turn), speed)

    def pave(self, u0: float, u1: float, d0: float, d1: float, surface: Surface) -> None:
        self.island.patches.append((self.rect(u0, u1, d0, d1), surface))

    def line(self, shape: Shape, start: tuple[float, float], end: tuple[float, float]) -> None:
        """A fence or a hedge between two spots, with a gap where the sensor passes."""
        du, dd = end[0] - start[0], end[1] - start[1]
        pieces, heading = ceil(hypot(du, dd) / SPAN), self.heading(atan2(dd, du))
        for piece in range(pieces):
            share = (piece + 0.5) / pieces
            s, t = self.spot(start[0] + share * du, start[1] + share * dd)
            if abs(t - self.plan.lane) > 0.9:
                self.plan.put(shape, s, t, heading, stretch=hypot(du, dd) / pieces / SPAN, check=False)

    def every(self, shortest: float, longest: float) -> Iterator[float]:
        """Values of u at random intervals, clear of the corners."""
        u = self.island.radius + self.plan.rng.uniform(0, longest)
        while u < self.length - self.island.radius:
            yield u
            u += self.plan.rng.uniform(shortest, longest)

    def scatter(self, kinds: list[str], mean: float, u: tuple[float, float], d: tuple[float, float]) -> None:
        rng = self.plan.rng
        for _ in range(self.plan.count(mean)):
            self.put(rng.choice(kinds), rng.uniform(*u), rng.uniform(*d))

    def lots(self, shortest: float, longest: float) -> Iterator[tuple[float, float]]:
        u, end = self.back + 0.3 * self.island.radius, self.length - self.back - 0.3 * self.island.radius
        while end - u > 6:
            width = min(self.plan.rng.uniform(shortest, longest), end - u)
            yield u, u + width
            u += width


def park(side: Frontage, d: float, turn: float, full: float) -> None:
    """A row of parked vehicles, along the kerb when `turn` is 0."""
    rng, u, heavy = side.plan.rng, side.island.radius + 1, 0.0 if turn else 0.025
    while u < side.length - side.island.radius - 5:
        shape = pick(rng, "trailer") if rng.random() < heavy / 2 else side.plan.vehicle(heavy)
        room = shape.size[1] + rng.uniform(0.45, 0.9) if turn else shape.size[0] + rng.uniform(0.6, 2)
        if rng.random() < full:
            flip = pi * (rng.random() < (0.35 if turn else 0.12))
            side.put(shape, u + room / 2, d + rng.gauss(0, 0.12), turn + flip + rng.gauss(0, 0.025))
        u += room


def sidewalk(side: Frontage, crowd: float) -> None:
    """Poles, trees, street furniture and people; `crowd` is groups in 100 m."""
    plan, rng = side.plan, side.plan.rng
    kerb = max(0.4, side.verge / 2)
    lamp, d = pick(rng, "lamp"), rng.choice([kerb, max(kerb, side.back - 0.2)])
    for u in side.every(22, 45):
        side.put(lamp, u, d, 0)
    for u in side.every(8, 60):
        side.put("sign", u, rng.uniform(0.3, side.back + 0.5), rng.choice([0, pi]) + rng.gauss(0, 0.3))
    if rng.random() < (0.75 if side.verge else 0.25 * (side.back > 2.5)):
        for u in side.every(7, 15):
            side.put("tree", u, max(0.6, kerb))
    if rng.random() < 0.12:
        shape, start = pick(rng, "street_furniture"), rng.uniform(0, side.length)
        for index in range(rng.randint(3, 8)):
            side.put(shape, min(side.length - 2, start + index * (shape.size[0] + 1)), kerb, 0)
    way = (side.verge + 0.3, max(side.verge + 0.4, side.back - 0.3))
    for _ in range(plan.count(crowd * side.length / 100)):
        turn = rng.choice([0, pi]) + rng.gauss(0, 0.1) if rng.random() < 0.75 else rng.uniform(-pi, pi)
        u = rng.uniform(0, side.length)
        if rng.random() < 0.2:
            side.put("cyclist", u, rng.uniform(*way), rng.choice([0, pi]), rng.uniform(2, 5))
        else:
            plan.people(*side.spot(u, rng.uniform(*way)), side.heading(turn))
    things = ["street_furniture"] * 7 + ["bicycle", "bicycle", "motorcycle", "dog", "litter"]
    side.scatter(things, side.length / 20, (2, side.length - 2), (0.5, side.back + 0.5))
    if side.back > 3 and rng.random() < 0.3:
        side.put("shelter", rng.uniform(0.2, 0.8) * side.length, side.back - 1, 0)
    if rng.random() < 0.04 * crowd:  # a bicycle rack
        start = rng.uniform(0, side.length)
        for index in range(rng.randint(2, 7)):
            side.put("bicycle", start + 0.9 * index, side.back - 0.9, pi / 2 + rng.gauss(0, 0.05))


def terrace(side: Frontage) -> None:
    """Buildings at the back of the sidewalk, or behind a strip of planting."""
    rng, u = side.plan.rng, side.back + 0.3 * side.island.radius
    setback = rng.choice([0.3, rng.uniform(2, 10)])
    while u < side.length - side.back - 8:
        shape = pick(rng, rng.choice(["block", "block", "house"]))
        length, width, _ = shape.size
        if u + length < side.length - side.back:
            side.put(shape, u + length / 2, side.back + setback + width / 2 + rng.uniform(0, 0.7), 0)
        if setback > 2:
            if rng.random() < 0.5:
                edge = side.back + 0.5
                side.line(
                    pick(rng, rng.choice(["hedge", "fence"])),
                    (u, edge),
                    (min(u + length, side.length - edge) - 2, edge),
                )
            side.scatter(
                ["bush", "bush", "tree", "weeds", "thicket"], 6, (u, u + length), (side.back + 1, side.back + setback)
            )
        u += length + rng.choice([0.3, 0.3, 0.3, rng.uniform(2, 9)])


def gardens(side: Frontage) -> None:
    rng, back = side.plan.rng, side.back
    setback, lush = rng.uniform(2.5, 9), rng.choice([0, 1, 3])
    for start, end in side.lots(13, 24):
        gate, front = start + 2.8 + 6 * rng.random() ** 2, back + setback + rng.uniform(0, 3)
        side.pave(start, gate, side.verge, back + 12, paving(rng, "sidewalk"))
        if rng.random() < 0.4:
            turn = rng.choice([-1, 1]) * pi / 2 + rng.gauss(0, 0.04)
            side.put(side.plan.vehicle(0), (start + gate) / 2, back + rng.uniform(2.6, 5), turn)
        side.put("garage", (start + gate) / 2, back + rng.uniform(10, 13), 0)
        side.scatter(["street_furniture"], 0.7, (start, gate), (back, back + 5))
        side.plan.take(side.rect(start, gate, back + 0.5, back + 8))
        house = pick(rng, "house")
        if end - gate > 6:
            spot, fit = side.spot((gate + end) / 2, front + house.size[1] / 2), (end - gate - 1) / house.size[0]
            side.plan.put(house, *spot, side.heading(0), stretch=min(fit, 1.2), check=False)
        side.scatter(["bush"] * 4 + ["weeds", "tree", "tree", "conifer"], 8, (gate, end), (back + 0.8, front + 1))
        side.scatter(["tree", "tree", "conifer", "bush"], 2, (start, end), (front + 8, front + 25))
        for _ in range(side.plan.count(lush)):  # shrubs that crowd each other and the fence
            kind, spot = (
                rng.choice(["bush", "bush", "thicket"]),
                side.spot(rng.uniform(gate + 2, end - 2), back + rng.uniform(1.4, 3)),
            )
            side.plan.put(kind, *spot, side.heading(0), check=False)
        if rng.random() < 0.55:
            side.line(pick(rng, "fence"), (gate, back + 0.1), (end, back + 0.1))
        if rng.random() < 0.6:
            side.line(pick(rng, "hedge"), (gate, back + 0.7), (end, back + 0.7))
        if rng.random() < 0.65:
            side.line(pick(rng, rng.choice(["hedge", "fence"])), (end, back + 0.3), (end, back + rng.uniform(5, 14)))
        side.put("house", (start + end) / 2, front + rng.uniform(22, 38), rng.choice([0, pi / 2]))


def green(side: Frontage) -> None:
    """A park or a field."""
    rng, back = side.plan.rng, side.back
    for start, end in side.lots(20, 45):
        density = rng.choice([0.05, 0.2, 0.4]) * (end - start)
        side.scatter(
            ["tree", "tree", "bush", "thicket", "weeds", "conifer"], density, (start, end), (back + 1, back + 28)
        )
        if rng.random() < 0.35:
            d = back + rng.uniform(0.5, 6)
            side.line(pick(rng, rng.choice(["hedge", "fence"])), (start, d), (end, d + rng.uniform(0, 2)))
        if rng.random() < 0.25:
            side.pave(start, start + 1.5 + 9 * rng.random() ** 2, side.verge, 40, paving(rng, "sidewalk"))
            side.plan.people(*side.spot(start + 1, rng.uniform(back, 20)))
        if rng.random() < 0.4:
            side.put(rng.choice(["house", "block"]), (start + end) / 2, rng.uniform(20, 45), rng.gauss(0, 0.4))


def woods(side: Frontage) -> None:
    edge = side.back + side.plan.rng.choice([0.8, 1.5, 3, 6])
    for u in side.every(1.5, 5):
        s, t = side.spot(u, edge + side.plan.rng.uniform(0.8, 3))
        side.plan.put(side.plan.rng.choice(["bush", "thicket", "thicket", "weeds"]), s, t, side.heading(0), check=False)
    side.scatter(["tree", "tree", "conifer", "bush"], side.length / 3.5, (4, side.length - 4), (edge + 1, edge + 18))


def car_park(side: Frontage) -> None:
    rng, d = side.plan.rng, side.back + side.plan.rng.uniform(2.8, 4.5)
    full = rng.uniform(0.15, 0.75)
    for gap in (rng.uniform(10.5, 12), 5.4, 6)[: rng.randint(1, 3)]:
        park(side, d, pi / 2, full)
        d, full = d + gap, 0.6 * full
    _enclose(side, d)


def depot(side: Frontage) -> None:
    rng, depth = side.plan.rng, side.back + side.plan.rng.uniform(10, 25)
    kinds = ["goods"] * 4 + ["street_furniture"] * 3 + ["truck", "truck", "trailer", "van", "car", "car", "bystander"]
    side.scatter(kinds, side.length / 5, (6, side.length - 6), (side.back + 3, depth))
    if rng.random() < 0.4:
        side.line(
            pick(rng, "fence"), (side.back + 3, side.back + 0.2), (side.length * rng.uniform(0.4, 0.9), side.back + 0.2)
        )
    _enclose(side, depth)


def _enclose(side: Frontage, depth: float) -> None:
    """Tarmac up to `depth`, and buildings or trees behind it."""
    rng = side.plan.rng
    side.pave(side.back + 1, side.length - side.back - 1, side.back, depth, paving(rng, "road"))
    for start, end in side.lots(18, 30):
        side.put("block", (start + end) / 2, depth + rng.uniform(7, 12), 0)
        side.scatter(["tree", "bush", "lamp"], 3, (start, end), (depth, depth + 4))


STYLES = {style.__name__: style for style in (terrace, gardens, green, woods, car_park, depot)}
