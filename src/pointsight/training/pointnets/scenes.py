"""The `scene_segmentation` task: learns from blocks at random places, and validates whole scenes."""

from pathlib import Path

import numpy as np
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from pointsight.errors import PointsightError
from pointsight.evaluation.segmentation import label_scores, tally_labels
from pointsight.evaluation.tally import Sample, Tally
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.labels import NO_LABEL, Labels
from pointsight.io.point_sets.scenes import read_scenes
from pointsight.models.scenes import SceneSegmenter, SceneSettings, Thinned
from pointsight.models.weights import load_weights
from pointsight.training.pointnets.common import PointRecipe, PointSource, beside, draw_seed, start_from
from pointsight.training.sources import locate
from pointsight.training.task import Task


class SceneRecipe(PointRecipe):
    model: SceneSettings = Field(default=SceneSettings(), description="Not used with `weights`")
    data: PointSource
    validation: PointSource | None = None


class SceneTask(Task):
    RECIPE = SceneRecipe
    network: SceneSegmenter

    def __init__(self, recipe: SceneRecipe, cache: Path) -> None:
        self.recipe = recipe
        model = load_weights(recipe.weights, SceneSegmenter).settings if recipe.weights else recipe.model
        self.points = model.points
        self.scenes: list[tuple[Thinned, Ints]] = []
        for scene in read_scenes(locate(recipe.data_root, recipe.data.path), recipe.data.split):
            if (scene.label != NO_LABEL).any():
                points, of_point = Thinned.of(scene.xyz, scene.colour, model)
                label = np.empty(len(points), np.uint16)
                label[of_point] = scene.label
                self.scenes.append((Thinned(points, of_point[:0].copy()), label))
        if not self.scenes:
            raise PointsightError(f"{locate(recipe.data_root, recipe.data.path)} holds no labelled points")
        self.network = start_from(recipe.weights, SceneSegmenter, model, classes=scene.names)
        counts = sum(np.bincount(label, minlength=NO_LABEL)[: len(scene.names)] for _, label in self.scenes)
        self.class_weights = (1 / np.sqrt(0.005 + counts / np.sum(counts))).astype(np.float32)
        if recipe.validation:  # a wrong path should stop the run now, and not at its end
            next(read_scenes(locate(recipe.data_root, recipe.validation.path), recipe.validation.split), None)

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Ints, int]:
        blocks, labels = [], []
        for scene, label in (self.scenes[index] for index in rng.integers(len(self.scenes), size=self.recipe.batch)):
            x, y = scene.points[:, 0], scene.points[:, 1]
            centre = scene.points[rng.integers(len(x)), :2] + rng.uniform(-0.9, 0.9, 2).astype(np.float32)
            inside = np.flatnonzero((np.abs(x - centre[0]) <= 1) & (np.abs(y - centre[1]) <= 1))
            rows = np.resize(rng.permutation(inside), self.points)
            blocks.append(scene.block(rows, centre))
            labels.append(label[rows])
        return np.stack(blocks), np.stack(labels).astype(np.int64), draw_seed(rng)

    def losses(self, batch: tuple[Floats, Ints, int]) -> dict[str, Tensor]:
        blocks, labels, weights = beside(self.network, *batch[:2], self.class_weights)
        blocks, rows = self.recipe.augment(blocks, batch[2])
        logits, penalty = self.network(blocks)
        truth = labels.gather(1, rows).flatten()
        surprise = cross_entropy(logits.flatten(0, 1), truth, weights, ignore_index=NO_LABEL, reduction="sum")
        return {"label": surprise / (truth != NO_LABEL).sum().clamp(min=1) / weights.mean(), "penalty": penalty}

    def validate(self, network: SceneSegmenter) -> dict[str, float]:
        if (source := self.recipe.validation) is None:
            return {}
        tally = Tally()
        tally.periods = 1
        for names, xyz, label, colour in read_scenes(locate(self.recipe.data_root, source.path), source.split):
            if len(xyz):
                result = network.segment(xyz, colour)
                tally_labels(tally, Labels(names, label, result.confidence, result.instance), result)
        return label_scores(Sample(tally))
