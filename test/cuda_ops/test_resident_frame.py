"""A whole frame in fixed shapes, through `Pipeline`. Only on a real GPU is it captured and replayed."""

import inspect
import re
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from pointsight.cuda_ops import boxes, crops, features, ground, votes
from pointsight.errors import PointsightError
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import NO_LABEL
from pointsight.models.voting import VotingNetwork, VotingSettings
from pointsight.ops import device as devices
from pointsight.perception.detect import MAX_OBJECTS
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.resident import recogniser
from pointsight.perception.resident.bucket import Bucket
from pointsight.perception.settings import PipelineSettings

BARE = PipelineSettings(device="cpu", obstacles=False, odometry=False, flow="none", tracks=False, min_score=0.3)
SNUG = Bucket(points=128, voxels=(32, 16), voters=16, rounds=2, proposals=4)


class Capturable(TorchDispatchMode):
    """Refuses what a CUDA graph would: values that come from the host, or go to it, as a mask's count does."""

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        name = operator.overloadpacket.__name__
        assert name not in ("_local_scalar_dense", "lift_fresh", "nonzero", "masked_select", "repeat_interleave")
        if name in ("index", "index_put_"):
            assert all(index is None or index.dtype != torch.bool for index in arguments[1])
        return operator(*arguments, **options or {})


@pytest.fixture
def network():
    """Untrained, so every voxel votes for a cube of 1 m round itself."""
    classes = {"labels": ("road", "car", "cyclist"), "boxes": ("car", "bin", "cyclist"), "calibration": {"bin": (2, 0)}}
    sizes = {"voxel": 0.5, "widths": (8, 8), "depths": (0, 0), "features": 8, "box_width": 8, "box_points": 12}
    return VotingNetwork(VotingSettings(**classes, **sizes)).eval()


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    clumps = np.repeat([(3.2, 1.2, -1), (-4.2, 2.2, -1), (0.2, 0.2, -1)], 33, 0)  # the last is round the sensor
    xyz = (clumps + rng.uniform(-1, 1, clumps.shape) * (0.15, 0.15, 0.4)).astype(np.float32)
    xyz[[4, 50]] = np.nan
    return Frame(Cloud(xyz, rng.uniform(0, 255, len(xyz)).astype(np.float32)), stamp=10**9)


@pytest.fixture
def answer(device, on_triton, network, monkeypatch):
    """Gives the device's pipeline, having checked its answer to each frame against the CPU's."""

    def check(frames, bucket, settings=BARE):
        monkeypatch.setattr(Bucket, "usual", lambda *_: bucket)
        on_cpu = Pipeline(settings.model_copy(update={"precision": "float32"}), deepcopy(network))
        with on_triton():
            pipeline = Pipeline(settings.model_copy(update={"device": device.type}), network)
        for frame in frames:
            expected = on_cpu(frame)
            with on_triton():
                result = pipeline(frame)
            assert result.boxes.name.tolist() == expected.boxes.name.tolist()
            assert result.boxes.instance.tolist() == expected.boxes.instance.tolist()
            np.testing.assert_allclose(result.boxes.corners, expected.boxes.corners, atol=1e-4)
            np.testing.assert_allclose(result.boxes.score, expected.boxes.score, atol=1e-4)
            np.testing.assert_array_equal(result.labels.label, expected.labels.label, strict=True)
            np.testing.assert_array_equal(result.labels.instance, expected.labels.instance, strict=True)
            np.testing.assert_allclose(result.labels.confidence, expected.labels.confidence, atol=1e-4)
            np.testing.assert_array_equal(result.obstacles, expected.obstacles)
        return pipeline.stages.resident, result

    return check


def test_a_frame_that_outgrows_its_bucket_is_done_again(answer, frame, device, monkeypatch):
    def checked(_, work):
        with Capturable():
            return work()

    if device.type == "cpu":
        monkeypatch.setattr(recogniser.Replayed, "__call__", checked)
    resident, result = answer([frame], replace(SNUG, voxels=(32, 2), voters=2, proposals=2))
    assert len(result.boxes) == 2 and result.labels.instance.any() and result.labels.label[4] == NO_LABEL
    assert len(resident.plans) == 1


def test_a_plan_serves_a_smaller_cloud_and_the_hosts_stages_and_compiles(answer, frame, compile_ahead):
    def run():
        smaller = Frame(Cloud(frame.cloud.xyz[:45]))
        resident, result = answer([frame, smaller], SNUG, BARE.model_copy(update={"obstacles": True}))
        assert len(result.obstacles) and len(resident.plans) == 1

    source = "".join(map(inspect.getsource, (boxes, crops, features, ground, votes)))
    assert compile_ahead(run) >= set(re.findall(r"@kernel\ndef (\w+)", source))


@pytest.mark.parametrize("size", ["voxels", "voters", "rounds", "proposals"])
def test_a_bucket_grows_until_it_holds_what_is_needed(size):
    bucket = Bucket.usual(120_000, 2)
    needs = replace(bucket, **{size: {"voxels": (9, 99_999), "voters": 9_999, "rounds": 17, "proposals": 900}[size]})
    grown = bucket.holding(needs)
    assert bucket.holding(bucket) == bucket != grown == grown.holding(needs)
    assert np.all(np.array(getattr(grown, size)) >= (MAX_OBJECTS if size == "proposals" else getattr(needs, size)))


def test_few_plans_are_kept_and_none_that_failed(network, device, monkeypatch):
    def run(plan, _):
        plan.placed = len(plan._cloud)
        if plan.placed == 5000:
            raise torch.OutOfMemoryError
        return plan.bucket

    monkeypatch.setattr(recogniser.Plan, "run", run)
    resident = recogniser.Recogniser(network.to(device))
    for points in (10, 100, 1000, 90, 6000):
        resident(Cloud(np.zeros((points, 3))), lambda: np.eye(4), "float32")
    with pytest.raises(torch.OutOfMemoryError):
        resident(Cloud(np.zeros((5000, 3))), lambda: np.eye(4), "float32")
    assert [plan.bucket.points for plan in resident.plans] == [1024, 128]


def test_points_off_the_grid_are_refused_as_on_the_cpu(network, device, monkeypatch):
    monkeypatch.setattr(recogniser.Plan, "run", lambda plan, *_: setattr(plan, "placed", 1) or plan.bucket)
    with pytest.raises(PointsightError, match="within 2048 m"):
        recogniser.Recogniser(network.to(device))(
            Cloud(np.float32([(1, 0, 0), (3000, 0, 0)])), lambda: np.eye(4), "float32"
        )


def test_a_lack_of_memory_is_explained_and_other_faults_are_not_hidden(monkeypatch):
    monkeypatch.setattr(devices, "device_name", str)
    with pytest.raises(PointsightError, match="cuda ran out of memory"), devices.memory_guard(torch.device("cuda")):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")
    with pytest.raises(RuntimeError, match="illegal"), devices.memory_guard(torch.device("cuda")):
        raise RuntimeError("an illegal memory access was encountered")
