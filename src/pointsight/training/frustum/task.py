"""The `frustum` task. Every frustum lies on the device that trains, so a batch is only a list of their numbers."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pointsight.evaluation.scorer import Scorer
from pointsight.geometry.arrays import Ints
from pointsight.geometry.sightings import Sightings
from pointsight.io.datasets import open_dataset
from pointsight.io.sighting_files import NOTHING, read_sightings
from pointsight.models.frustum.network import FrustumNetwork
from pointsight.models.voting import VotingNetwork
from pointsight.models.weights import load_weights
from pointsight.ops.device import upload
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.settings import PipelineSettings
from pointsight.training.frustum.augment import Dice, Draft, augment
from pointsight.training.frustum.losses import losses
from pointsight.training.frustum.recipe import FrustumRecipe
from pointsight.training.frustum.shelf import MOST_POINTS, SHADES, Shelf
from pointsight.training.frustum.sources import load_shelf
from pointsight.training.sources import locate
from pointsight.training.task import Task, headlines, load_or_build

HEADLINES = ("kitti/*/3d/moderate/r40", "kitti/car/bev/moderate/r40")


class FrustumTask(Task):
    RECIPE = FrustumRecipe
    network: FrustumNetwork

    def __init__(self, recipe: FrustumRecipe, cache: Path) -> None:
        self.recipe = recipe
        self.network = load_or_build(FrustumNetwork, recipe.model, recipe.weights)
        if recipe.box_weights and not recipe.weights:
            ours, theirs = (
                self.network.refiner.boxnet,
                load_weights(recipe.box_weights, VotingNetwork).boxnet.state_dict(),
            )
            shapes = {name: value.shape for name, value in ours.state_dict().items() if not name.startswith("context")}
            ours.load_state_dict(
                {name: theirs[name] for name in shapes if theirs[name].shape == shapes[name]}, strict=False
            )
        classes, cache = self.network.settings.classes, (recipe.cache or cache).expanduser()
        shelves = [load_shelf(source, classes, recipe.data_root, cache) for source in recipe.data]
        chances = np.concatenate(
            [source.share * shelf.chances() for source, shelf in zip(recipe.data, shelves, strict=True)]
        )
        self.shelf, self._odds = Shelf.join(shelves), chances.cumsum() / chances.sum()
        self._tensors: list[Tensor] = []
        self.notes = (f"{len(self.shelf)} frustums",)

    def batch(self, rng: np.random.Generator) -> tuple[Ints, int]:
        return np.searchsorted(self._odds[:-1], rng.random(self.recipe.batch)), int(rng.integers(2**62))

    def losses(self, batch: tuple[Ints, int]) -> dict[str, Tensor]:
        (chosen, seed), device = batch, self.network.sizes.device
        dice = Dice(seed, len(chosen), device)
        return losses(
            self.network, *augment(self.draft(upload(chosen, device)), dice, self.network.settings.points), dice
        )

    def draft(self, chosen: Tensor) -> Draft:
        if not self._tensors:
            shelf = self.shelf
            arrays = (
                shelf.points,
                shelf.counts.cumsum() - shelf.counts,
                shelf.counts,
                shelf.rows,
                shelf.windows,
                shelf.kinds,
            )
            self._tensors = [torch.as_tensor(array, device=chosen.device) for array in arrays]
        starts, counts, rows, windows, kinds = (values[chosen] for values in self._tensors[1:])
        column = torch.arange(MOST_POINTS, device=chosen.device)
        points = self._tensors[0][starts[:, None] + column % counts[:, None]].float()
        xyz, (_, _, z, ground, shade, role), edge = points[..., :3] / 100, points.unbind(2), windows[:, 1:].atan()
        strength, kept = torch.where(shade < 0, torch.nan, shade / SHADES), column < counts[:, None]
        return Draft(
            xyz, (z - ground) / 100, strength, role, kept, rows, windows[:, 0], torch.stack([-edge, edge], 1), kinds
        )

    def validate(self, network: FrustumNetwork) -> dict[str, float]:
        if (validation := self.recipe.validation) is None:
            return {}
        root, scorer = self.recipe.data_root, Scorer()
        settings = PipelineSettings(
            stages="frustum", device=self.recipe.device, threads=self.recipe.threads, min_score=0
        )
        pipeline, found = Pipeline(settings, network), read_sightings(locate(root, validation.detections))
        for scan in open_dataset(locate(root, validation.path), validation.split):
            sightings = Sightings(scan.camera, *found.get(scan.name, NOTHING)) if scan.camera else None
            scorer.add(scan, pipeline(Frame(scan.cloud, sightings=sightings)).boxes)
        return headlines(scorer.scores(), HEADLINES)
