"""The `classification` and `part_segmentation` tasks."""

import copy
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from pointsight.errors import PointsightError
from pointsight.evaluation.shapes import class_scores, part_scores
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.shapes import Shape
from pointsight.io.point_sets.modelnet import read_modelnet
from pointsight.io.point_sets.shapenet_part import read_shapenet_part
from pointsight.models.shapes import Classifier, ClassifierSettings, PartSegmenter, PartSettings, standardise
from pointsight.models.weights import load_weights
from pointsight.ops.points import farthest_points, group
from pointsight.simulation.parts import simulated_shape
from pointsight.training.pointnets.common import PointRecipe, beside, draw_seed, start_from
from pointsight.training.sources import PathOrSimulated, locate
from pointsight.training.task import Task

KEPT = 1024  # points of each training shape, at least, for a classifier's steps to sample from
SETTLING_BATCHES = 30
VALIDATION_SEEDS = 10**9  # made-up validation objects start here, far from those of training


class ShapeRecipe(PointRecipe):
    data: PathOrSimulated = Field(description="Its split is train, unless it names one")
    validation: PathOrSimulated | None = Field(default=None, description="Its split is test, unless it names one")


class ClassificationRecipe(ShapeRecipe):
    model: ClassifierSettings = Field(default=ClassifierSettings(), description="Not used with `weights`")
    batch_points: PositiveInt | None = Field(default=None, description="Sampled afresh each step; at most model.points")
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)


class PartRecipe(ShapeRecipe):
    model: PartSettings = Field(default=PartSettings(), description="Not used with `weights`")


class ClassificationTask(Task):
    RECIPE = ClassificationRecipe
    network: Classifier

    def __init__(self, recipe: ClassificationRecipe, cache: Path) -> None:
        self.recipe = recipe
        model = load_weights(recipe.weights, Classifier).settings if recipe.weights else recipe.model
        training, validation = _read(recipe, parts=False)
        self.points, self.batch_points = model.points, min(model.points, recipe.batch_points or model.points)
        self.shapes, self.validation = _sampled(training, max(model.points, KEPT)), _sampled(validation, model.points)
        self.classes = _categories(self.shapes, self.validation)
        self.network = start_from(recipe.weights, Classifier, model, classes=self.classes)

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Ints, int]:
        shapes = [self.shapes[index] for index in rng.integers(len(self.shapes), size=self.recipe.batch)]
        return *_stacked(shapes, self.classes), draw_seed(rng)

    def losses(self, batch: tuple[Floats, Ints, int]) -> dict[str, Tensor]:
        xyz, category = beside(self.network, *batch[:2])
        xyz, _ = self.recipe.augment(_thinned(xyz, self.batch_points, batch[2]), batch[2])
        logits, penalty = self.network(xyz)
        return {
            "class": cross_entropy(logits, category, label_smoothing=self.recipe.label_smoothing),
            "penalty": penalty,
        }

    @torch.no_grad()
    def finish(self, network: Classifier) -> None:
        """Maxima grow with the number of points, so the norms take their statistics from shapes as they are read."""
        steady, rng = self.recipe.augment.model_copy(update={"input_dropout": 0.0}), np.random.default_rng(0)
        settled = copy.deepcopy(network).train()
        for done in range(SETTLING_BATCHES):
            for norm in (module for module in settled.modules() if isinstance(module, nn.BatchNorm1d)):
                norm.momentum = 1 / (done + 1)
            xyz, _, seed = self.batch(rng)
            settled(steady(_thinned(beside(network, xyz)[0], self.points, seed), seed)[0])
        network.load_state_dict(settled.state_dict())

    @torch.no_grad()
    def validate(self, network: Classifier) -> dict[str, float]:
        if not self.validation:
            return {}
        xyz, truth = _stacked(self.validation, self.classes)
        guesses = [network(part)[0].argmax(1) for part in beside(network, xyz)[0].split(self.recipe.batch)]
        return class_scores(truth, torch.cat(guesses).cpu().numpy())


class PartTask(Task):
    RECIPE = PartRecipe
    network: PartSegmenter

    def __init__(self, recipe: PartRecipe, cache: Path) -> None:
        self.recipe = recipe
        model = load_weights(recipe.weights, PartSegmenter).settings if recipe.weights else recipe.model
        training, validation = _read(recipe, parts=True)
        self.shapes, self.validation = _sampled(training, model.points), list(validation)
        seen: dict[str, set[int]] = {category: set() for category in _categories(self.shapes, self.validation)}
        for category, _, parts in self.shapes:
            seen[category].update(np.unique(np.asarray(parts)).tolist())
        self.parts = {category: tuple(sorted(parts)) for category, parts in seen.items()}
        self.network = start_from(recipe.weights, PartSegmenter, model, parts=self.parts)
        self.first_output = {name: self.network.outputs.index((name, parts[0])) for name, parts in self.parts.items()}

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Ints, Ints, int]:
        shapes = [self.shapes[index] for index in rng.integers(len(self.shapes), size=self.recipe.batch)]
        outputs = [self.first_output[name] + np.searchsorted(self.parts[name], parts) for name, _, parts in shapes]
        return *_stacked(shapes, list(self.parts)), np.stack(outputs), draw_seed(rng)

    def losses(self, batch: tuple[Floats, Ints, Ints, int]) -> dict[str, Tensor]:
        xyz, category, outputs = beside(self.network, *batch[:3])
        xyz, rows = self.recipe.augment(xyz, batch[3])
        logits, penalty = self.network(xyz, category)
        return {"part": cross_entropy(logits.flatten(0, 1), outputs.gather(1, rows).flatten()), "penalty": penalty}

    def validate(self, network: PartSegmenter) -> dict[str, float]:
        guesses = [network.segment(shape.xyz, shape.category) for shape in self.validation]
        return part_scores(self.validation, guesses, self.parts) if guesses else {}


def _read(recipe: ShapeRecipe, *, parts: bool) -> tuple[Iterable[Shape], Iterable[Shape]]:
    def read(source: PathOrSimulated, usual_split: str, first_seed: int) -> Iterable[Shape]:
        if source.path is None:
            return map(simulated_shape, range(first_seed, first_seed + (source.simulate or 0)))
        reader = read_shapenet_part if parts else read_modelnet
        return reader(locate(recipe.data_root, source.path), source.split or usual_split)

    return read(recipe.data, "train", 0), read(recipe.validation, "test", VALIDATION_SEEDS) if recipe.validation else ()


def _sampled(shapes: Iterable[Shape], count: int) -> list[Shape]:
    """In the unit ball, with `count` points each. A shape with fewer repeats some."""
    sampled = []
    for category, xyz, parts in shapes:
        points, some = standardise(xyz, count)
        rows = np.resize(some.numpy(), count)
        sampled.append(Shape(category, points.numpy()[rows], None if parts is None else parts[rows]))
    return sampled


def _thinned(xyz: Tensor, count: int, seed: int) -> Tensor:
    """Farthest points, from a random start."""
    if count == xyz.shape[1]:
        return xyz
    xyz = xyz.roll(seed % xyz.shape[1], 1)
    return group(xyz, farthest_points(xyz, count))


def _categories(training: Sequence[Shape], validation: Sequence[Shape]) -> tuple[str, ...]:
    categories = {shape.category for shape in training}
    if not categories:
        raise PointsightError("the recipe's `data` holds no shapes")
    if unknown := {shape.category for shape in validation} - categories:
        raise PointsightError(f"the recipe's `validation` has {', '.join(sorted(unknown))}, which its `data` lacks")
    return tuple(sorted(categories))


def _stacked(shapes: Sequence[Shape], categories: Sequence[str]) -> tuple[Floats, Ints]:
    return np.stack([shape.xyz for shape in shapes]), np.array([categories.index(shape.category) for shape in shapes])
