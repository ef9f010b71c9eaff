import json

import numpy as np
import torch

from pointsight.evaluation.instances import f_measure, match_instances
from pointsight.models.instances import InstanceNetwork
from pointsight.models.weights import load_weights
from pointsight.perception.tabletop.separate import cluster
from pointsight.training.loop import train
from pointsight.training.tasks import load_recipe


def test_the_shipped_recipe_trains_without_any_data(tmp_path):
    small = ["steps=2", "batch=2", "procedural=13", "validated=1", "meshes=null", "scenes=null", "device=cpu"]
    train(*load_recipe("tabletop", small), tmp_path)
    assert 0 <= json.loads((tmp_path / "scores.json").read_text())["simulated/f_measure"] <= 1
    assert load_weights(tmp_path / "weights.safetensors", InstanceNetwork).settings.voxel == 0.006


def test_votes_for_three_centres_are_three_objects_best_first():
    rng, true = np.random.default_rng(0), np.arange(3).repeat(40)
    place = np.zeros((120, 8), np.float32)
    place[:, 0] = 0.06 * true + rng.normal(0, 0.004, 120)
    sureness = np.float32([0.6, 0.9, 0.2])[true]
    found, score = cluster(torch.from_numpy(place), torch.full((120,), 0.01), sureness, 0.1)
    assert found.tolist() == np.array([2, 1, 3])[true].tolist()
    assert np.allclose(score, [0.9, 0.6, 0.2])
    assert cluster(torch.from_numpy(place), torch.full((120,), 0.01), sureness, 0.4)[0].max() == 2


def test_objects_match_only_above_half():
    true = np.array([5, 5, 5, 5, 9, 9, 0, 0])
    assert match_instances(np.array([1, 1, 2, 2, 3, 3, 3, 0]), true).tolist() == [1, 3, 2]
    assert f_measure(match_instances(true * 2, true)) == 1
    assert f_measure(match_instances(true * 0, true)) == 0
