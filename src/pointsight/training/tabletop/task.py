"""Each voxel learns its label, and to agree with the voxels of its own object and with no others."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from pointsight.evaluation.instances import f_measure, match_instances
from pointsight.geometry.arrays import Floats, Ints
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
from pointsight.ops.device import upload
from pointsight.ops.sparse.grid import Grid
from pointsight.perception.tabletop.separate import separate
from pointsight.simulation.tabletop.clutter import SURROUNDINGS, TABLE, View
from pointsight.training.recipe import Recipe
from pointsight.training.sources import locate
from pointsight.training.tabletop.tables import SimulatedTables, real_views, varied
from pointsight.training.task import Task, load_or_build

MEMBERS, SEEDS = 1024, 96  # voxels of each scene that are compared, and those of them that are tried as seeds
MOST_VOXELS = 16_000  # a scene with more is drawn again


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
        self.network = load_or_build(InstanceNetwork, recipe.model, recipe.weights)
        self.recipe, self.voxel, root = recipe, self.network.settings.voxel, recipe.data_root
        self.tables = SimulatedTables(recipe.meshes and locate(root, recipe.meshes), recipe.procedural, recipe.seed)
        self.real = real_views(locate(root, recipe.scenes), "train") if recipe.scenes else []

    def batch(self, rng: np.random.Generator) -> list[Example]:
        examples: list[Example] = []
        while len(examples) < self.recipe.batch:
            real = self.real and rng.random() < self.recipe.real_share
            view = varied(self.real[rng.integers(len(self.real))], rng) if real else self.tables.view(rng)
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
        sets = {"simulated": [self.tables.view(rng) for _ in range(self.recipe.validated)]}
        if self.recipe.scenes:
            sets["real"] = real_views(locate(self.recipe.data_root, self.recipe.scenes), "val")
        counts = {
            name: [match_instances(separate(network, xyz, eye).instance, number.clip(0)) for xyz, number, eye in views]
            for name, views in sets.items()
        }
        return {f"{name}/f_measure": f_measure(np.sum(each, 0)) for name, each in counts.items() if each}


def _example(view: View, size: float, rng: np.random.Generator) -> Example:
    voxels, features = describe(view.xyz, view.eye if rng.random() < 0.92 else np.zeros(3), size)
    number = view.number[voxels.one_point_each()].astype(np.int64)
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
