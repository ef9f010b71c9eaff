"""The shipped PointNet and PointNet++ classifiers, against the same networks in plain eager PyTorch."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch

from pointsight.cli.benchmarks.eager import eager_logits
from pointsight.cli.benchmarks.timing import Row, best_ms
from pointsight.geometry.cloud import Cloud
from pointsight.models.shapes import Classifier, standardise
from pointsight.models.weights import load_weights
from pointsight.simulation.parts import simulated_shape

BATCH = 16


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    """The classifiers read single objects, so these are made up, whatever the sweeps are."""
    for name, weights in (("PointNet", "pointnet"), ("PointNet++", "pointnet2")):
        network = load_weights(weights, Classifier)
        sampled = (standardise(simulated_shape(seed).xyz, network.settings.points) for seed in range(BATCH))
        shapes = torch.stack([shape[some] for shape, some in sampled])
        for what, xyz in (("one shape", shapes[:1]), (f"{BATCH} shapes", shapes)):
            with torch.no_grad():
                ours, theirs = best_ms(partial(network, xyz)), best_ms(partial(eager_logits, network, xyz))
            yield Row(f"{name}, {what}", ours, "eager PyTorch", theirs)
