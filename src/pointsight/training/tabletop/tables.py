"""Tables to learn from, as the points that rise from each: simulated ones, and labelled real ones."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.labels import NO_LABEL
from pointsight.geometry.pose import transform, yaw_rotation
from pointsight.io.datasets import open_dataset
from pointsight.ops.relief import RAISED, survey
from pointsight.perception.tabletop.support import find_support
from pointsight.simulation.tabletop.clutter import SURROUNDINGS, Shape, View, crowd, look_at
from pointsight.simulation.tabletop.items import Item, read_items
from pointsight.simulation.tabletop.layouts import lay_out
from pointsight.simulation.tabletop.procedural import procedural_items

PILES = 0.15  # the share of simulated scenes that physics settles, which is slow
SIZES = ((0.3, 1.0, 2), (0.6, 1.2, 14), (0.8, 2.0, 14), (0.8, 3.0, 9))  # least and greatest scale, and most objects
LONGEST = 0.35  # m
GROCERIES = ("carton", "can", "vessel")  # alike, and so the hardest to tell apart when they touch


class SimulatedTables:
    def __init__(self, meshes: Path | None, procedural: int, seed: int) -> None:
        self.scanned = read_items(meshes, "train") if meshes else []
        self.made = procedural_items(procedural, seed)
        self.groceries = [item for item in self.made if item.name in GROCERIES]

    def view(self, rng: np.random.Generator) -> View:
        view = look_at(rng, self._pile(rng) if rng.random() < PILES else self._crowd(rng))
        askew = np.append(rng.normal(0, 0.002, 2), 0).astype(np.float32)  # as a fitted plane is
        view.xyz[:, 2] += view.xyz @ askew
        try:
            return _raised(view)
        except PointsightError:  # no table shows
            return self.view(rng)

    def _pile(self, rng: np.random.Generator) -> list[Shape]:
        layout = lay_out(rng, self._draw(rng, self.made, 0.5, rng.integers(3, 7)), "pile")
        return [
            (transform(pose, item.vertices), item.faces) for item, pose in zip(layout.items, layout.poses, strict=True)
        ]

    def _crowd(self, rng: np.random.Generator) -> list[Shape]:
        """A few trinkets, or hand-sized things, or groceries and pots up to three times as large."""
        (least, largest, most), shapes = SIZES[rng.integers(len(SIZES))], []
        made, scanned = (self.groceries, 0.1) if rng.random() < largest / 4 else (self.made, 0.4)
        for item in self._draw(rng, made, scanned, rng.integers(most) + 1):
            vertices = item.vertices * rng.uniform(least, largest) * np.exp(rng.normal(0, 0.2, 2))[[0, 0, 1]]
            shapes.append((vertices * min(1, LONGEST / np.ptp(vertices, axis=0).max()), item.faces))
        return crowd(rng, shapes)

    def _draw(self, rng: np.random.Generator, made: list[Item], scanned: float, count: int | np.integer) -> list[Item]:
        libraries = [self.scanned if self.scanned and rng.random() < scanned else made for _ in range(count)]
        return [library[rng.integers(len(library))] for library in libraries]


def _raised(view: View) -> View:
    raised = survey(view.xyz).kind == RAISED
    return View(view.xyz.compress(raised, 0), view.number[raised], view.eye)


@lru_cache(maxsize=2)
def real_views(path: Path, split: str) -> list[View]:
    views = []
    for scan in open_dataset(path, split):
        if scan.labels is None:
            raise PointsightError(f"{path / scan.name} has no segments.png to learn from")
        seen = np.isfinite(scan.cloud.xyz[:, 2])
        pose = find_support(xyz := scan.cloud.xyz[seen])
        number = np.where(scan.labels.label == NO_LABEL, SURROUNDINGS, scan.labels.instance.astype(np.int64))[seen]
        views.append(_raised(View(transform(pose, xyz), number, transform(pose, np.zeros((1, 3)))[0])))
    return views


def varied(view: View, rng: np.random.Generator) -> View:
    scale = rng.uniform(0.5, 1.1) * np.exp(rng.normal(0, 0.15, 3)) * (rng.choice((-1, 1)), 1, 1)
    change = yaw_rotation(rng.uniform(0, 2 * np.pi)) * scale
    kept = slice(rng.integers(4), None, rng.integers(1, 5))
    return View(view.xyz[kept] @ change.T.astype(np.float32), view.number[kept], change @ view.eye)
