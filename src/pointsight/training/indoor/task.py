"""The `indoor` task: draws reshaped and spliced views of rooms from a recipe's sources, and validates whole frames."""

from pathlib import Path

import numpy as np
from torch import Tensor

from pointsight.models.indoor import IndoorNetwork
from pointsight.perception.settings import PipelineSettings
from pointsight.training.indoor import augment
from pointsight.training.indoor.batch import Batch, Example
from pointsight.training.indoor.losses import losses
from pointsight.training.indoor.recipe import IndoorRecipe
from pointsight.training.indoor.sample import RoomSample
from pointsight.training.indoor.sources import RoomFrames, RoomSamples
from pointsight.training.sources import draw_source
from pointsight.training.voting.inherit import start_network
from pointsight.training.voting.task import VotingTask

SPLICED, NO_FLOOR, SPARSER = 0.5, 0.06, 0.15  # shares of the samples
MOST_AREA = (40.0, 94.0)  # points in a sample times voxel², since a deep room costs far more and teaches no more


class IndoorTask(VotingTask):
    RECIPE = IndoorRecipe
    HEADLINES = ("ap/*/3d/all", "iou/*")
    PIPELINE = PipelineSettings(stages="indoor", min_range=0, max_range=10)
    recipe: IndoorRecipe
    network: IndoorNetwork

    def __init__(self, recipe: IndoorRecipe, cache: Path) -> None:
        self.recipe, self.network = recipe, start_network(IndoorNetwork, recipe.model, recipe.weights)
        self.model, root = self.network.settings, recipe.data_root
        self.sources = [RoomSamples(source, self.model, root, cache) for source in recipe.data]
        self.validation = {name: RoomFrames(each, root, validation=True) for name, each in recipe.validation.items()}
        self.calibration = [RoomFrames(source, root, validation=True) for source in recipe.calibration]

    def batch(self, rng: np.random.Generator) -> Batch:
        examples: list[Example] = []
        while sum(len(example.keys) for example in examples) < self.recipe.batch_voxels:
            sample = self._view(rng)
            if rng.random() < SPLICED:
                sample = augment.splice(sample, self._view(rng), rng)
            sample = augment.narrow(sample, int(rng.uniform(*MOST_AREA) / self.model.voxel**2), rng)
            if rng.random() < NO_FLOOR:
                sample = augment.hide_floor(sample, rng)
            if rng.random() < SPARSER:
                sample = augment.sparser(sample, rng)
            examples.append(Example.of(augment.turn(sample, rng), self.model.voxel, rng))
        return Batch.of(examples, rng)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return losses(self.network, batch)

    def _view(self, rng: np.random.Generator) -> RoomSample:
        samples = self.sources[draw_source([source.share for source in self.recipe.data], rng)]
        return augment.reshape(samples.draw(rng), rng)
