"""The usual scores of ModelNet and ShapeNetPart, in percent."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pointsight.geometry.arrays import Ints
from pointsight.geometry.shapes import Shape


def class_scores(truth: Ints, guess: Ints) -> dict[str, float]:
    by_class = [np.mean(guess[truth == each] == each) for each in np.unique(truth)]
    return {"accuracy": float(100 * np.mean(guess == truth)), "accuracy/class_mean": float(100 * np.mean(by_class))}


def part_scores(
    shapes: Sequence[Shape], guesses: Sequence[Ints], parts: Mapping[str, Sequence[int]]
) -> dict[str, float]:
    """A shape's IoU is the mean over its category's parts, where one that is absent and not guessed counts as 1."""
    ious = defaultdict(list)
    for (category, _, truth), guess in zip(shapes, guesses, strict=True):
        assert truth is not None
        numbers = np.union1d(parts[category], truth)[:, None]
        both, either = (join(truth == numbers, guess == numbers).sum(1) for join in (np.logical_and, np.logical_or))
        ious[category].append(100 * np.where(either, both / np.maximum(either, 1), 1).mean())
    means = {f"iou/{category}": float(np.mean(values)) for category, values in sorted(ious.items())}
    over_shapes, over_categories = np.concatenate(list(ious.values())).mean(), np.mean(list(means.values()))
    return means | {"iou/shape_mean": float(over_shapes), "iou/category_mean": float(over_categories)}
