"""A room as it is being furnished: what stands where, and where there is still space."""

from __future__ import annotations

from collections.abc import Iterator
from math import cos, pi, sin
from random import Random
from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.labels import INDOOR_LABELS, LABEL_OF_BOX
from pointsight.simulation.meshes import Mesh
from pointsight.simulation.rooms.library import KINDS, Library, size_of

Claim = tuple[float, float, float, float, float, float]  # the least and greatest x, then y, then z
APPEAL = {"chair": 1, "bookshelf": 2, "furniture": 2, "bed": 7, "sofa": 6}  # how often it is looked at, against 3


class Spot(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    yaw: float = 0.0

    def by(self, forward: float = 0.0, left: float = 0.0, up: float = 0.0, turn: float = 0.0) -> Spot:
        c, s = cos(self.yaw), sin(self.yaw)
        return Spot(self.x + c * forward - s * left, self.y + s * forward + c * left, self.z + up, self.yaw + turn)

    def carry(self, vertices: Floats) -> Floats:
        c, s = cos(self.yaw), sin(self.yaw)
        return vertices @ np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]]) + self[:3]


class Part(NamedTuple):
    vertices: Floats  # (V, 3) in the room's frame
    faces: Ints
    label: int
    instance: int  # 0, or its place among the boxes, from 1
    dark: bool  # it gives no depth, as glass or a black screen


class Piece(NamedTuple):
    mesh: Mesh
    spot: Spot  # of the middle of its footprint
    size: Floats  # (3,)
    claim: Claim


class Room:
    """Its frame has z up, and the origin in the middle of the floor."""

    def __init__(self, rng: Random, library: Library, length: float, width: float) -> None:
        self.rng, self.library = rng, library
        self.length, self.width, self.height = length, width, rng.triangular(2.3, 3.3, 2.5)
        self.parts: list[Part] = []
        self.claims: list[Claim] = []
        self.boxed: list[tuple[str, Piece]] = []
        self.sights: list[Spot] = []  # what a camera may look at, each facing the way that it is best seen from
        # Each wall's middle, facing into the room, and its length.
        self.walls = [(Spot(yaw=k * pi / 2).by(-(length, width)[k % 2] / 2), (width, length)[k % 2]) for k in range(4)]

    def add(self, mesh: Mesh, spot: Spot, label: str, *, instance: int = 0, dark: bool = False) -> None:
        """Whether or not there is space."""
        self.parts.append(Part(spot.carry(mesh.vertices), mesh.faces, INDOOR_LABELS.index(label), instance, dark))

    def claim(self, spot: Spot, size: Floats | tuple[float, ...], under: Piece | None = None) -> Claim | None:
        """Takes the space if it is free. It may reach under one piece, as a chair does."""
        c, s = abs(cos(spot.yaw)), abs(sin(spot.yaw))
        x, y = (c * size[0] + s * size[1]) / 2 - 0.01, (s * size[0] + c * size[1]) / 2 - 0.01
        if abs(spot.x) + x > self.length / 2 or abs(spot.y) + y > self.width / 2 or spot.z + size[2] > self.height:
            return None
        claim = (spot.x - x, spot.x + x, spot.y - y, spot.y + y, spot.z, spot.z + size[2])
        if not self.is_free(claim, under and under.claim):
            return None
        self.claims.append(claim)
        return claim

    def is_free(self, a: Claim, but: Claim | None = None) -> bool:
        return not any(
            a[0] < b[1] and b[0] < a[1] and a[2] < b[3] and b[2] < a[3] and a[4] < b[5] and b[4] < a[5] and b is not but
            for b in self.claims
        )

    def place(
        self, mesh: Mesh, kind: str, spots: Iterator[Spot] | list[Spot], under: Piece | None = None
    ) -> Piece | None:
        """At the first free spot. `kind` is one of the library's, or a class of boxes or of labels."""
        size, name = size_of(mesh), KINDS[kind][0] if kind in KINDS else kind
        for spot in spots:
            if claim := self.claim(spot, size, under):
                piece, boxed = Piece(mesh, spot, size, claim), kind in KINDS or kind in LABEL_OF_BOX
                if boxed:
                    self.boxed.append((name, piece))
                if boxed or name == "furniture":
                    self.sights += [spot.by(up=size[2] / 2)] * APPEAL.get(name, 3)
                self.add(mesh, spot, LABEL_OF_BOX.get(name, name), instance=len(self.boxed) * boxed)
                return piece
        return None

    def furnish(self, kind: str, *, by_wall: bool = True, clearance: float = 0.1) -> Piece | None:
        """A piece from the library, with its back to a wall or else in the open."""
        mesh = self.library.pick(self.rng, kind)
        depth, width, _ = size_of(mesh)
        return self.place(mesh, kind, self.by_walls(depth, width, clearance) if by_wall else self.in_the_open(0.25))

    def by_walls(self, depth: float, width: float, clearance: float = 0.0, up: float = 0.0) -> Iterator[Spot]:
        for _ in range(12):
            wall, span = self.rng.choice(self.walls)
            along = min(max(self.rng.uniform(-0.6, 0.6), -0.5), 0.5) * (span - width)  # now and then in a corner
            yield wall.by(depth / 2 + clearance * self.rng.random(), along, up)

    def in_the_open(self, spread: float = 0.45) -> Iterator[Spot]:
        """Facing inwards, mostly square to the walls, and within a share of the room's size of its middle."""
        rng = self.rng
        for _ in range(12):
            yaw = rng.randrange(4) * pi / 2 + rng.gauss(0, rng.choice((0.02, 0.02, 0.5)))
            x, y = rng.uniform(-spread, spread) * self.length, rng.uniform(-spread, spread) * self.width
            yield Spot(x, y, 0, yaw + pi * (x * cos(yaw) + y * sin(yaw) > 0))
