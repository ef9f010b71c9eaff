"""The shipped weights, with default settings."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.evaluation.rules import Rules
from pointsight.evaluation.scorer import Scorer
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import invert, make_pose, transform
from pointsight.io.datasets import open_dataset
from pointsight.io.messages.points import decode_cloud
from pointsight.io.recording import open_recording
from pointsight.io.topics import choose_points
from pointsight.ops.overlap import box_iou
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.settings import PipelineSettings

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline()


def clouds(path):
    with open_recording(path) as recording:
        topic = choose_points({name: topic.type for name, topic in recording.topics.items()})
        return [decode_cloud(message.decode()) for message in recording.messages([topic])]


@pytest.fixture(scope="module")
def sweep():
    return clouds(ROOT / "bags/street")[0]


def scores(pipeline, scans, rules=None):
    scorer = Scorer(rules)
    for scan in scans:
        result = pipeline(Frame(scan.cloud))
        scorer.add(scan, result.boxes, result.labels)
    return scorer.scores()


def test_boxes_on_kitti(pipeline, data):
    found = scores(pipeline, open_dataset(data("kitti_object"), "val"))
    for name, floor in {"car": 63, "pedestrian": 25, "cyclist": 8}.items():
        assert found[f"kitti/{name}/3d/moderate/r40"] >= floor


def test_labels_on_semantic_kitti(pipeline, data):
    assert scores(pipeline, open_dataset(data("semantickitti"), "08"))["iou/mean"] >= 47


def test_cars_on_other_lidars(pipeline, data):
    scans = [
        scan for name in ("sustech_val", "argoverse2_val") for scan in open_dataset(data("boxes_other_lidars") / name)
    ]
    found = scores(pipeline, scans, Rules(max_range=40, min_points=20))
    assert found["boxes/car/objects/all"] == 57 and found["ap/car/bev/all"] >= 65


@pytest.mark.parametrize(
    "file",
    ["bags/ouster_pointcloudset.mcap", "clouds/velodyne_vlp16.pcd", "clouds/hesai_40p.pcd", "clouds/hesai_xt32.pcd"],
)
def test_no_vehicles_indoors(pipeline, data, file):
    for cloud in clouds(data("recordings") / file):
        assert not {"car", "truck"} & set(pipeline(Frame(cloud)).boxes.name)


@pytest.mark.parametrize(("tilt", "lift", "gain"), [(0, 0, 3000), (0, 0, None), (0, 1.7, 1), (10, 0, 1)])
def test_the_same_cars_however_the_sensor_is_mounted(pipeline, sweep, tilt, lift, gain):
    pose = make_pose(Rotation.from_euler("y", tilt, degrees=True).as_matrix(), (0, 0, lift))
    changed = Cloud(transform(pose, sweep.xyz), gain and sweep.intensity * gain)
    before, after = pipeline(Frame(sweep)).boxes, pipeline(Frame(changed)).boxes.transformed(invert(pose))
    cars = before[(before.name == "car") & (before.score > 0.9)]
    assert len(cars) >= 3 and box_iou(cars.rows, after.rows).max(1).min() > 0.6


def test_the_default_precision_gives_the_labels_and_boxes_of_float32(pipeline, sweep):
    ours, exact = pipeline(Frame(sweep)), Pipeline(PipelineSettings(precision="float32"))(Frame(sweep))
    assert (ours.labels.label == exact.labels.label).mean() > 0.999
    assert len(ours.boxes) == len(exact.boxes) > 2
    errors = np.abs(ours.boxes.rows[:, None] - exact.boxes.rows).max(2).min(1)
    assert np.median(errors) < 1e-3 and errors.max() < 0.1


def test_spconv_gives_the_same_answer(sweep):
    pytest.importorskip("spconv")
    ours, theirs = (
        Pipeline(PipelineSettings(engine=e, precision="float32"))(Frame(sweep)) for e in ("native", "spconv")
    )
    assert (ours.labels.label == theirs.labels.label).mean() > 0.999
    np.testing.assert_allclose(theirs.boxes.rows, ours.boxes.rows, atol=0.02)


def test_arrays_of_the_wrong_shape_are_refused(pipeline, sweep):
    for cloud in (Cloud(np.ones((9, 4), np.float32)), replace(sweep, intensity=sweep.intensity[:-1])):
        with pytest.raises(PointsightError, match=r"shape \(N, 3\)"):
            pipeline(Frame(cloud))


def test_the_manuals_example_runs(sweep, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.column_stack([sweep.xyz, sweep.intensity]).astype(np.float32).tofile("sweep.bin")
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[0], {})
    assert "car" in capsys.readouterr().out
