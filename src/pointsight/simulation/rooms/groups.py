"""Furniture that belongs together: a bed with its night stands, a table with its chairs."""

from math import pi

import numpy as np

from pointsight.simulation.meshes import Mesh, box, join
from pointsight.simulation.rooms.clutter import heap, lamp, pillow, small_thing, stand_on, strew, top_of
from pointsight.simulation.rooms.furniture import cabinet, drape, monitor
from pointsight.simulation.rooms.library import centred, size_of
from pointsight.simulation.rooms.room import Piece, Room
from pointsight.simulation.rooms.shell import curtain


def sleeping(room: Room) -> None:
    rng = room.rng
    if not (bed := room.furnish("bed")):
        return
    depth, width, _ = bed.size
    if rng.random() < 0.7 and len(top := top_of(bed)) > 20:  # a duvet, which is part of the bed
        level = float(np.median(top[:, 2]))
        top = top[np.abs(top[:, 2] - level) < 0.08]
        across = min(np.ptp(top[:, 1]) + width / 5, 0.96 * width)
        duvet = drape(rng, 0.8 * depth, across, level + 0.02, level * rng.uniform(0.1, 0.6), rng.uniform(0.01, 0.12))
        room.add(duvet, bed.spot.by(0.075 * depth), "bed", instance=len(room.boxed))
    for left in rng.choices((-0.22, 0.22, 0), k=rng.randint(0, 4)):
        mesh = pillow(rng, rng.uniform(0.45, 0.7), rng.uniform(0.35, 0.5), rng.uniform(0, 1.2))
        stand_on(room, bed, mesh, "objects", -depth * rng.uniform(0.22, 0.38), left * width)
    if rng.random() < 0.3:
        stand_on(room, bed, heap(rng, rng.uniform(0.1, 0.22)), "objects", rng.uniform(0, 0.7), rng.gauss(0, 0.4))
    mesh = room.library.pick(rng, "night_stand")
    deep, wide, _ = size_of(mesh)
    for side in rng.sample((-1, 1), rng.choice((1, 2, 2, 2))):
        spot = bed.spot.by((deep - depth) / 2 + rng.uniform(0, 0.1), side * ((width + wide) / 2 + rng.uniform(0, 0.2)))
        if stand := room.place(mesh, "night_stand", [spot]):
            if rng.random() < 0.6:
                stand_on(room, stand, lamp(rng, rng.uniform(0.45, 0.75)), "objects", -0.05, 0)
            strew(room, stand, 12)


def dining(room: Room, kind: str = "table") -> None:
    rng = room.rng
    if not (table := room.furnish(kind, by_wall=rng.random() < 0.15)):
        return
    strew(room, table, 5 if kind == "table" else 1.5)
    chair, taken = room.library.pick(rng, "chair"), rng.uniform(0.6, 1.3)
    pitch = size_of(chair)[1] + rng.uniform(0.08, 0.3)
    for side in range(4):
        reach, span = table.size[:2] if side % 2 == 0 else table.size[1::-1]
        seats = max(1, int(span / pitch))
        for left in (np.arange(seats) - (seats - 1) / 2) * span / seats:
            if rng.random() < taken * (1 if side % 2 == 0 else 0.6):
                _seat(room, table, chair, reach / 2, left, side * pi / 2)


def meeting(room: Room) -> None:
    dining(room, "long_table")


def working(room: Room) -> None:
    rng = room.rng
    if not (desk := room.furnish("desk", by_wall=rng.random() < 0.8)):
        return
    for left in rng.choice(((), (0,), (0,), (-0.27, 0.27))):
        stand_on(room, desk, room.library.pick(rng, "monitor"), "objects", -0.15, left)
    strew(room, desk, 10)
    if rng.random() < 0.85:
        _seat(room, desk, room.library.pick(rng, "chair"), desk.size[0] / 2, rng.gauss(0, 0.12), 0)


def rows(room: Room) -> None:
    """Of chairs, or of desks or tables with chairs, as in a classroom."""
    rng, kind = room.rng, room.rng.choice(("chair", "desk", "table"))
    mesh, chair = room.library.pick(rng, kind), room.library.pick(rng, "chair")
    depth, width, _ = size_of(mesh)
    first = next(room.in_the_open(0.1))
    apart, aside = depth + rng.uniform(0.5, 0.8) + 0.5 * (kind != "chair"), width + rng.choice((0.06, 0.12, 0.6))
    for row in (-1, 0, 1):
        for column in range(-3, 4) if kind == "chair" else (-1, 0, 1):
            piece = room.place(mesh, kind, [first.by(row * apart, column * aside, turn=rng.gauss(0, 0.03))])
            if piece and kind != "chair":
                strew(room, piece, 3)
                for left in (-width / 4, width / 4) if width > 1.3 else (0,):
                    _seat(room, piece, chair, depth / 2, left, 0)


def lounging(room: Room) -> None:
    rng = room.rng
    if not (sofa := room.furnish("sofa", by_wall=rng.random() < 0.75, clearance=0.25)):
        return
    depth, width, _ = sofa.size
    for _ in range(rng.randint(0, 4)):
        mesh = pillow(rng, rng.uniform(0.35, 0.5), rng.uniform(0.35, 0.5), rng.uniform(0.8, 1.3))
        stand_on(room, sofa, mesh, "objects", 0.45 - depth / 2, rng.uniform(-0.36, 0.36) * width)
    mesh = room.library.pick(rng, "coffee_table")
    middle = sofa.spot.by((depth + size_of(mesh)[0]) / 2 + rng.uniform(0.25, 0.6), rng.gauss(0, 0.15))
    if rng.random() < 0.75:
        strew(room, room.place(mesh, "coffee_table", [middle]), 8)
    for side in rng.sample((-1, 1), rng.randint(0, 2)):
        spot = middle.by(rng.uniform(0, 0.5), side * rng.uniform(1.2, 1.8), turn=-side * rng.uniform(1.4, 2.3))
        room.place(room.library.pick(rng, "armchair"), "armchair", [spot])


def spare_chair(room: Room) -> None:
    room.furnish(room.rng.choice(("chair", "chair", "armchair")), by_wall=room.rng.random() < 0.6, clearance=0.3)


def dressing(room: Room) -> None:
    strew(room, room.furnish("dresser"), 12)


def television(room: Room) -> None:
    rng = room.rng
    width, depth, height = rng.uniform(0.7, 1.4), rng.uniform(0.38, 0.55), rng.uniform(0.4, 0.8)
    if rng.random() < 0.25:
        room.place(box(0, 0, 0, 0.1, width, 0.58 * width), "tv", room.by_walls(0.1, width, up=rng.uniform(1, 1.5)))
        return
    mesh = cabinet(rng, depth, width + rng.uniform(0, 0.6), height, 1, rng.randint(2, 3))
    if stand := room.place(mesh, "furniture", room.by_walls(depth, width + 0.6, 0.15)):
        screen = monitor(rng, 0.25, width, 0.68 * width) if rng.random() < 0.75 else box(0, 0, 0, 0.42, 0.65, 0.52)
        stand_on(room, stand, screen, "tv", 0, 0, dark=rng.random() < 0.3)


def shelving(room: Room) -> None:
    """One bookshelf or a few side by side, with books and odds and ends."""
    rng = room.rng
    depth, width, height = (
        rng.uniform(0.26, 0.42),
        rng.uniform(0.6, 1.3),
        rng.choice((1.0, 1.8, 2.0)) + rng.gauss(0, 0.1),
    )
    levels = np.linspace(0.06, height - 0.025, round(height / rng.uniform(0.32, 0.42)) + 1)
    boards = [box(0, 0, z, depth, width, 0.025) for z in levels]
    boards += [box(0, side * (width / 2 - 0.012), 0, depth, 0.024, height) for side in (-1, 1)]
    mesh = join([*boards, box(0.01 - depth / 2, 0, 0, 0.02, width, height * rng.choice((1, 1, 0.05)))])
    spots, full = list(room.by_walls(depth, width, 0.05)), rng.uniform(0.3, 1)
    for _ in range(rng.choice((1, 1, 2, 3))):
        if not (shelf := room.place(mesh, "bookshelf", spots)):
            return
        books = []
        for z in levels[:-1] + 0.025:
            y = 0.03 - width / 2
            while (run := rng.uniform(0.04, 0.16)) + y < width / 2 - 0.03:
                if rng.random() < full:
                    deep = rng.uniform(0.15, 0.23)
                    books.append(
                        box(
                            (depth - deep) / 2 - rng.uniform(0.01, 0.05),
                            y + run / 2,
                            z,
                            deep,
                            run,
                            rng.uniform(0.18, 0.28),
                        )
                    )
                elif abs(y) < width / 2 - 0.2 and rng.random() < 0.4:
                    thing, label = small_thing(rng)
                    room.add(thing, shelf.spot.by(0.03, y, z), label)
                y += run
        if books:
            room.add(join(books), shelf.spot, "books", instance=len(room.boxed))
        strew(room, shelf, 8)
        spots = [shelf.spot.by(left=side * width) for side in (-1, 1)]


def storage(room: Room) -> None:
    """A wardrobe, a fridge, a cupboard or a shelf on the wall. SUN RGB-D's ten classes have none of them."""
    rng = room.rng
    if rng.random() < 0.3:
        width = rng.uniform(0.6, 1.6)
        spots = room.by_walls(0.25, width, up=rng.uniform(1.2, 1.8))
        if board := room.place(box(0, 0, 0, 0.25, width, 0.03), "furniture", spots):
            for _ in range(rng.randint(1, 6)):
                thing, label = small_thing(rng)
                room.add(thing, board.spot.by(0, rng.uniform(-0.4, 0.4) * width, 0.03), label)
        return
    depth, width, height = rng.uniform(0.45, 0.75), rng.uniform(0.6, 1.8), rng.uniform(1.7, 2.25)
    mesh = cabinet(rng, depth, width, height, rng.randint(1, 2), round(width / 0.55))
    room.place(mesh, "furniture", room.by_walls(depth, width, 0.05))


def counter(room: Room, longest: float = 3.6) -> None:
    """A run of kitchen units, mostly with cupboards above, or an island."""
    rng = room.rng
    width = rng.uniform(0.3, 1) * longest + 0.3
    doors, island = round(width / 0.45), longest > 2 and rng.random() < 0.15
    mesh = centred(cabinet(rng, 0.6, width, rng.uniform(0.82, 0.94), rng.choice((1, 1, 3)), doors))
    if not (units := room.place(mesh, "furniture", room.in_the_open(0.2) if island else room.by_walls(0.62, width))):
        return
    strew(room, units, 12)
    if longest > 2 and not island and rng.random() < 0.8:
        above = units.spot.by(-0.13, up=rng.uniform(1.35, 1.5))
        room.place(cabinet(rng, 0.33, width, rng.uniform(0.6, 0.8), 1, doors), "furniture", [above])


def washing(room: Room) -> None:
    rng = room.rng
    if (tub := room.furnish("bathtub", clearance=0)) and rng.random() < 0.5:
        drawn = tub.size[1] * rng.uniform(0.15, 0.6)
        spot = tub.spot.by(tub.size[0] / 2 - 0.08, rng.choice((-1, 1)) * (tub.size[1] - drawn) / 2, tub.size[2])
        room.add(curtain(room, drawn, 1.5), spot, "objects")
    room.furnish("toilet", clearance=0.05)
    counter(room, 1.0)


def _seat(room: Room, table: Piece, chair: Mesh, edge: float, left: float, side: float) -> None:
    """Tucked in or pulled out, at a side of the table whose edge is that far from its middle."""
    rng = room.rng
    tucked = rng.random() < 0.65
    out, turn = (
        (rng.uniform(-0.14, 0.1), rng.gauss(0, 0.07)) if tucked else (rng.uniform(0.15, 0.55), rng.gauss(0, 0.6))
    )
    room.place(chair, "chair", [table.spot.by(turn=side).by(edge + out, left, turn=pi + turn)], under=table)
