import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from pointsight.errors import PointsightError
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import make_pose, rotate, transform
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.settings import PipelineSettings
from pointsight.perception.warm_up import SPEED, made_up_drive


@pytest.fixture(scope="module")
def network():
    return Pipeline(PipelineSettings(device="cpu")).network


@pytest.fixture
def pipeline(network):
    return Pipeline(PipelineSettings(device="cpu", threads=1), network)


def test_answers_are_for_every_input_point_in_a_tilted_sensors_frame(pipeline):
    tilt = make_pose([[0.96, 0, 0.28], [0, 1, 0], [-0.28, 0, 0.96]])
    for frame in made_up_drive():
        xyz = transform(tilt, frame.cloud.xyz)
        xyz[::50] = np.nan
        result = pipeline(replace(frame, cloud=replace(frame.cloud, xyz=xyz)))
    assert (np.isnan(result.flow.velocity).any(1) == np.isnan(xyz).any(1)).all()
    assert result.odometry.twist[:3] == pytest.approx(tilt[:3, 0] * SPEED, abs=0.2)
    fast = np.linalg.norm(result.flow.velocity, axis=1) > 5
    assert fast.sum() > 600 and result.flow.dynamic[fast].all()
    assert np.median(rotate(tilt.T, result.flow.velocity[fast]), 0) == pytest.approx((12, 0, 0), abs=0.7)
    assert set(result.labels.instance) - {0} == set(result.boxes.instance) != set()
    assert len(result.obstacles) and np.isin(result.obstacles[:, 0], result.cloud.xyz[:, 0]).all()


def test_a_frame_without_a_stamp_stands_alone(pipeline):
    frames = list(made_up_drive())
    alone = pipeline(Frame(frames[2].cloud))
    pipeline(frames[0]), pipeline(frames[1])
    again = pipeline(Frame(frames[2].cloud))
    assert (again.flow, again.tracks, again.odometry) == (None, None, None)
    assert np.array_equal(again.boxes.rows, alone.boxes.rows) and (again.labels.instance == alone.labels.instance).all()


def test_a_covered_sensor_costs_only_its_own_frame(pipeline):
    first, covered, third = made_up_drive()
    pipeline(first)
    with pytest.raises(PointsightError, match="covered"):
        pipeline(replace(covered, cloud=Cloud(np.zeros((10, 3), np.float32))))
    assert pipeline(third).odometry.twist[0] == pytest.approx(SPEED, abs=0.2)


def test_results_do_not_depend_on_threads_or_warming_up(pipeline, network):
    other = Pipeline(PipelineSettings(device="cpu", threads=2), network)
    other.warm_up()
    for frame in made_up_drive():
        a, b = pipeline(frame), other(frame)
    assert np.array_equal(a.flow.velocity, b.flow.velocity) and np.array_equal(a.labels.instance, b.labels.instance)
    assert np.array_equal(a.odometry.odom_from_sensor, b.odometry.odom_from_sensor)
    assert a.tracks.boxes.rows == pytest.approx(b.tracks.boxes.rows, abs=1e-4)


@pytest.mark.parametrize("flow", ["rigid", "flownet3d"])
@pytest.mark.parametrize("extent", [(0, 0, 0), (20, 20, 0), (0, 0, 3), (20, 0, 3), (4, 4, 4), (60, 60, 60)])
def test_shapeless_clouds_give_finite_answers(network, extent, flow):
    pipeline = Pipeline(PipelineSettings(device="cpu", threads=1, flow=flow), network)
    rng = np.random.default_rng(0)
    for number, count in enumerate((1, 3, 600, 600, 2, 600), 1):
        xyz = (rng.uniform(-1, 1, (count, 3)) * extent + (3, 0, -1)).astype(np.float32)
        time = rng.uniform(0, 0.1, count).astype(np.float32) if number != 4 else np.full(count, np.nan, np.float32)
        result = pipeline(Frame(Cloud(xyz, time=time), number * 10**8))
        values = result.tracks.boxes.rows, result.tracks.velocity, *vars(result.odometry).values()
        assert all(np.isfinite(value).all() for value in values) and len(result.labels.label) == count


def test_warming_up_leaves_a_real_drive_nothing_to_compile(data):
    script = f"""
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from pointsight.io.datasets import open_dataset
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline

pipeline, drive = Pipeline(), open_dataset(Path({str(data("kitti_tracking"))!r}), "0000")
scans = [drive[number] for number in range(4)]
pipeline.warm_up()
Dispatcher.compile = lambda self, signature: exit(f"{{self.__name__}} was not warm")
for scan in scans:
    pipeline(Frame(scan.cloud, scan.stamp))
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("up", [np.zeros(3), np.array([0, np.nan, 1]), np.ones(2)])
def test_an_up_that_is_no_direction_is_refused(up):
    with pytest.raises(PointsightError, match="should be a direction"):
        Frame(Cloud(np.ones((9, 3), np.float32)), up=up)
