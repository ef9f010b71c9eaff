import json

import numpy as np
import pytest

from pointsight.cli.main import main
from pointsight.geometry.pose import make_pose, transform
from pointsight.models.grasp_scorer import MIRRORED_FACTS, MIRRORED_POINTS, GraspScorer
from pointsight.models.weights import load_weights
from pointsight.perception.tabletop.candidates import fit, measure, sample_frames
from pointsight.perception.tabletop.crops import crops
from pointsight.perception.tabletop.gripper import GRIPPERS
from pointsight.perception.tabletop.planner import DOWN
from pointsight.perception.tabletop.scene import TableScene
from pointsight.perception.tabletop.surroundings import Surroundings
from pointsight.simulation.tabletop.layouts import Layout
from pointsight.simulation.tabletop.procedural import procedural_items
from pointsight.simulation.tabletop.views import table_scan


def test_trials_are_stored_and_then_learned_from(tmp_path):
    pytest.importorskip("mujoco")
    small = ["procedural=5", "episodes=2", "held_back=1", "steps=2", "batch=16", "memory=200", "guide=antipodal"]
    options = [word for setting in (*small, "meshes=null", "weights=null") for word in ("--set", setting)]
    for command in (["simulate", "grasps", "--rounds", "2", "--training"], ["train", "grasps", "-o"]):
        with pytest.raises(SystemExit) as done:
            main([*command, str(tmp_path / "run"), *options])
        assert done.value.code == 0
        assert len(list(tmp_path.glob("run/cache/*/[01].npz"))) == 2
    assert load_weights(tmp_path / "run/weights.safetensors", GraspScorer).calibration.tolist() != [1, 0]
    assert 0 < json.loads((tmp_path / "run/scores.json").read_text())["trials/lifted"] <= 100


def test_mirroring_in_x_and_y_is_what_turning_the_wrist_over_does():
    rng, hand, item = np.random.default_rng(0), GRIPPERS["panda"], procedural_items(1)[0]
    scan = table_scan(Layout((item,), [make_pose(None, (0, 0, item.vertices[:, 2].max()))]), 0, rng)
    seen, pose = np.isfinite(scan.cloud.xyz[:, 2]), scan.world_from_sensor
    around = Surroundings(TableScene(pose, transform(pose, scan.cloud.xyz[seen]), scan.labels.instance[seen]))
    grasps = fit(around, sample_frames(around, 100, DOWN, rng), hand)
    turned = measure(around, grasps.pose * np.float32([-1, -1, 1, 1]), grasps.opening, grasps.anchor, hand)
    columns = MIRRORED_POINTS, MIRRORED_POINTS, MIRRORED_FACTS
    assert len(grasps) > 10
    for before, after, (x, y) in zip(crops(around, grasps, hand), crops(around, turned, hand), columns, strict=True):
        before[..., x + y] *= -1
        np.testing.assert_allclose(before, after, atol=1e-4)
