"""The `classification` and `part_segmentation` tasks."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from pointsight.errors import PointsightError
from pointsight.evaluation.shapes import class_scores, part_scores
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.shapes import Shape
from pointsight.io.point_sets.modelnet import read_modelnet
from pointsight.io.point_sets.shapenet_part import read_shapenet_part
from pointsight.models.shapes import Classifier, ClassifierSettings, PartSegmenter, PartSettings, standardise
from pointsight.models.weights import load_weights
from pointsight.simulation.parts import simulated_shape
from pointsight.training.pointnets.common import PointRecipe, ShapeSource, beside, draw_seed, start_from
from pointsight.training.task import Task

VALIDATION_SEEDS = 10**9  # made-up validation objects start here, far from those of training


class ShapeRecipe(PointRecipe):
    data: ShapeSource
    validation: ShapeSource | None = None


class ClassificationRecipe(ShapeRecipe):
    model: ClassifierSettings = Field(default=ClassifierSettings(), description="Not used with `weights`")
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
        self.shapes, self.validation = (_sampled(shapes, model.points) for shapes in (training, validation))
        self.classes = _categories(self.shapes, self.validation)
        self.network = start_from(recipe.weights, Classifier, model, classes=self.classes)

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Ints, int]:
        shapes = [self.shapes[index] for index in rng.integers(len(self.shapes), size=self.recipe.batch)]
        return *_stacked(shapes, self.classes), draw_seed(rng)

    def losses(self, batch: tuple[Floats, Ints, int]) -> dict[str, Tensor]:
        xyz, category = beside(self.network, *batch[:2])
        logits, penalty = self.network(self.recipe.augment(xyz, batch[2])[0])
        return {
            "class": cross_entropy(logits, category, label_smoothing=self.recipe.label_smoothing),
            "penalty": penalty,
        }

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
    def read(source: ShapeSource, usual_split: str, first_seed: int) -> Iterable[Shape]:
        if source.path is None:
            return map(simulated_shape, range(first_seed, first_seed + (source.simulate or 0)))
        reader = read_shapenet_part if parts else read_modelnet
        return reader(recipe.data_root / source.path, source.split or usual_split)

    return read(recipe.data, "train", 0), read(recipe.validation, "test", VALIDATION_SEEDS) if recipe.validation else ()


def _sampled(shapes: Iterable[Shape], count: int) -> list[Shape]:
    """In the unit ball, with `count` points each. A shape with fewer repeats some."""
    sampled = []
    for category, xyz, parts in shapes:
        points, some = standardise(xyz, count)
        rows = np.resize(some.numpy(), count)
        sampled.append(Shape(category, points.numpy()[rows], None if parts is None else parts[rows]))
    return sampled


def _categories(training: Sequence[Shape], validation: Sequence[Shape]) -> tuple[str, ...]:
    categories = {shape.category for shape in training}
    if not categories:
        raise PointsightError("the recipe's `data` holds no shapes")
    if unknown := {shape.category for shape in validation} - categories:
        raise PointsightError(f"the recipe's `validation` has {', '.join(sorted(unknown))}, which its `data` lacks")
    return tuple(sorted(categories))


def _stacked(shapes: Sequence[Shape], categories: Sequence[str]) -> tuple[Floats, Ints]:
    return np.stack([shape.xyz for shape in shapes]), np.array([categories.index(shape.category) for shape in shapes])
