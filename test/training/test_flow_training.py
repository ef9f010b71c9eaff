import json

import numpy as np
import pytest
from scipy.spatial import KDTree

from pointsight.errors import PointsightError
from pointsight.perception.learned_flow import LearnedFlow
from pointsight.simulation.street import street_drive
from pointsight.training.flow_pairs import crop, pairs_of
from pointsight.training.loop import train
from pointsight.training.tasks import load_recipe


def test_true_flow_carries_a_crop_back_onto_the_previous_sweep():
    (pair,) = pairs_of(street_drive(3, 2, "hdl64", place="urban", window=(-1, 1)))
    rng, back, still = np.random.default_rng(0), [], []
    for previous, current, moved in (crop(pair, rng) for _ in range(40)):
        fast = np.linalg.norm(moved, axis=1) > 0.5
        back += KDTree(previous).query(current[fast] - moved[fast])[0].tolist()
        still += KDTree(previous).query(current[fast])[0].tolist()
    assert len(back) > 100
    assert np.mean(back) < min(0.2, np.mean(still) / 2)


def test_the_shipped_recipe_trains_weights_that_run(tmp_path):
    small = ["steps=3", "batch_points=800", "data=[{simulate: 1}]", "validation.simulated.simulate=1", "device=cpu"]
    train(*load_recipe("flownet3d", small), tmp_path)
    assert json.loads((tmp_path / "scores.json").read_text())["simulated/flow/static/error"] >= 0
    xyz = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
    assert np.isfinite(LearnedFlow(str(tmp_path / "weights.safetensors"))(xyz, xyz)).all()


def test_data_without_flow_is_refused(data, tmp_path):
    kind, recipe = load_recipe("flownet3d", ["data=[{path: semantickitti, split: '08'}]"], data("semantickitti").parent)
    with pytest.raises(PointsightError, match="tracking data"):
        kind(recipe, tmp_path)


def test_a_simulated_source_has_the_sensor_and_height_that_it_names(tmp_path):
    kind, recipe = load_recipe("flownet3d", ["data=[{simulate: 1, sensor: vlp16, height: 0.5}]", "validation={}"])
    ((pair,),), (wanted,) = kind(recipe, tmp_path).sources, pairs_of(street_drive(0, 2, "vlp16", height=0.5))
    np.testing.assert_array_equal(pair.current, wanted.current)
