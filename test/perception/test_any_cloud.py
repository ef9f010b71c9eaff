"""Every preset, on clouds that it was not made for."""

from dataclasses import replace

import numpy as np
import pytest

from pointsight.errors import PointsightError
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.extent import MAX_POINTS
from pointsight.geometry.labels import NO_LABEL
from pointsight.geometry.sightings import Sightings
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.tabletop.warm_up import made_up_table
from pointsight.perception.warm_up import made_up_drive
from pointsight.runtime.settings import load_settings

RNG, CAMERA = np.random.default_rng(0), pinhole(40, 25, 30.0)
SWEEP, TABLE = next(made_up_drive()).cloud, made_up_table()


def block(count, extent, rows=1):
    return Cloud((RNG.uniform(-1, 1, (count, 3)) * extent + (0.4, 0.2, 1)).astype(np.float32), rows=rows)


ODD = {
    "one point": block(1, 0),
    "one point, many times": block(1000, 0, 25),
    "a line": block(1000, (1, 0, 0)),
    "a column of pixels": block(1000, (0, 1, 0), 1000),
    "a level plane": block(1000, (1, 1, 0), 25),
    "an upright plane": block(1000, (0, 1, 1)),
    "fog": block(1000, 1.5, 25),
    "a wall in depth": unproject(np.ones((25, 40), np.float32), CAMERA),
    "a lidar's sweep": SWEEP,
    "1,000 points of a sweep": SWEEP[:: len(SWEEP) // 1000],
    "a depth frame": TABLE,
    "a sweep in float64, by columns": Cloud(np.asfortranarray(SWEEP.xyz[::7], np.float64), np.arange(len(SWEEP))[::7]),
}


@pytest.fixture(scope="module", params=["street", "frustum", "indoor", "tabletop"])
def pipeline(request):
    return Pipeline(load_settings(request.param, overrides=["device=cpu", "threads=1"]))


def frame_of(cloud, stamp=None, lidar=False, **known):
    camera = CAMERA.moved(optical_pose((0, 0, 0), 0)) if lidar else CAMERA
    found = np.array([(0.0, 0, 40, 25), (20, 10, 35, 22)]), np.array(["car", "cup"]), np.ones(2)
    return Frame(cloud, stamp, sightings=Sightings(camera, *found), **known)


@pytest.mark.parametrize("name", ODD)
def test_any_cloud_gets_a_finite_answer_or_our_error(pipeline, name):
    pipeline.reset()
    for stamp in (10**8, 2 * 10**8):
        try:
            result = pipeline(frame_of(ODD[name], stamp, lidar="sweep" in name))
        except PointsightError as error:
            assert pipeline.settings.stages == "tabletop" and any(map(str(error).count, ("support", "max_range")))
            continue
        labels, boxes = result.labels, Boxes.join([result.boxes, result.grasps or Boxes.upright()])
        assert len(labels.label) == len(ODD[name]) and np.isfinite(labels.confidence).all()
        assert ((labels.label < len(labels.names)) | (labels.label == NO_LABEL)).all()
        assert np.isfinite(boxes.corners).all() and np.isfinite(boxes.score).all()


def test_missing_returns_and_the_robots_body_get_no_label(pipeline):
    xyz = TABLE.xyz.copy()
    xyz[:4] = np.array([np.nan, np.inf, -np.inf, 0])[:, None]
    hand = Boxes.upright([*np.nanmedian(TABLE.xyz, 0), 0.1, 0.1, 9, 0])
    result = pipeline(frame_of(replace(TABLE, xyz=xyz), body=hand))
    hidden = np.append(np.arange(4), np.flatnonzero((np.abs(xyz - hand.centre) < hand.size / 2).all(1)))
    assert len(hidden) > 4 and result.cloud.rows == TABLE.rows > 1
    assert (result.labels.label[hidden] == NO_LABEL).all() and not result.labels.instance[hidden].any()


@pytest.mark.parametrize(
    ("cloud", "cause"),
    [
        (Cloud(np.empty((0, 3), np.float32)), "no valid point"),
        (replace(TABLE, xyz=TABLE.xyz * np.nan), "no valid point"),
        (Cloud(np.vstack([SWEEP.xyz * 1000, (1, 1, 1)])), "millimetres"),
        (Cloud(SWEEP.xyz + np.array([456_000, 5_430_000, 120])), "UTM"),
        (Cloud(np.broadcast_to(np.float32(1), (MAX_POINTS + 1, 3))), "past the limit"),
        (Cloud(np.ones((4, 5, 3), np.float32), rows=4), r"shape \(N, 3\)"),
        (replace(SWEEP, intensity=np.ones(3)), "N intensities"),
    ],
)
def test_a_cloud_that_cannot_be_used_is_named(pipeline, cloud, cause):
    with pytest.raises(PointsightError, match=cause):
        pipeline(frame_of(cloud))


def test_a_stamp_that_is_zero_repeats_or_jumps_gives_no_velocity(pipeline):
    pipeline.reset()
    for step, stamp in enumerate((10**9, 10**9, 0, 5 * 10**8, 4 * 10**8, 10**18)):
        result = pipeline(frame_of(replace(TABLE, xyz=TABLE.xyz + np.float32(0.02 * step)), stamp))
        assert result.flow is None and not (result.tracks and result.tracks.velocity.any())


def test_the_scale_and_type_of_intensity_change_nothing(pipeline):
    lidar = pipeline.settings.stages in ("street", "frustum")
    cloud = SWEEP if lidar else TABLE
    counts = RNG.integers(256, size=len(cloud), dtype=np.uint8)
    first, *others = (
        pipeline(frame_of(replace(cloud, intensity=values), lidar=lidar))
        for values in (counts, counts / 255, counts * 13.0)
    )
    for other in others:
        assert (other.labels.label == first.labels.label).mean() > 0.999
        np.testing.assert_allclose(other.boxes.corners, first.boxes.corners, atol=0.05)
