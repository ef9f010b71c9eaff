import numpy as np
import pytest
import torch
from pydantic import TypeAdapter

from pointsight.errors import PointsightError
from pointsight.models.backbones import AnyBackbone
from pointsight.models.backbones.pointnet import orthogonality_loss
from pointsight.models.scenes import SceneSegmenter, SceneSettings
from pointsight.models.set_abstraction import Points
from pointsight.models.shapes import Classifier, ClassifierSettings, PartSegmenter, PartSettings
from pointsight.simulation.parts import simulated_shape


def ball(radius):
    return {"radius": radius, "neighbours": 8, "widths": [16, 24]}


def pointnet2(first, second, **more):
    levels = [{"centres": 40, **first}, {"centres": 10, **second}]
    return {"name": "pointnet2", "levels": levels, "whole": [32], "up": [[16], [16], [20]], **more}


BACKBONES = {
    "pointnet": {"name": "pointnet", "local": [16], "whole": [16, 32], "t_net": [16, 24], "t_net_head": [16]},
    "plain": {"name": "pointnet", "local": [16], "whole": [32], "t_net": None},
    "ssg": pointnet2({"balls": [ball(0.3)]}, {"balls": [ball(0.6)]}),
    "msg": pointnet2({"balls": [ball(0.2), ball(0.4)]}, {"balls": [ball(0.4), ball(0.8)]}),
    "mrg": pointnet2({"balls": [ball(0.3)]}, {"balls": [ball(0.6)], "raw": ball(0.6)}, whole_raw=[16]),
}


def backbone(name, per_point=True):
    """With T-Nets that do something, as trained ones do."""
    torch.manual_seed(0)
    network = TypeAdapter(AnyBackbone).validate_python(BACKBONES[name]).build(2, per_point)
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return network.eval()


def cloud(clouds=3, points=300):
    return Points(torch.rand(clouds, points, 3), torch.randn(clouds, points, 2))


@pytest.mark.parametrize("name", BACKBONES)
@torch.no_grad()
def test_the_order_of_points_does_not_matter(name):
    network, points, order = backbone(name), cloud(), torch.randperm(300)
    before, after = network(points), network(Points(points.xyz[:, order], points.features[:, order]))
    assert before.whole.shape == (3, network.width) and before.each.shape == (3, 300, network.point_width)
    assert torch.equal(before.whole, after.whole) and torch.equal(before.each[:, order], after.each)
    assert not torch.allclose(before.whole[0], before.whole[1])


@pytest.mark.parametrize("name", ["pointnet", "plain"])
@torch.no_grad()
def test_the_critical_points_alone_give_the_same_global_feature(name):
    network, points = backbone(name), cloud(1)
    critical = network.critical_points(points)[0]
    whole, only, without = (
        network(Points(points.xyz[:, kept], points.features[:, kept])).whole
        for kept in (slice(None), critical, ~critical)
    )
    assert critical.sum() <= 32 + 2 * 24
    torch.testing.assert_close(only, whole)
    assert not torch.allclose(without, whole, atol=0.01)


@pytest.mark.parametrize("name", BACKBONES)
def test_every_weight_learns_and_inference_agrees_with_the_training_path(name):
    network, points = backbone(name), cloud()
    unfused = network(points)
    with torch.no_grad():
        torch.testing.assert_close(network(points)[:2], unfused[:2], atol=1e-4, rtol=1e-4)
    whole, each, penalty = network.train()(points)
    (whole.sin().sum() + each.sin().sum() + penalty).backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in network.parameters())
    assert (penalty > 0) == (name == "pointnet")


def test_the_orthogonality_loss_is_zero_only_for_rotations_and_reflections():
    turns = torch.linalg.qr(torch.randn(4, 5, 5)).Q
    assert orthogonality_loss(turns) < 1e-9
    assert orthogonality_loss(2 * turns).item() == pytest.approx(5 * 3**2)


@pytest.mark.parametrize("name", ["pointnet", "mrg"])
def test_objects_get_the_same_answers_in_any_order_unit_and_place(name):
    torch.manual_seed(0)
    shared = {"backbone": BACKBONES[name], "points": 128, "head": [16]}
    classifier = Classifier(ClassifierSettings(**shared, classes=("a", "b", "c"))).eval()
    segmenter = PartSegmenter(PartSettings(**shared, parts={"chair": (4, 7, 9), "mug": (0, 1)})).eval()
    xyz, order = simulated_shape(0).xyz.astype(np.float64), np.random.default_rng(0).permutation(2048)
    moved = 1000 * xyz[order] + 4e6
    assert classifier.classify(moved) == pytest.approx(classifier.classify(xyz), abs=1e-5)
    assert sum(classifier.classify(xyz[:1]).values()) == pytest.approx(1)
    parts = segmenter.segment(xyz, "chair")
    assert set(parts) <= {4, 7, 9} and (segmenter.segment(moved, "chair") == parts[order]).all()
    with pytest.raises(PointsightError, match="chair, mug, but not of 'sofa'"):
        segmenter.segment(xyz, "sofa")
    for bad in (xyz[:0], xyz[:, :2], xyz * np.nan):
        with pytest.raises(PointsightError, match="finite numbers of shape"):
            classifier.classify(bad)


def test_every_point_of_a_scene_is_labelled_in_any_order_and_place():
    torch.manual_seed(0)
    settings = SceneSettings(backbone=BACKBONES["ssg"], points=64, head=[16], classes=("a", "b", "c"), colour=True)
    network, rng = SceneSegmenter(settings).eval(), np.random.default_rng(0)
    xyz, colour, order = rng.exponential(1, (1500, 3)), rng.random((1500, 3)), rng.permutation(1500)
    labels, moved = network.segment(xyz, colour), network.segment(xyz[order] + (5e5, 4e6, 80), colour[order])
    assert labels.label.max() < 3 and (labels.confidence >= 1 / 3).all() and labels.confidence.std() > 0
    np.testing.assert_allclose(moved.confidence, labels.confidence[order], atol=1e-4)
    with pytest.raises(PointsightError, match="red, green and blue from 0 to 1"):
        network.segment(xyz, 255 * colour)
