"""A place while it is being laid out: its ground, its things, and which spots are taken."""

from dataclasses import dataclass
from math import cos, pi, sin
from random import Random
from typing import NamedTuple

import numpy as np

from pointsight.simulation.catalogue import Shape, pick
from pointsight.simulation.terrain import Rect, Terrain

GRAIN = 0.25  # metres: the cells in which taken ground is recorded
LOOKAHEAD = 3.0  # seconds for which a walker's way is kept clear


class Thing(NamedTuple):
    shape: Shape
    s: float
    t: float
    heading: float  # on the plan
    speed: float  # m/s along the heading
    scale: tuple[float, float, float]
    shade: float  # multiplies its reflectivity
    phase: float  # of its stride


@dataclass(frozen=True)
class Wish:
    """What a place is asked to suit."""

    duration: float  # seconds
    low: bool  # the sensor is on a small robot, which may use the sidewalk
    large_cars: float  # their share of all cars


class Plan:
    def __init__(self, rng: Random, wish: Wish, terrain: Terrain) -> None:
        self.rng, self.wish, self.terrain = rng, wish, terrain
        self.things: list[Thing] = []
        self.lane = self.speed = 0.0  # the sensor starts at s = 0, t = lane, and moves along s
        s0, s1, t0, t1 = terrain.extent
        self._taken = np.zeros((int((s1 - s0) / GRAIN) + 1, int((t1 - t0) / GRAIN) + 1), bool)

    def ride(self, lane: float, speed: float) -> None:
        """Set the sensor's way, and keep it clear."""
        self.lane, self.speed = lane, speed
        length, width = (0.5, 0.4) if self.wish.low else (2.4, 1.0)
        self.take((-length, length + speed * self.wish.duration, lane - width, lane + width))

    def take(self, rect: Rect, check: bool = False) -> bool:
        """Mark a rectangle as taken. With `check`, only if it is free."""
        s0, _, t0, _ = self.terrain.extent
        cells = self._taken[
            max(0, int((rect[0] - s0) / GRAIN)) : max(0, int((rect[1] - s0) / GRAIN) + 1),
            max(0, int((rect[2] - t0) / GRAIN)) : max(0, int((rect[3] - t0) / GRAIN) + 1),
        ]
        if check and (not cells.size or cells.any()):
            return False
        cells[:] = True
        return True

    def put(
        self,
        what: str | Shape,
        s: float,
        t: float,
        heading: float | None = None,
        speed: float = 0.0,
        stretch: float = 1.0,
        check: bool = True,
    ) -> bool:
        """Stand a thing at a spot, if that is free. `stretch` scales its length."""
        rng = self.rng
        shape = pick(rng, what) if isinstance(what, str) else what
        heading = rng.uniform(-pi, pi) if heading is None else heading
        c, n = cos(heading), sin(heading)
        way = min(self.wish.duration, LOOKAHEAD) * speed / 2 if shape.kind == "walker" else 0.0
        length, width = shape.size[0] * stretch / 2 + way, shape.size[1] / 2
        half_s, half_t = abs(c) * length + abs(n) * width, abs(n) * length + abs(c) * width
        mid_s, mid_t = s + c * way, t + n * way
        if not self.take((mid_s - half_s, mid_s + half_s, mid_t - half_t, mid_t + half_t), check):
            return False
        self.things.append(vary(rng, shape, s, t, heading, speed, stretch))
        return True

    def vehicle(self, heavy: float) -> Shape:
        """A random vehicle; `heavy` is the chance of a truck or a bus."""
        rng = self.rng
        if rng.random() < heavy:
            return pick(rng, rng.choice(["truck", "truck", "bus"]))
        return pick(
            rng, "van" if rng.random() < 0.09 else "large_car" if rng.random() < self.wish.large_cars else "car"
        )

    def people(self, s: float, t: float, heading: float | None = None) -> None:
        """One person or a small group, walking or standing."""
        rng = self.rng
        heading = rng.uniform(-pi, pi) if heading is None else heading
        speed = rng.uniform(0.8, 1.8) if rng.random() < 0.7 else 0.0
        for index in range(rng.choice([1, 1, 1, 2, 2, 3, 4])):
            aside, ahead = index * rng.uniform(0.75, 1.0), rng.gauss(0, 0.3)
            spot = s - aside * sin(heading) + ahead * cos(heading), t + aside * cos(heading) + ahead * sin(heading)
            self.put("walker" if speed else "bystander", *spot, heading if speed else None, speed)

    def count(self, mean: float) -> int:
        """A random whole number with this mean."""
        return int(mean * self.rng.uniform(0.5, 1.5) + self.rng.random())


def vary(
    rng: Random, shape: Shape, s: float, t: float, heading: float, speed: float = 0.0, stretch: float = 1.0
) -> Thing:
    """A thing that is a little unlike others of its shape."""
    spread = {"small_object": 0.0, "fence": 0.0, "guard_rail": 0.0, "tree": 0.2, "bush": 0.15}.get(shape.kind, 0.03)
    x, y, z, shade, phase = (2 * rng.random() - 1 for _ in range(5))
    scale = (stretch * (1 + spread * x), 1 + spread * y, 1 + spread * z)
    return Thing(shape, s, t, heading, speed, scale, 1 + 0.25 * shade, pi * phase)
