import json

import numpy as np
import pytest
import torch

from pointsight.errors import PointsightError
from pointsight.evaluation.shapes import part_scores
from pointsight.geometry.shapes import Shape
from pointsight.models.scenes import SceneSegmenter
from pointsight.models.shapes import Classifier, PartSegmenter
from pointsight.models.weights import load_weights
from pointsight.simulation.parts import simulated_shape
from pointsight.training.loop import train
from pointsight.training.pointnets.augment import Augmentation
from pointsight.training.tasks import load_recipe

SMALL = "{name: pointnet, local: [32], whole: [64], t_net: [16], t_net_head: [16]}"
MADE_UP = ["data={simulate: 32}", "validation={simulate: 16}"]


def run(recipe, folder, *overrides, root=None):
    small = [f"model.backbone={SMALL}", "model.points=128", "model.head=[32]", "model.dropout=0", "batch=16"]
    train(*load_recipe(recipe, [*small, "device=cpu", "threads=1", "learning_rate=0.02", *overrides], root), folder)
    return json.loads((folder / "scores.json").read_text())


def test_a_classifier_learns_made_up_objects_and_moves_on_to_other_classes(tmp_path):
    assert run("pointnet", tmp_path / "first", *MADE_UP, "steps=100")["accuracy"] > 85
    weights = tmp_path / "first/weights.safetensors"
    assert next(iter(load_weights(weights, Classifier).classify(simulated_shape(102).xyz))) == "mug"
    run("pointnet", tmp_path / "second", f"weights={weights}", "data={simulate: 2}", "validation=null", "steps=1")
    assert load_weights(tmp_path / "second/weights.safetensors", Classifier).settings.classes == ("chair", "lamp")
    with pytest.raises(PointsightError, match="has mug, table, which its `data` lacks"):
        run("pointnet", tmp_path / "third", *MADE_UP, "data={simulate: 2}")


def test_a_part_segmenter_learns_made_up_objects(tmp_path):
    assert run("parts_sim", tmp_path, *MADE_UP, "steps=120")["iou/shape_mean"] > 60
    assert load_weights(tmp_path / "weights.safetensors", PartSegmenter).settings.parts["lamp"] == (0, 1, 2)


def test_a_scene_segmenter_learns_rooms_in_the_layout_of_s3dis(tmp_path):
    rng = np.random.default_rng(0)
    for area in "123456":
        (folder := tmp_path / f"s3dis/Area_{area}/office_1/Annotations").mkdir(parents=True)
        for name, size, height in (("floor", (3, 3, 0), 0), ("ceiling", (3, 3, 0), 2.6), ("wall", (0, 3, 2.4), 0.1)):
            np.savetxt(folder / f"{name}_1.txt", rng.random((200, 6)) * (*size, 255, 255, 255) + np.eye(6)[2] * height)
    assert run("scenes_s3dis", tmp_path / "run", "steps=160", root=tmp_path)["iou/mean"] > 90
    assert load_weights(tmp_path / "run/weights.safetensors", SceneSegmenter).settings.colour


def test_a_scene_segmenter_learns_real_sweeps(tmp_path, data):
    root = data("semantickitti").parent
    scores = run("scenes_kitti", tmp_path, "steps=100", "data.split='00'", "validation.split='00'", root=root)
    assert scores["iou/road"] > 40 and scores["labels/accuracy"] > 50


@pytest.mark.parametrize("recipe", ["pointnet2", "pointnet2_msg", "pointnet2_mrg", "parts_shapenet", "scenes_s3dis"])
def test_the_large_recipes_build_their_backbones(recipe):
    _, settings = load_recipe(recipe)
    assert settings.model.backbone.build(0, per_point=settings.task != "classification").width >= 512


def test_a_mistyped_backbone_or_field_is_named():
    with pytest.raises(PointsightError, match="'pointnet', 'pointnet2'"):
        load_recipe("pointnet", ["model.backbone.name=pointnet3"])
    with pytest.raises(PointsightError, match=r"the nearest is 'model\.backbone\.orthogonality'"):
        load_recipe("pointnet", ["model.backbone.ortogonality=1"])


def test_augmentation_drops_points_and_says_where_each_came_from():
    clouds = torch.cat([torch.randn(64, 200, 3), torch.arange(200.0).expand(64, -1)[..., None]], 2)
    rigid = Augmentation(stretch=1, shift=0, jitter=0)
    changed, rows = rigid(clouds, 1)
    kept = np.array([len(each.unique()) for each in rows])
    assert 20 < (kept == 200).sum() < 44 and 10 < kept.min() < 60
    assert torch.equal(changed[..., 3].long(), rows) and torch.equal(changed, rigid(clouds, 1)[0])
    torch.testing.assert_close(changed[..., :3].norm(dim=2), clouds[..., :3].norm(dim=2).gather(1, rows))


def test_a_part_that_is_absent_and_not_guessed_counts_as_found():
    shape = Shape("chair", np.zeros((4, 3)), np.array([1, 1, 2, 2]))
    scores = part_scores([shape], [np.array([1, 2, 2, 2])], {"chair": (1, 2, 3)})
    assert scores["iou/shape_mean"] == pytest.approx(100 * (1 / 2 + 2 / 3 + 1) / 3)
