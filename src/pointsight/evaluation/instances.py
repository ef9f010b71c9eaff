"""How well points were separated into objects."""

import numpy as np

from pointsight.geometry.arrays import Ints


def match_instances(found: Ints, true: Ints) -> Ints:
    """Counts of objects matched at an IoU over 0.5, found, and true. Instances are given per point, with 0 for none."""
    found_ids, true_ids = (np.unique(np.append(0, ids), return_inverse=True)[1][1:] for ids in (found, true))
    shape = found_ids.max(initial=0) + 1, true_ids.max(initial=0) + 1
    both = np.bincount(found_ids * shape[1] + true_ids, minlength=shape[0] * shape[1]).reshape(shape)
    either = both.sum(1, keepdims=True) + both.sum(0) - both
    return np.array([np.count_nonzero((2 * both > either)[1:, 1:]), shape[0] - 1, shape[1] - 1])


def f_measure(counts: Ints) -> float:
    """From the sum of `match_instances` over scenes."""
    matched, found, true = counts
    return float(2 * matched / (found + true)) if found + true else 1.0
