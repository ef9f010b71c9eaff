"""Plain average precision, over all points of the curve, by class and range."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from pointsight.evaluation.objects import BoxPairs
from pointsight.evaluation.rules import least_iou
from pointsight.evaluation.tally import Sample, Scores, Tally
from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.pose import wrap_angle

BANDS, BAND_EDGES = ("0-20m", "20-40m", "40m+"), np.array([20.0, 40.0])
MEASURES = ("3d", "bev")
WIDTH = 5
SCORE, BAND, HIT, POSITION, HEADING = range(WIDTH)  # the columns of a result's row
CONFIDENT = 0.4  # a wrong box is called false from this score up, since files made for AP hold many weaker ones


@dataclass(frozen=True)
class Mistakes:
    missed: Mask  # of a frame's true boxes
    false: Mask  # of its results


def tally_boxes(tally: Tally, pairs: BoxPairs) -> Mistakes:
    """A result is in the range band of the object that it found, or else in its own."""
    truth, result = pairs.truth, pairs.result
    truth_band, own_band = (np.searchsorted(BAND_EDGES, side.distance, "right") for side in (truth, result))
    for name in set(truth.name[truth.counted]):
        wanted = truth_band[truth.counted & (truth.name == name)]
        tally.add(("objects", str(name)), np.bincount(wanted, minlength=len(BANDS)))
    order = np.argsort(-result.score, kind="stable")
    least = np.array([least_iou(name) for name in result.name], np.float64)
    classes = {str(name): result.name == name for name in set(result.name)}
    for measure, overlap in zip(MEASURES, (pairs.iou_3d, pairs.iou_bev), strict=True):
        found = _match_best_first((overlap >= least) * overlap, order, truth.counted)
        hit = found >= 0
        kept = hit | ((found == -1) & result.counted)
        offset = result.rows[hit] - truth.rows[found[hit]]
        rows = np.zeros((len(found), WIDTH))
        rows[:, SCORE], rows[:, BAND], rows[:, HIT] = result.score, own_band, hit
        rows[hit, BAND] = truth_band[found[hit]]
        rows[hit, POSITION], rows[hit, HEADING] = np.hypot(offset[:, 0], offset[:, 1]), abs(wrap_angle(offset[:, 6]))
        for name, members in classes.items():
            tally.append(("boxes", name, measure), rows[kept & members])
    missed = truth.counted.copy()
    missed[found[hit]] = False
    return Mistakes(missed, kept & ~hit & (result.score >= CONFIDENT))


def box_scores(sample: Sample) -> Scores:
    scores: Scores = {}
    by_class: dict[str, list[float]] = {}
    for (name,) in sample.under("objects"):
        objects = sample.total(("objects", name))
        for measure in MEASURES:
            every_row, every_weight = sample.rows(("boxes", name, measure), WIDTH)
            for band, label in enumerate(("all", *BANDS), -1):
                wanted = objects.sum() if band < 0 else objects[band]
                if not wanted:
                    continue
                weights = every_weight if band < 0 else every_weight * (every_row[:, BAND] == band)
                recall, precision = _precision_recall(every_row, weights, wanted)
                value = 100 * float((np.diff(recall, prepend=0) * precision).sum())
                scores[f"ap/{name}/{measure}/{label}"] = value
                by_class.setdefault(f"ap/mean/{measure}/{label}", []).append(value)
                if measure == "bev":
                    errors = _errors(every_row, weights, wanted)
                    scores |= {f"boxes/{name}/{key}/{label}": error for key, error in errors.items()}
    return scores | {key: float(np.mean(values)) for key, values in by_class.items()}


def precision_at(sample: Sample, name: str, recalls: Floats) -> Floats:
    """A class's curve from above, at any range: 0 for a recall that is never reached."""
    rows, weights = sample.rows(("boxes", name, "bev"), WIDTH)
    recall, precision = _precision_recall(rows, weights, sample.total(("objects", name)).sum())
    return np.append(precision, 0)[np.searchsorted(recall, recalls - 1e-9)]


def _precision_recall(rows: Floats, weights: Ints, wanted: float) -> tuple[Floats, Floats]:
    """Recall at each distinct score, and the best precision at that recall or beyond."""
    last = np.diff(rows[:, SCORE], append=-np.inf) != 0  # equal scores have no order, so they make one step
    hits, claims = np.cumsum(rows[:, HIT] * weights)[last], np.cumsum(weights)[last]
    return hits / wanted, np.maximum.accumulate((hits / np.maximum(claims, 1))[::-1])[::-1]


def _errors(rows: Floats, weights: Ints, wanted: float) -> Scores:
    found = float((rows[:, HIT] * weights).sum())
    false = weights[(rows[:, HIT] == 0) & (rows[:, SCORE] >= CONFIDENT)].sum()
    errors = {"objects": float(wanted), "missed": float(wanted - found), "false": float(false)}
    if found:
        errors["position_error"] = float((rows[:, POSITION] * weights).sum() / found)
        errors["heading_error"] = float(np.degrees((rows[:, HEADING] * weights).sum() / found))
    return errors


@njit(cache=True, nogil=True)
def _match_best_first(overlap: Floats, order: Ints, counted: Mask) -> Ints:
    """For each result (a column): the free object that it overlaps most, -2 if only an uncounted one, or -1."""
    found, taken = np.full(len(order), -1), np.zeros(len(counted), np.bool_)
    for result in order:
        best = 0.0
        for truth in range(len(counted)):
            if counted[truth] and not taken[truth] and overlap[truth, result] > best:
                found[result], best = truth, overlap[truth, result]
            elif not counted[truth] and found[result] == -1 and overlap[truth, result] > 0:
                found[result] = -2
        if found[result] >= 0:
            taken[found[result]] = True
    return found
