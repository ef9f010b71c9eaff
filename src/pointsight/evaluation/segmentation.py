"""The confusion matrix of point labels, and intersection over union."""

import numpy as np

from pointsight.evaluation.rules import IGNORE
from pointsight.evaluation.tally import Sample, Scores, Tally
from pointsight.geometry.arrays import Floats
from pointsight.geometry.labels import Labels

LEAST_POINTS = 200  # a class with fewer true points is left out of the mean
UNLABELLED = "(none)"


def tally_labels(tally: Tally, truth: Labels, result: Labels | None) -> float:
    """Returns the share of the labelled points that are wrong. Classes are matched by name."""
    names = (*(result.names if result else ()), UNLABELLED)
    known = np.isin(truth.label, [index for index, name in enumerate(truth.names) if name != IGNORE])
    given = np.minimum(result.label[known], len(names) - 1) if result else 0
    counts = np.bincount(truth.label[known].astype(np.int64) * len(names) + given)
    wrong = 0
    for cell in np.flatnonzero(counts):
        true_name, given_name = truth.names[cell // len(names)], names[cell % len(names)]
        tally.add(("confusion", true_name, given_name), counts[cell])
        wrong += counts[cell] * (true_name != given_name)
    return float(wrong / max(counts.sum(), 1))


def confusion(sample: Sample) -> tuple[list[str], Floats]:
    """Class names, and points by true class (rows) and given class (columns)."""
    cells = sample.under("confusion")
    names = list(dict.fromkeys([true for true, _ in cells] + sorted(given for _, given in cells)))
    matrix = np.zeros((len(names), len(names)))
    for true, given in cells:
        matrix[names.index(true), names.index(given)] = sample.total(("confusion", true, given))[0]
    return names, matrix


def label_scores(sample: Sample) -> Scores:
    names, matrix = confusion(sample)
    points, right = matrix.sum(1), matrix.diagonal()
    iou = 100 * right / np.maximum(points + matrix.sum(0) - right, 1)
    scores = {f"iou/{name}": float(value) for name, value, count in zip(names, iou, points, strict=True) if count}
    if (points >= LEAST_POINTS).any():
        scores["iou/mean"] = float(iou[points >= LEAST_POINTS].mean())
    if points.any():
        scores["labels/accuracy"] = float(100 * right.sum() / points.sum())
    return scores
