"""Every kind of thing that a place can hold. Each has many variants, which are built on first use and kept."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from random import Random

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.labels import STREET_LABELS
from pointsight.simulation.meshes import Mesh
from pointsight.simulation.shapes import clutter, people, plants, structures, vehicles


@dataclass(frozen=True)
class Kind:
    build: Callable[[Random], Mesh]
    label: str
    variants: int = 60
    margin: tuple[float, float, float] | None = None  # metres by which its box exceeds its hull; None for no box
    leans: bool = False  # with the ground; otherwise it stands upright


# Margins follow KITTI's training boxes: tight on vehicles, whose mirrors they leave out, and loose on people.
_CAR = (0.04, 0.02 - 2 * vehicles.MIRROR, 0.04)
_TRUCK = (0.1, 0.06, 0.05)
_PERSON = (0.2, 0.04, 0.04)

KINDS = {
    "car": Kind(vehicles.car, "car", 400, _CAR, leans=True),
    "large_car": Kind(vehicles.large_car, "car", 150, _CAR, leans=True),
    "van": Kind(vehicles.van, "car", 80, _CAR, leans=True),
    "truck": Kind(vehicles.truck, "truck", 80, _TRUCK, leans=True),
    "bus": Kind(vehicles.bus, "truck", 30, _TRUCK, leans=True),
    "trailer": Kind(vehicles.trailer, "truck", 20, _TRUCK, leans=True),
    "walker": Kind(people.walker, "pedestrian", 150, _PERSON),
    "bystander": Kind(people.bystander, "pedestrian", 100, _PERSON),
    "cyclist": Kind(people.cyclist, "cyclist", 120, (0.03, 0.0, 0.06)),
    "bicycle": Kind(people.bicycle, "cyclist", 20),
    "motorcycle": Kind(people.motorcycle, "cyclist", 20),
    "dog": Kind(people.dog, "other", 20),
    "tree": Kind(plants.tree, "vegetation", 120),
    "thicket": Kind(plants.thicket, "vegetation", 100),
    "conifer": Kind(plants.conifer, "vegetation", 40),
    "bush": Kind(plants.bush, "vegetation", 200),
    "hedge": Kind(plants.hedge, "vegetation", 100, leans=True),
    "weeds": Kind(plants.weeds, "vegetation", leans=True),
    "house": Kind(structures.house, "building", 100),
    "block": Kind(structures.block, "building", 100),
    "garage": Kind(structures.garage, "building", 30),
    "fence": Kind(structures.fence, "fence", 120, leans=True),
    "guard_rail": Kind(structures.guard_rail, "fence", 12, leans=True),
    "lamp": Kind(structures.lamp, "pole"),
    "sign": Kind(structures.sign, "pole"),
    "marker": Kind(structures.marker, "pole", 5),
    "street_furniture": Kind(clutter.street_furniture, "other", 250),
    "goods": Kind(clutter.goods, "other", 80, leans=True),
    "litter": Kind(clutter.litter, "other", leans=True),
    "shelter": Kind(clutter.shelter, "other", 15),
    "furniture": Kind(clutter.furniture, "other", 200),
    "small_object": Kind(clutter.small_object, "other", 12, leans=True),
}


@dataclass(frozen=True)
class Shape:
    kind: str
    mesh: Mesh  # centred in x and y, except for trees and poles, which keep their foot at the origin
    size: tuple[float, float, float]  # of the hull above z = 0


def pick(rng: Random, kind: str) -> Shape:
    return _variant(kind, rng.randrange(KINDS[kind].variants))


@cache
def _variant(kind: str, number: int) -> Shape:
    mesh = KINDS[kind].build(Random(f"{kind} {number}"))
    mesh.surfaces[mesh.surfaces[:, -1] == 0, -1] = STREET_LABELS.index(KINDS[kind].label)  # unless it has its own
    low, high = bounds(mesh.vertices)
    if kind in ("tree", "lamp", "sign"):  # their tops overhang whatever is near
        return Shape(kind, mesh, (0.4, 0.4, float(high[2])))
    centred = mesh.moved((low + high) * (-0.5, -0.5, 0))
    return Shape(kind, centred, (float(high[0] - low[0]), float(high[1] - low[1]), float(high[2])))


def bounds(vertices: Floats) -> tuple[Floats, Floats]:
    columns = np.ascontiguousarray(vertices.T)
    return columns.min(1), columns.max(1)
