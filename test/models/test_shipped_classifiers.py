import numpy as np
import pytest
import torch

from pointsight.cli.benchmarks.eager import eager_logits
from pointsight.io.point_sets.modelnet import read_modelnet
from pointsight.models.set_abstraction import Points
from pointsight.models.shapes import Classifier, standardise
from pointsight.models.weights import load_weights
from pointsight.ops.order import spatial_order
from pointsight.simulation.parts import simulated_shape

SHIPPED = pytest.mark.parametrize("name", ["pointnet", "pointnet2"])


def best(network, xyz):
    return next(iter(network.classify(xyz)))


@SHIPPED
def test_they_know_made_up_chairs(name):
    network = load_weights(name, Classifier)
    assert [best(network, simulated_shape(seed).xyz) for seed in range(0, 40, 4)].count("chair") >= 8


@SHIPPED
@torch.no_grad()
def test_they_give_the_logits_of_plain_pytorch(name):
    network, (shape, rows) = load_weights(name, Classifier), standardise(simulated_shape(3).xyz, 1024)
    xyz = shape[rows][None]
    xyz = xyz[:, spatial_order(xyz)[0]]  # so that both start sampling from the same point
    torch.testing.assert_close(network(xyz)[0], eager_logits(network, xyz), atol=0.01, rtol=0)


@torch.no_grad()
def test_the_critical_points_of_the_trained_pointnet_are_enough():
    network, xyz = load_weights("pointnet", Classifier), simulated_shape(0).xyz
    critical, (shape, rows) = network.critical_points(xyz), standardise(xyz, 1024)
    assert 50 < critical.sum() < 700
    torch.testing.assert_close(*(network.backbone(Points.bare(shape[kept][None])).whole for kept in (rows, critical)))


@SHIPPED
def test_they_classify_modelnet(name, data):
    network, shapes = load_weights(name, Classifier), list(read_modelnet(data("modelnet40"), "test"))[::16]
    assert np.mean([best(network, shape.xyz) == shape.category for shape in shapes]) > 0.83
