"""The `tabletop` task: telling the objects on a table apart, learned from simulated tables and labelled real ones."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from pointsight.errors import PointsightError
from pointsight.evaluation.instances import f_measure, match_instances
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.labels import NO_LABEL
from pointsight.geometry.pose import transform, yaw_rotation
from pointsight.io.datasets import open_dataset
from pointsight.models.instances import (
    BACKGROUND,
    OBJECT,
    SUPPORT,
    VOTE_UNIT,
    InstanceNetwork,
    InstanceSettings,
    agreement,
    describe,
)
from pointsight.models.weights import load_weights
from pointsight.ops.device import upload
from pointsight.ops.relief import RAISED, survey
from pointsight.ops.sparse.grid import Grid
from pointsight.perception.tabletop.separate import separate
from pointsight.perception.tabletop.support import find_support
from pointsight.simulation.tabletop.clutter import SURROUNDINGS, TABLE, Shape, View, crowd, look_at
from pointsight.simulation.tabletop.items import Item, read_items
from pointsight.simulation.tabletop.layouts import lay_out
from pointsight.simulation.tabletop.procedural import procedural_items
from pointsight.training.recipe import Recipe
from pointsight.training.task import Task

MEMBERS, SEEDS = 1024, 96  # voxels of each scene that are compared, and those of them that are tried as seeds
MOST_VOXELS = 16_000  # a scene with more is drawn again
PILES = 0.15  # the share of simulated scenes that physics settles, which is slow
SIZES = ((0.3, 1.0, 2), (0.6, 1.2, 14), (0.8, 2.0, 14), (0.8, 3.0, 9))  # least and greatest scale, and most objects
LONGEST = 0.35  # m
GROCERIES = ("carton", "can", "vessel")  # alike, and so the hardest to tell apart when they touch


class InstanceRecipe(Recipe):
    model: InstanceSettings = InstanceSettings()
    meshes: Path | None = Field(default=None, description="A folder of objects, of which the train split is used")
    procedural: int = Field(default=2000, ge=10, description="Made-up objects")
    scenes: Path | None = Field(default=None, description="Real depth scenes with segments, split into train and val")
    real_share: float = Field(default=0.1, ge=0, le=1)
    batch: PositiveInt = Field(default=12, description="Scenes")
    validated: NonNegativeInt = Field(default=60, description="Simulated scenes")


class Example(NamedTuple):
    keys: Ints
    features: Floats
    centroids: Floats
    label: Ints
    weight: Floats  # of each label, so that small objects and nearly empty tables count
    members: Ints  # (MEMBERS,) voxels on objects, with small objects drawn more often than their size would give
    number: Ints  # (MEMBERS,) their objects
    centre: Floats  # (MEMBERS, 3) the middle of what shows of those


class InstanceTask(Task):
    RECIPE = InstanceRecipe
    network: InstanceNetwork

    def __init__(self, recipe: InstanceRecipe, cache: Path) -> None:
        self.network = (
            load_weights(recipe.weights, InstanceNetwork) if recipe.weights else InstanceNetwork(recipe.model)
        )
        self.recipe, self.voxel, root = recipe, self.network.settings.voxel, recipe.data_root
        self.scanned = read_items(root / recipe.meshes, "train") if recipe.meshes else []
        self.made = procedural_items(recipe.procedural, recipe.seed)
        self.groceries = [item for item in self.made if item.name in GROCERIES]
        self.real = _real_views(root / recipe.scenes, "train") if recipe.scenes else []

    def batch(self, rng: np.random.Generator) -> list[Example]:
        examples: list[Example] = []
        while len(examples) < self.recipe.batch:
            real = self.real and rng.random() < self.recipe.real_share
            view = _varied(self.real[rng.integers(len(self.real))], rng) if real else self._simulate(rng)
            if (view.number > 0).any() and len((example := _example(view, self.voxel, rng)).keys) < MOST_VOXELS:
                examples += [example] if len(example.members) else []
        return examples

    def losses(self, batch: list[Example]) -> dict[str, Tensor]:
        device, starts = next(self.network.parameters()).device, np.cumsum([0] + [len(each.keys) for each in batch])
        keys, *parts, members, number, centre = zip(*batch, strict=True)
        features, centroids, label, weight = (upload(np.concatenate(part), device) for part in parts)
        chosen, owner, middle = (
            upload(part, device) for part in (np.stack(members) + starts[:-1, None], np.stack(number), np.stack(centre))
        )
        output = self.network(features, centroids, Grid.of_batch(keys))

        place, reach, quality = output.place[chosen], output.reach[chosen[:, :SEEDS]], output.quality[chosen[:, :SEEDS]]
        logits, same = agreement(place[:, :SEEDS], reach, place), owner[:, :SEEDS, None] == owner[:, None]
        chance, inside = logits.sigmoid(), logits > 0
        overlap = (inside & same).sum(2) / (inside | same).sum(2)
        return {
            "labels": (cross_entropy(output.labels, label, reduction="none") * weight).sum() / weight.sum(),
            "votes": 0.5 * torch.log1p((place[..., :3] - middle).norm(dim=2) / (0.3 * VOTE_UNIT)).mean(),
            "pairs": 3 * binary_cross_entropy_with_logits(logits, same.float()),
            "masks": 2 * (1 - 2 * (chance * same).sum(2) / (chance.sum(2) + same.sum(2))).mean(),
            "quality": 0.5 * binary_cross_entropy_with_logits(quality, overlap),
        }

    def validate(self, network: InstanceNetwork) -> dict[str, float]:
        rng = np.random.default_rng([self.recipe.seed, 1])
        sets = {"simulated": [self._simulate(rng) for _ in range(self.recipe.validated)]}
        if self.recipe.scenes:
            sets["real"] = _real_views(self.recipe.data_root / self.recipe.scenes, "val")
        counts = {
            name: [match_instances(separate(network, xyz, eye).instance, number.clip(0)) for xyz, number, eye in views]
            for name, views in sets.items()
        }
        return {f"{name}/f_measure": f_measure(np.sum(each, 0)) for name, each in counts.items() if each}

    def _simulate(self, rng: np.random.Generator) -> View:
        view = look_at(rng, self._pile(rng) if rng.random() < PILES else self._crowd(rng))
        askew = np.append(rng.normal(0, 0.002, 2), 0).astype(np.float32)  # as a fitted plane is
        view.xyz[:, 2] += view.xyz @ askew
        try:
            return _raised(view)
        except PointsightError:  # no table shows
            return self._simulate(rng)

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

    def _draw(self, rng: np.random.Generator, made: list[Item], scanned: float, count: int) -> list[Item]:
        libraries = [self.scanned if self.scanned and rng.random() < scanned else made for _ in range(count)]
        return [library[rng.integers(len(library))] for library in libraries]


def _raised(view: View) -> View:
    raised = survey(view.xyz).kind == RAISED
    return View(view.xyz.compress(raised, 0), view.number[raised], view.eye)


@lru_cache(maxsize=2)
def _real_views(path: Path, split: str) -> list[View]:
    views = []
    for scan in open_dataset(path, split):
        if scan.labels is None:
            raise PointsightError(f"{path / scan.name} has no segments.png to learn from")
        seen = np.isfinite(scan.cloud.xyz[:, 2])
        pose = find_support(xyz := scan.cloud.xyz[seen])
        number = np.where(scan.labels.label == NO_LABEL, SURROUNDINGS, scan.labels.instance.astype(np.int64))[seen]
        views.append(_raised(View(transform(pose, xyz), number, transform(pose, np.zeros((1, 3)))[0])))
    return views


def _varied(view: View, rng: np.random.Generator) -> View:
    scale = rng.uniform(0.5, 1.1) * np.exp(rng.normal(0, 0.15, 3)) * (rng.choice((-1, 1)), 1, 1)
    change = yaw_rotation(rng.uniform(0, 2 * np.pi)) * scale
    kept = slice(rng.integers(4), None, rng.integers(1, 5))
    return View(view.xyz[kept] @ change.T.astype(np.float32), view.number[kept], change @ view.eye)


def _example(view: View, size: float, rng: np.random.Generator) -> Example:
    voxels, features = describe(view.xyz, view.eye if rng.random() < 0.92 else np.zeros(3), size)
    number = np.empty(len(voxels), np.int64)
    number[voxels.of_point] = view.number
    label = np.select([number == TABLE, number == SURROUNDINGS], [SUPPORT, BACKGROUND], OBJECT)
    on = np.flatnonzero(number > 0)
    counts = np.bincount(number[on], minlength=1)
    weight = counts[number[on]] ** -0.5
    members = rng.choice(on, MEMBERS, p=weight / weight.sum()) if len(on) else on
    sums = np.stack([np.bincount(number[on], axis, 1) for axis in voxels.centroids[on].T], 1)
    centre = (sums / np.maximum(counts, 1)[:, None]).astype(np.float32)[number[members]]
    stress = np.full(len(voxels), len(voxels) ** -0.5, np.float32)
    stress[on] *= np.clip(15 * weight, 1, 3)
    return Example(voxels.keys, features, voxels.centroids, label, stress, members, number[members], centre)
