"""The small things that stand on furniture and lie on floors."""

from math import pi
from random import Random

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.depth import optical_pose, pinhole
from pointsight.simulation.meshes import MATTE, Mesh, blob, box, join, tube
from pointsight.simulation.render import render
from pointsight.simulation.rooms.furniture import cushion
from pointsight.simulation.rooms.library import centred
from pointsight.simulation.rooms.room import Piece, Room, Spot
from pointsight.simulation.shapes.people import bystander

CELLS, FAR = 16, 100.0  # a piece's top is found in this many cells each way, by a camera this far above it


def top_of(piece: Piece) -> Floats:
    """Points (N, 3) where something could stand, in the piece's own frame."""
    depth, width, _ = piece.size
    camera = pinhole(CELLS, CELLS, CELLS * FAR / width, CELLS * FAR / depth)
    z = FAR - render(piece.mesh.vertices, piece.mesh.faces, camera, optical_pose((0, 0, FAR), 0, pi / 2))[0]
    around = np.stack([z[:-2, 1:-1], z[2:, 1:-1], z[1:-1, :-2], z[1:-1, 2:]])
    row, column = np.add(np.nonzero((np.abs(around - z[1:-1, 1:-1]) < 0.04).all(0) & (z[1:-1, 1:-1] > 0.25)), 1)
    return np.column_stack(
        [(0.5 - (row + 0.5) / CELLS) * depth, (0.5 - (column + 0.5) / CELLS) * width, z[row, column]]
    )


def stand_on(room: Room, piece: Piece, mesh: Mesh, label: str, forward: float, left: float, dark: bool = False) -> None:
    """On the level part of the piece that is nearest to a place in its frame."""
    if len(top := top_of(piece)):
        x, y, z = top[np.hypot(top[:, 0] - forward, top[:, 1] - left).argmin()]
        room.add(mesh, piece.spot.by(x, y, z, room.rng.gauss(0, 0.15)), label, dark=dark)


def strew(room: Room, piece: Piece | None, most: float) -> None:
    """Up to `most` things for each square metre of its top."""
    rng = room.rng
    if (
        piece
        and (count := round(rng.random() ** 1.5 * most * piece.size[0] * piece.size[1]))
        and len(top := top_of(piece))
    ):
        for _ in range(count):
            mesh, label = small_thing(rng)
            x, y, z = top[rng.randrange(len(top))]
            room.add(mesh, piece.spot.by(x, y, z, rng.uniform(-pi, pi)), label)


def small_thing(rng: Random) -> tuple[Mesh, str]:
    between, kind = rng.uniform, rng.random()
    if kind < 0.1:
        return box(0, 0, 0, between(0.14, 0.22), between(0.2, 0.3), between(0.02, 0.18)), "books"
    if kind < 0.16:
        return box(0, 0, 0, 0.03, between(0.12, 0.25), between(0.14, 0.28)), "picture"
    if kind < 0.3:  # papers, a keyboard or a plate
        return box(0, 0, 0, between(0.12, 0.25), between(0.2, 0.42), between(0.005, 0.04)), "objects"
    if kind < 0.5:
        return box(0, 0, 0, between(0.06, 0.3), between(0.06, 0.35), between(0.05, 0.3)), "objects"
    if kind < 0.8:  # a cup, a bottle or a vase
        height, radius = between(0.08, 0.32), rng.triangular(0.025, 0.12, 0.03)
        return _round(
            [0, 0.6 * height, height], [radius * between(0.7, 1), radius, radius * between(0.3, 1.2)]
        ), "objects"
    return heap(rng, between(0.06, 0.18)), "objects"


def heap(rng: Random, radius: float) -> Mesh:
    """A bag, a toy or clothes."""
    radii = [radius * rng.uniform(0.6, 1.3) for _ in range(3)]
    return blob(rng, (0, 0, 0.8 * radii[2]), radii, MATTE, 0.2, 8)


def lamp(rng: Random, height: float) -> Mesh:
    shade, wide = rng.uniform(0.15, 0.26), rng.uniform(0.11, 0.21)
    stem = _round([0, 0.03, 0.2, height - shade], [0.08, 0.03, rng.uniform(0.015, 0.08), 0.012])
    return join([stem, _round([height - shade, height], [wide, wide * rng.uniform(0.5, 1)])])


def pillow(rng: Random, width: float, height: float, lean: float) -> Mesh:
    """It lies flat with a `lean` of 0, and stands at π / 2."""
    flat = cushion(0, 0, 0, height, width, rng.uniform(0.12, 0.18), 0.45)
    c, s = np.cos(lean), np.sin(lean)
    turned = flat.vertices @ np.array([[c, 0, -s], [0, 1, 0], [s, 0, c]], np.float32)
    return centred(Mesh(turned, flat.faces, flat.surfaces)).moved((0, 0, -0.03))


def litter(room: Room, people: bool) -> None:
    """Bins, boxes, bags, lamps, plants and people: none of them has a box, and many are of furniture's size."""
    rng, between = room.rng, room.rng.uniform
    for _ in range(rng.randint(0, round(0.4 * room.length * room.width))):
        kind = rng.random()
        if kind < 0.3:
            mesh = box(0, 0, 0, between(0.2, 0.5), between(0.25, 0.6), between(0.15, 0.55))
        elif kind < 0.5:
            mesh = _round([0, between(0.25, 0.7)], [between(0.1, 0.17), between(0.14, 0.22)])
        elif kind < 0.8:
            mesh = heap(rng, between(0.1, 0.3))
        elif kind < 0.9:
            mesh = lamp(rng, between(1.3, 1.8))
        else:
            leaves = [
                heap(rng, 0.13).moved((rng.gauss(0, 0.13), rng.gauss(0, 0.13), between(0.4, 1.3))) for _ in range(9)
            ]
            mesh = join([_round([0, 0.3, 0.31, 1], [0.12, 0.17, 0.02, 0.015]), *leaves])
        room.place(centred(mesh), "objects", room.by_walls(0.5, 0.5, 0.2) if rng.random() < 0.7 else room.in_the_open())
    for _ in range(rng.choice((0, 0, 0, 0, 1, 2)) * people):
        room.place(centred(bystander(rng)), "objects", room.in_the_open())
    if rng.random() < 0.3:  # a rug
        room.add(box(0, 0, 0, room.length * between(0.2, 0.6), room.width * between(0.2, 0.6), 0.012), Spot(), "floor")


def _round(heights: list[float], radii: list[float]) -> Mesh:
    return tube([(0, 0, z) for z in heights], radii, sides=10)
