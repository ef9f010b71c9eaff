"""Walls, floor and ceiling, with doors, windows and what hangs on them."""

import numpy as np

from pointsight.simulation.meshes import MATTE, Mesh, blob, box, join, sheet
from pointsight.simulation.rooms.room import Room, Spot

Opening = tuple[float, float, float, float]  # its middle along the wall, its width, its bottom and its top


def build_shell(room: Room) -> None:
    rng = room.rng
    beyond = rng.uniform(2.4, 6)  # what shows through a doorway is a corridor all round
    length, width = room.length + beyond, room.width + beyond
    room.add(box(0, 0, -0.1, length, width, 0.1), Spot(), "floor")
    room.add(box(0, 0, room.height, length, width, 0.1), Spot(), "ceiling")
    room.add(box(0, 0, -0.05, length, width, room.height + 0.1), Spot(), "wall")
    for wall, span in room.walls:
        openings: list[Opening] = []
        for make in rng.sample((_door, _window, _window, None, None, None, None, None), 2):
            if make and (opening := make(room, wall, span)):
                openings.append(opening)
        room.add(_wall(span, room.height, rng.uniform(0.1, 0.25), sorted(openings)), wall, "wall")
    for _ in range(rng.choice((0, 0, 1, 2))):  # a chimney breast, a pillar or a partition
        depth, width = rng.choice([(rng.uniform(0.15, 0.6), rng.uniform(0.3, 1.4)), (rng.uniform(0.5, 1.1), 0.12)])
        room.place(box(0, 0, 0, depth, width, room.height - 0.001), "wall", room.by_walls(depth, width))
    if rng.random() < 0.5:
        drop, radius = rng.uniform(0.02, 0.5), rng.uniform(0.12, 0.3)
        lamp = join([blob(rng, (0, 0, -drop), (radius, radius, 0.1), MATTE), box(0, 0, -drop, 0.02, 0.02, drop)])
        room.add(lamp, Spot(rng.gauss(0, 0.5), rng.gauss(0, 0.5), room.height), "objects")


def decorate(room: Room) -> None:
    """Pictures, mirrors, boards and coats, wherever the furniture leaves a wall bare."""
    rng = room.rng
    for _ in range(rng.randint(1, 8)):
        label = rng.choice(("picture", "picture", "picture", "objects"))
        depth, width, height = rng.uniform(0.015, 0.05), rng.triangular(0.2, 1.2, 0.3), rng.triangular(0.2, 0.9, 0.35)
        mesh = box(0, 0, 0, depth, width, height)
        if label == "objects" and rng.random() < 0.5:
            depth, mesh = 0.2, blob(rng, (0, 0, height / 2), (0.1, width / 3, height / 2), MATTE, 0.25, 8)
        room.place(mesh, label, room.by_walls(depth, width, up=rng.gauss(1.6, 0.17) - height / 2))


def curtain(room: Room, width: float, height: float) -> Mesh:
    y = np.linspace(-width / 2, width / 2, int(width / 0.035) + 2)
    x = room.rng.uniform(0.015, 0.05) * np.sin(np.cumsum([room.rng.uniform(0.5, 1.8) for _ in y]))
    return sheet(np.array([np.column_stack([x * fold, y, y * 0 + z]) for fold, z in ((1, 0), (0.6, height))]), MATTE)


def _wall(span: float, height: float, thick: float, openings: list[Opening]) -> Mesh:
    start, slabs = -span / 2 - thick, []
    for middle, width, bottom, top in [*openings, (span / 2 + thick, 0, 0, height)]:
        left, right = middle - width / 2, middle + width / 2
        slabs += [(start, left, 0, height), (left, right, 0, bottom), (left, right, top, height)]
        start = right
    return join(
        [box(-thick / 2, (a + b) / 2, low, thick, b - a, high - low) for a, b, low, high in slabs if high > low]
    )


def _door(room: Room, wall: Spot, span: float) -> Opening | None:
    """NYU counts a door as wall."""
    rng = room.rng
    width, top = rng.uniform(0.75, 1.0), rng.uniform(1.98, 2.15)
    along = rng.uniform(-0.5, 0.5) * (span - width - 0.2)
    if not room.claim(wall.by(0.3, along), (0.6, width + 0.15, top)):
        return None
    hinge = wall.by(-0.04, along - width / 2, turn=rng.choice((0, 0, rng.uniform(0.3, 1.7), -rng.uniform(1.3, 1.6))))
    room.add(box(0, width / 2, 0, 0.04, width, top), hinge, "wall")
    room.add(_frame(width, top, 0.07), wall.by(0, along), "wall")
    return along, width, 0, top


def _window(room: Room, wall: Spot, span: float) -> Opening | None:
    rng = room.rng
    width, bottom, top = rng.uniform(0.7, min(2.4, span - 0.7)), rng.uniform(0.6, 1.15), rng.uniform(1.9, 2.25)
    along, style = rng.uniform(-0.5, 0.5) * (span - width - 0.5), rng.random()
    sill = wall.by(0, along, bottom)
    if not room.claim(sill.by(0.05, up=0.25), (0.1, width + 0.3, top - bottom - 0.25)):
        return None
    bars = [box(-0.06, 0, (top - bottom) / 2, 0.04, width, 0.05), box(-0.06, 0, 0, 0.04, 0.05, top - bottom)]
    room.add(
        join([_frame(width, top - bottom, 0.06), box(0, 0, -0.03, 0.14, width + 0.15, 0.03), *bars]), sill, "window"
    )
    room.add(box(-0.08, 0, 0, 0.01, width, top - bottom), sill, "window", dark=True)
    if style < 0.35:  # blinds
        slats = np.arange(top - bottom - 0.05, rng.choice((0, 0, 0.6)), -0.06)
        room.add(join([box(-0.02, 0, z, 0.03, width, 0.045) for z in slats]), sill, "window")
    elif style < 0.75:
        hem, each = rng.choice((0.03, bottom - 0.15)), (width / 2 + 0.2) * rng.choice((1, rng.uniform(0.35, 0.9)))
        for side in (-1, 1):
            spot = wall.by(0.12, along + side * (width / 2 + 0.2 - each / 2), hem)
            room.add(curtain(room, each, top + 0.05 - hem), spot, "window")
    return along, width, bottom, top


def _frame(width: float, height: float, trim: float) -> Mesh:
    sides = [box(0, side * (width + trim) / 2, 0, 0.04, trim, height) for side in (-1, 1)]
    return join([*sides, box(0, 0, height, 0.04, width + 2 * trim, trim)])
