"""The `flownet3d` task: learns from small crops of pairs of sweeps, and validates whole pairs."""

from pathlib import Path

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn import functional

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.io.datasets import open_dataset
from pointsight.models.flownet3d import FlowNet3D, FlowNet3DSettings
from pointsight.perception.learned_flow import displacements
from pointsight.training.flow_pairs import Pair, crop, pairs_of
from pointsight.training.recipe import Recipe
from pointsight.training.sources import draw_source, locate
from pointsight.training.street.recipe import Source
from pointsight.training.task import Task, load_or_build

PITCH = 40.0  # m between the crops of a batch, which lie side by side in one cloud and so need no padding
MOVING = 0.05  # m between sweeps
VALIDATION_SEEDS = 10**9  # simulated validation drives start here, far from those of training


class FlowRecipe(Recipe):
    model: FlowNet3DSettings = Field(FlowNet3DSettings(), description="Not used with `weights`")
    data: tuple[Source, ...] = Field(min_length=1)
    validation: dict[str, Source] = Field({}, description="By the name that starts their scores")
    batch_points: PositiveInt = Field(4000, description="For each process and step")


class FlowTask(Task):
    RECIPE = FlowRecipe
    network: FlowNet3D

    def __init__(self, recipe: FlowRecipe, cache: Path) -> None:
        self.recipe = recipe
        self.network = load_or_build(FlowNet3D, recipe.model, recipe.weights)
        self.sources = [_pairs(source, recipe.data_root, 0) for source in recipe.data]
        self.validation = {
            name: _pairs(source, recipe.data_root, VALIDATION_SEEDS) for name, source in recipe.validation.items()
        }

    def batch(self, rng: np.random.Generator) -> tuple[Floats, ...]:
        crops: list[tuple[Floats, Floats, Floats]] = []
        points = 0
        while points < self.recipe.batch_points:
            pairs = self.sources[draw_source([source.share for source in self.recipe.data], rng)]
            previous, current, moved = crop(pairs[rng.integers(len(pairs))], rng)
            if len(previous):
                place = PITCH * np.array([*divmod(len(crops), 6), 0], np.float32)
                crops.append((previous + place, current + place, moved))
                points += len(current)
        return tuple(map(np.concatenate, zip(*crops, strict=True)))

    def losses(self, batch: tuple[Floats, ...]) -> dict[str, Tensor]:
        previous, current, moved = batch
        (before, _, _), (now, taken, _) = self.network.thin(previous, current), self.network.thin(current, previous)
        guess, logit = (output[0] for output in self.network(before, now))
        truth = torch.from_numpy(moved[taken]).to(guess.device)
        known, truth = truth[:, 0].isfinite(), truth.nan_to_num()
        length = truth.norm(dim=1)
        moving = (length > MOVING).float()
        # Slow things count for more than their metres, and static ones a little, in case they are taken to move.
        weight = known * torch.where(length > MOVING, (0.2 + length).rsqrt(), 0.1)
        error = ((guess - truth).square().sum(1) + 1e-4).sqrt()
        surprise = functional.binary_cross_entropy_with_logits(logit, moving, reduction="none")
        return {
            "displacement": (weight * error).sum() / weight.sum().clamp(min=1),
            "moving": (known * surprise).sum() / known.sum().clamp(min=1),
        }

    def validate(self, network: FlowNet3D) -> dict[str, float]:
        scores = {}
        for name, pairs in self.validation.items():
            truth = np.concatenate([pair.moved for pair in pairs])
            guess = np.concatenate([displacements(network, pair.previous, pair.current) for pair in pairs])
            length, error = np.linalg.norm(truth, axis=1), np.linalg.norm(guess - truth, axis=1)
            moving, static = length > MOVING, length <= MOVING  # unknown points are neither
            if moving.any():
                scores[f"{name}/flow/moving/share"] = float(error[moving].sum() / length[moving].sum())
            if static.any():
                scores[f"{name}/flow/static/error"] = float(error[static].mean())
        return scores


def _pairs(source: Source, root: Path, first_seed: int) -> list[Pair]:
    if source.path is None:
        from pointsight.simulation.street import street_drive

        seeds = range(first_seed, first_seed + (source.simulate or 0))
        drives = (street_drive(seed, 2, source.sensor, height=source.height) for seed in seeds)
        pairs = [pair for drive in drives for pair in pairs_of(drive)]
    else:
        dataset = open_dataset(locate(root, source.path), source.split)
        pairs = [pair for drive in dataset.drives for pair in pairs_of(map(dataset.__getitem__, drive))]
    if not pairs:
        raise PointsightError(f"{source.path or 'the simulation'} holds no two consecutive sweeps with known flow")
    return pairs
