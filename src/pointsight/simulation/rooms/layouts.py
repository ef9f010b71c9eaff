"""Kinds of room, and what each holds."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from pointsight.errors import PointsightError
from pointsight.simulation.rooms import groups as g
from pointsight.simulation.rooms.clutter import litter
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.room import Room, Spot
from pointsight.simulation.rooms.shell import build_shell, decorate

LANE = (4.6, 2.1)  # m: the floor that is kept clear for a walk, along x in the middle of the room


class Layout(NamedTuple):
    share: float  # of all rooms
    sides: tuple[float, float]  # the shortest and the longest, in metres
    always: tuple[Callable[[Room], None], ...]
    often: tuple[Callable[[Room], None], ...]  # each half of the time


LAYOUTS = {
    "bedroom": Layout(0.28, (3.2, 5.5), (g.sleeping, g.dressing),
                      (g.working, g.dressing, g.storage, g.shelving, g.spare_chair)),
    "living": Layout(0.18, (3.8, 7), (g.lounging, g.television),
                     (g.lounging, g.shelving, g.dining, g.storage, g.spare_chair)),
    "dining": Layout(0.1, (3.5, 6.5), (g.dining,), (g.dining, g.dressing, g.storage, g.counter, g.spare_chair)),
    "kitchen": Layout(0.08, (3, 5.5), (g.counter, g.counter, g.storage), (g.counter, g.dining, g.storage)),
    "office": Layout(0.13, (3, 6.5), (g.working,), (g.working, g.working, g.shelving, g.storage, g.spare_chair)),
    "meeting": Layout(0.08, (4.5, 8), (g.meeting,), (g.dining, g.television, g.storage, g.spare_chair, g.spare_chair)),
    "classroom": Layout(0.05, (5, 9), (g.rows,), (g.working, g.shelving, g.counter, g.storage)),
    "bathroom": Layout(0.1, (2.2, 3.6), (g.washing,), ()),
}  # fmt: skip


def furnished_room(rng: Random, library: Library, kind: str | None = None, *, lane: bool = False) -> Room:
    """With `lane`, the room is large enough to walk in, and nobody stands about."""
    if kind is not None and kind not in LAYOUTS:
        raise PointsightError(f"there is no room {kind!r}; choose from {', '.join(LAYOUTS)}")
    layout = LAYOUTS[kind or rng.choices(list(LAYOUTS), [each.share for each in LAYOUTS.values()])[0]]
    length, width = (rng.uniform(*layout.sides) for _ in range(2))
    if lane:
        length, width = LANE[0] + rng.uniform(2, 3.5), LANE[1] + rng.uniform(2.5, 4.5)
    room = Room(rng, library, length, width)
    if lane:
        room.claim(Spot(), (*LANE, 2.0))
    build_shell(room)
    for group in (*layout.always, *(each for each in layout.often if rng.random() < 0.5)):
        group(room)
    for group in (g.lounging, g.working, g.shelving, g.spare_chair, g.dressing) * lane:  # or it would be bare
        group(room)
    litter(room, people=not lane)
    decorate(room)
    return room
