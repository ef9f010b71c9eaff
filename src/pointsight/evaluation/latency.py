"""How long each frame took."""

import numpy as np

from pointsight.evaluation.tally import Sample, Scores

LATENCY = ("latency",)  # a row of milliseconds for each frame
PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}


def latency_scores(sample: Sample) -> Scores:
    rows, weights = sample.rows(LATENCY, 1)
    if not weights.any():
        return {}
    values = np.percentile(np.repeat(rows[:, 0], weights), list(PERCENTILES.values()))
    return {f"latency/{name}": float(value) for name, value in zip(PERCENTILES, values, strict=True)}
