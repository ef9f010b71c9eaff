"""The shipped indoor weights, with the preset's settings."""

from dataclasses import replace

import numpy as np
import pytest

from pointsight.errors import PointsightError
from pointsight.evaluation.scorer import Scorer
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import BODY_FROM_OPTICAL, pinhole, unproject
from pointsight.geometry.labels import INDOOR_LABELS, NO_LABEL
from pointsight.geometry.pose import make_pose, transform
from pointsight.io.datasets import open_dataset
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.settings import PipelineSettings
from pointsight.runtime.settings import load_settings
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views, room_walk


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(load_settings("indoor", overrides=["device=cpu", "threads=1"]))


@pytest.fixture(scope="module")
def views():
    return [scan for seed in range(12) for scan in room_views(seed, Library(), 2)]


def changed(pipeline, **settings):
    return Pipeline(pipeline.settings.model_copy(update=settings), pipeline.network)


def scores(pipeline, scans):
    scorer = Scorer()
    for scan in scans:
        result = pipeline(Frame(scan.cloud))
        scorer.add(scan, result.boxes, result.labels)
    return scorer.scores()


def test_labels_on_nyu(pipeline, data):
    assert scores(pipeline, open_dataset(data("nyu_depth_v2"), "val")[::3])["iou/mean"] >= 43


def test_boxes_and_labels_in_new_rooms(pipeline, views):
    found = scores(changed(pipeline, min_score=0.0), views)
    assert found["ap/mean/3d/all"] >= 60 and found["labels/accuracy"] >= 80


def test_each_pixel_has_a_label_unless_it_is_a_hole_or_flies(pipeline):
    depth = np.full((120, 160), 3.0, np.float32)
    depth[:, :60], depth[:, 60], depth[10:20, 100:110] = 1.5, 2.2, np.nan
    cloud = unproject(depth, pinhole(160, 120, 130))
    before, result = cloud.xyz.copy(), pipeline(Frame(cloud))
    assert result.cloud.rows == 120 and np.array_equal(result.cloud.xyz, before, equal_nan=True)
    missing = (result.labels.label == NO_LABEL).reshape(depth.shape)
    assert np.array_equal(missing[1:-1], ((depth != 3) & (depth != 1.5))[1:-1])


def test_a_plain_cloud_in_another_frame_gets_nearly_the_same_labels(pipeline, views):
    same = []
    for scan in views[:10]:
        organised = pipeline(Frame(scan.cloud)).labels.label
        rows = np.random.default_rng(0).permutation(np.flatnonzero(organised != NO_LABEL))
        plain = Cloud(transform(make_pose(BODY_FROM_OPTICAL), scan.cloud.xyz[rows]))
        same.append(np.mean(pipeline(Frame(plain)).labels.label == organised[rows]))
    assert np.mean(same) > 0.92


@pytest.mark.parametrize("points", [1, 2, 30])
def test_a_few_points_get_labels_and_no_box(pipeline, points):
    result = pipeline(Frame(Cloud(np.random.default_rng(0).uniform(1, 3, (points, 3)).astype(np.float32))))
    assert not len(result.boxes) and (result.labels.label < len(INDOOR_LABELS)).all()


def test_a_covered_camera_is_an_error(pipeline):
    with pytest.raises(PointsightError, match="covered"):
        pipeline(Frame(Cloud(np.full((12, 3), np.nan, np.float32), rows=3)))


def test_fusion_steadies_the_labels_of_a_still_camera(pipeline):
    scan, rng = next(room_walk(3, Library(), 1)), np.random.default_rng(0)
    shaken = [scan.cloud.xyz * rng.normal(1, 0.004, (len(scan.cloud), 1)).astype(np.float32) for _ in range(6)]
    frames = [Frame(replace(scan.cloud, xyz=xyz), (n + 1) * 10**8) for n, xyz in enumerate(shaken)]

    def flicker(memory):
        labels = np.array([each.labels.label for each in map(changed(pipeline, label_memory=memory), frames)])[2:]
        return np.mean(np.diff(labels[:, (labels != NO_LABEL).all(0)], axis=0) != 0)

    assert flicker(1.0) < 0.8 * flicker(0.0)


def test_labels_of_another_place_are_not_fused_in(pipeline, views):
    alone, following = changed(pipeline), changed(pipeline)
    following(Frame(views[0].cloud, 10**8))
    result = following(Frame(views[10].cloud, 2 * 10**8))
    assert result.flow is None
    assert np.mean(result.labels.label == alone(Frame(views[10].cloud)).labels.label) > 0.995


def test_spconv_gives_the_same_labels(pipeline, views):
    pytest.importorskip("spconv")
    ours, theirs = (each(Frame(views[0].cloud)).labels.label for each in (pipeline, changed(pipeline, engine="spconv")))
    assert np.mean(ours == theirs) > 0.999


def test_street_weights_are_refused():
    with pytest.raises(PointsightError, match="holds a voting network"):
        Pipeline(PipelineSettings(stages="indoor", weights="street"))
