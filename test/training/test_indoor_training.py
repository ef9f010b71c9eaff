from dataclasses import replace

import numpy as np
import pytest
import yaml

from pointsight.errors import PointsightError
from pointsight.geometry.labels import INDOOR_BOXES, INDOOR_LABELS
from pointsight.models.indoor import IndoorNetwork, IndoorNetworkSettings
from pointsight.models.weights import load_weights
from pointsight.ops.overlap import box_iou, points_in_boxes
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.settings import PipelineSettings
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views
from pointsight.training import loop
from pointsight.training.indoor import augment
from pointsight.training.indoor.recipe import RoomSource
from pointsight.training.indoor.sources import RoomSamples
from pointsight.training.indoor.targets import make_sample
from pointsight.training.indoor.weak_boxes import with_weak_boxes
from pointsight.training.tasks import load_recipe

MODEL = IndoorNetworkSettings()
TINY = {"voxel": 0.12, "widths": [16, 16], "depths": [0, 1], "features": 16, "box_width": 16, "box_points": 32}


@pytest.fixture(scope="module")
def scans():
    return [scan for seed in range(6) for scan in room_views(seed, Library(), 2, noisy=False)]


@pytest.fixture(scope="module")
def samples(scans):
    return [make_sample(scan, MODEL) for scan in scans]


def assert_boxes_hold_their_points(sample):
    for number, row in enumerate(sample.rows):
        own = sample.owner == number
        assert (points_in_boxes(sample.xyz[own], row, 0.15) == 0).sum() >= 0.9 * own.sum()
        assert (sample.kind[own] == sample.kinds[number] + 1).all()


def test_targets_follow_the_points_through_every_augmentation(samples):
    rng = np.random.default_rng(0)
    assert sum(len(sample.rows) for sample in samples) > 15
    for pair in zip(samples, samples[::-1], strict=True):
        sample = augment.splice(*(augment.reshape(each, rng) for each in pair), rng)
        assert_boxes_hold_their_points(augment.turn(augment.sparser(augment.hide_floor(sample, rng), rng), rng))


def test_boxes_alone_tell_whose_points_are_whose(scans, samples):
    for scan, exact in zip(scans, samples, strict=True):
        sample = make_sample(replace(scan, labels=None), MODEL)
        assert (sample.label < 0).all()
        assert (sample.kind == exact.kind)[exact.kind > 0].sum() >= 0.7 * (exact.kind > 0).sum()


def test_boxes_guessed_from_labels_are_mostly_right(samples):
    overlaps = []
    for exact in samples:
        guessed = with_weak_boxes(replace(exact, owner=np.full_like(exact.owner, -1)), INDOOR_BOXES)
        same = guessed.kinds[:, None] == exact.kinds
        overlaps += (box_iou(guessed.rows, exact.rows) * same).max(1, initial=0).tolist()
    assert len(overlaps) >= 8 and np.mean(np.array(overlaps) > 0.25) > 0.85


def test_nyu_is_levelled_and_its_fine_labels_name_the_furniture(data, tmp_path):
    source = RoomSource(path=data("nyu_depth_v2"), split="train", cameras=1, unsure=("pillow",))
    frames, rng = RoomSamples(source, MODEL, tmp_path, tmp_path), np.random.default_rng(0)
    drawn = [frames.draw(rng) for _ in range(12)]
    label, kind, xyz = (np.concatenate([getattr(each, name) for each in drawn]) for name in ("label", "kind", "xyz"))
    assert np.median(np.abs(xyz[label == INDOOR_LABELS.index("floor"), 2])) < 0.03
    assert set(kind[label == INDOOR_LABELS.index("chair")]) == {1 + INDOOR_BOXES.index("chair")}
    assert set(kind[label == INDOOR_LABELS.index("wall")]) == {0}
    assert any(len(each.rows) for each in drawn)


def train(tmp_path, **fields):
    values = {"task": "indoor", "batch_voxels": 3000, "threads": 1, "device": "cpu", "data": [{"simulate": 1}]}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(values | fields))
    seen = []
    loop.train(*load_recipe(str(tmp_path / "recipe.yaml")), tmp_path / "run", seen.append)
    return seen[1:], load_weights(tmp_path / "run" / "weights.safetensors", IndoorNetwork)


def test_the_sparse_network_learns_rooms(tmp_path):
    rooms = {"simulate": 1}
    seen, network = train(tmp_path, steps=35, learning_rate=0.02, model=TINY, validation={"new": rooms})
    assert np.mean([each.losses["labels"] for each in seen[-5:]]) < 0.7 * seen[0].losses["labels"]
    assert seen[-1].scores["new/iou/wall"] > 40
    assert network.settings.voxel == TINY["voxel"]


def test_the_pointnet2_backbone_trains_and_runs(tmp_path, scans):
    model = {"backbone": "pointnet2", "voxel": 0.2}
    seen, network = train(tmp_path, steps=1, batch_voxels=1, learning_rate=1e-9, weights="indoor", model=model)
    assert network.labels.weight.equal(load_weights("indoor", IndoorNetwork).labels.weight)
    assert {"labels", "objects", "votes"} <= seen[0].losses.keys()
    assert 600_000 < sum(parameter.numel() for parameter in network.backbone.parameters()) < 750_000  # as published
    labels = Pipeline(PipelineSettings(stages="indoor", device="cpu"), network)(Frame(scans[0].cloud)).labels
    assert np.mean(labels.label < len(INDOOR_LABELS)) > 0.9


def test_a_frame_without_truth_is_refused(scans):
    with pytest.raises(PointsightError, match="neither boxes nor labels"):
        make_sample(replace(scans[0], boxes=None, labels=None), MODEL)
