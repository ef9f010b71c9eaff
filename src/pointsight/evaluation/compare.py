"""Whether the difference between two runs on the same frames is more than noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from pointsight.evaluation.scorer import all_scores
from pointsight.evaluation.tally import Sample, Scores, Tally

RESAMPLES = 200
LEAST_BLOCKS = 4
LOWER_IS_BETTER = ("latency", "drift", "error", "share", "id_switches", "missed", "missing", "false", "failed")


@dataclass(frozen=True)
class Change:
    """The results' score less the baseline's, with a 95% interval unless the frames are too few for one."""

    baseline: float
    change: float
    interval: tuple[float, float] | None
    verdict: str  # better, worse, same, noise or unsure


def compare(results: Tally, baseline: Tally) -> dict[str, Change]:
    """A paired, circular block bootstrap: neighbouring frames share mistakes, so they are drawn together."""
    new, old = all_scores(Sample(results)), all_scores(Sample(baseline))
    keys = [key for key in new if key in old]
    periods, rng = results.periods, np.random.default_rng(0)
    length = max(min(round(periods**0.5), periods // LEAST_BLOCKS), 2)  # long, since one object can stay for seconds
    blocks, spread = periods // length, np.full(len(keys), np.nan)
    if blocks >= LEAST_BLOCKS:
        draws = []
        for _ in range(RESAMPLES):
            drawn = (rng.integers(periods, size=(blocks + 1, 1)) + np.arange(length)).ravel()[:periods] % periods
            a, b = (all_scores(Sample(tally, np.bincount(drawn, minlength=periods))) for tally in (results, baseline))
            draws.append([a.get(key, np.nan) - b.get(key, np.nan) for key in keys])
        # Percentiles of few blocks are too narrow, so Student's t widens the spread instead.
        deviation = np.ma.masked_invalid(draws).std(0, ddof=1).filled(np.nan)
        spread = stdtrit(blocks - 1, 0.975) * np.sqrt(blocks / (blocks - 1)) * deviation
    return {
        key: _judge(key, old[key], new[key] - old[key], float(half)) for key, half in zip(keys, spread, strict=True)
    }


def change_scores(changes: dict[str, Change]) -> Scores:
    scores: Scores = {}
    for key, change in changes.items():
        scores |= {f"baseline/{key}": change.baseline, f"change/{key}": change.change}
        if change.interval:
            scores[f"change/{key}/low"], scores[f"change/{key}/high"] = change.interval
    return scores


def _judge(key: str, baseline: float, change: float, half_width: float) -> Change:
    interval = None if np.isnan(half_width) else (change - half_width, change + half_width)
    if abs(change) < 1e-9:
        verdict = "same"
    elif interval is None:
        verdict = "unsure"
    elif abs(change) <= half_width:
        verdict = "noise"
    else:
        lower_is_better = any(part in LOWER_IS_BETTER or part.endswith("_error") for part in key.split("/"))
        verdict = "better" if (change < 0) == lower_is_better else "worse"
    return Change(baseline, change, interval, verdict)
