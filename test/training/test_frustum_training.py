import numpy as np
import pytest
import torch

from pointsight.models.frustum.frustums import GROWTH, in_box_frame, view
from pointsight.models.frustum.network import FrustumNetwork
from pointsight.models.weights import load_weights
from pointsight.training.frustum.augment import Dice, augment
from pointsight.training.frustum.shelf import OWN
from pointsight.training.loop import train
from pointsight.training.tasks import load_recipe


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    data = "data=[{simulate: 1, sensor: vlp32}, {simulate: 1, rooms: true, share: 0.2}]"
    return [
        data,
        "validation=null",
        "batch=8",
        "model.points=64",
        "model.object_points=32",
        "device=cpu",
        f"cache={tmp_path_factory.mktemp('frustums')}",
    ]


def test_augmented_objects_stay_in_their_boxes_and_points_in_their_frustums(small, tmp_path):
    kind, recipe = load_recipe("frustum", [*small, "batch=128"])
    task = kind(recipe, tmp_path)
    chosen, seed = task.batch(np.random.default_rng(0))
    frustums, role, rows = augment(task.draft(torch.tensor(chosen)), Dice(seed, 128, torch.device("cpu")), 64)
    inside = (in_box_frame(frustums.xyz, rows).abs() < rows[:, None, 3:6] / 2 + 0.15).all(2)
    assert (role == OWN).float().mean() > 0.2
    assert inside[role == OWN].float().mean() > 0.97
    within = view(frustums.xyz, frustums.pitch)[1].abs() <= GROWTH * frustums.half[:, None]
    assert within[frustums.count > 1].all()


@pytest.mark.parametrize("name", ["frustum", "frustum_v2"])
def test_the_loss_falls_and_the_weights_load(small, tmp_path, name):
    totals = []
    train(*load_recipe(name, [*small, "steps=12"]), tmp_path, lambda now: totals.append(sum(now.losses.values())))
    assert np.mean(totals[-4:]) < np.mean(totals[1:5])
    backbone = load_weights(tmp_path / "weights.safetensors", FrustumNetwork).settings.segmenter.name
    assert backbone == {"frustum": "pointnet", "frustum_v2": "pointnet2"}[name]
