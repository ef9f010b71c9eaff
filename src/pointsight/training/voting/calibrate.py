"""Makes a box's score the chance that it is right, by a logistic fit for each class (Platt scaling)."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from pointsight.evaluation.detection import HIT, SCORE
from pointsight.evaluation.rules import Rules
from pointsight.evaluation.tally import Sample, Tally
from pointsight.geometry.arrays import Floats

PRIOR = 3.0  # how firmly a class with few boxes keeps its raw score


def fit_calibration(tally: Tally, names: Sequence[str]) -> dict[str, tuple[float, float]]:
    """For each class, the slope and offset of the score's logit. A box is right as plain BEV AP counts it."""
    sample = Sample(tally)
    return {name: _fit(sample.rows(("boxes", Rules().rename(name), "bev"), HIT + 1)[0]) for name in names}


def _fit(rows: Floats) -> tuple[float, float]:
    raw, right = logit(np.clip(rows[:, SCORE], 1e-4, 1 - 1e-4)), rows[:, HIT]

    def surprise(line: Floats) -> float:
        odds = line[0] * raw + line[1]
        return float((np.logaddexp(0, odds) - right * odds).sum() + PRIOR * ((line - (1, 0)) ** 2).sum())

    slope, offset = minimize(surprise, [1.0, 0.0], bounds=[(0.2, 5), (-5, 5)]).x
    return round(float(slope), 3), round(float(offset), 3)
