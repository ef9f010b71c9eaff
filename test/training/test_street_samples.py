from dataclasses import replace

import numpy as np
import pytest

from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import NO_LABEL, STREET_LABELS, Labels
from pointsight.geometry.scan import Scan
from pointsight.models.voting import VotingNetwork, VotingSettings
from pointsight.models.weights import load_weights
from pointsight.ops.overlap import points_in_boxes
from pointsight.training.street import augment
from pointsight.training.street.cast import cast_objects
from pointsight.training.street.paste import ObjectBank
from pointsight.training.street.recipe import Source
from pointsight.training.street.sample import BACKGROUND
from pointsight.training.street.sources import Samples
from pointsight.training.street.targets import Targets
from pointsight.training.street.teacher import Teacher
from pointsight.training.voting.inherit import start_network

MODEL = VotingSettings()
CAR, CYCLIST = 2, 16  # bits of `objects`


def bits(*names):
    return sum(1 << STREET_LABELS.index(name) for name in names)


def targets(scan, **source):
    return Targets(MODEL, Source(path="x", **source)).sample(scan, np.eye(4))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    pytest.importorskip("open3d")
    return Samples(Source(simulate=2, sensor="hdl64"), MODEL, None, tmp_path_factory.mktemp("cache"))


def assert_objects_stay_in_their_boxes(sample):
    owners = np.unique(sample.owner[sample.owner >= 0])
    assert len(owners)
    for owner in owners:
        assert (points_in_boxes(sample.xyz[sample.owner == owner], sample.rows[owner], 0.3) == 0).mean() > 0.9


def test_boxes_say_what_points_are_and_what_they_are_not():
    xyz = np.array([[10, 0, 1], [20, 0, 1], [30, 0, 1], [12.15, 0, 1]], np.float32)  # van, tram, outside, at an edge
    scan = Scan("", 0, Cloud(xyz), Boxes.upright([[10, 0, 1, 4, 2, 2, 0], [20, 0, 1, 4, 2, 2, 0]], ["Van", "tram"]))
    sample = targets(scan)
    assert sample.objects.tolist() == [CAR, 0, BACKGROUND, 0] and sample.owner.tolist() == [0, -1, -1, -1]
    assert sample.labels.tolist() == [bits("car"), 0, bits(*STREET_LABELS) - bits("car", "truck", "pedestrian"), 0]
    assert targets(scan, unboxed=["car"]).objects[2] == BACKGROUND | CAR


def test_labels_may_stand_for_several_classes():
    label, instance = np.array([0, 1, 2, NO_LABEL], np.uint16), np.array([0, 7, 0, 0], np.uint32)
    labels = Labels(("manmade", "car", "bicycle"), label, np.ones(4), instance)
    sample = targets(
        Scan("", 0, Cloud(np.ones((4, 3), np.float32)), labels=labels), names={"manmade": ["fence", "pole"]}
    )
    assert sample.labels.tolist() == [bits("fence", "pole"), bits("car"), bits("cyclist"), 0]
    assert sample.objects.tolist() == [BACKGROUND, CAR, BACKGROUND | CYCLIST, 0]
    assert sample.owner.tolist() == [-1, 0, -1, -1] and np.isnan(sample.rows).all()


def test_only_what_the_camera_sees_is_background(data, tmp_path):
    samples = Samples(Source(path="kitti_object", split="train"), MODEL, data("kitti_object").parent, tmp_path)
    sample = samples[3]
    azimuth = np.degrees(np.abs(sample.view()[0]))
    assert not (sample.objects[azimuth > 45] == BACKGROUND).any() and (sample.objects[azimuth < 30] > 0).mean() > 0.6


@pytest.mark.parametrize("seed", range(4))
def test_augmentation_keeps_targets_true(samples, seed):
    rng, bank = np.random.default_rng(seed), ObjectBank()
    bank.add(samples[1], list(range(len(samples[1].rows))))
    cast = cast_objects(samples[0], samples.targets, rng)
    pasted = bank.paste(cast, 30, rng)
    assert len(samples[0].rows) < len(cast.rows) < len(pasted.rows)
    sample = augment.mix(augment.jitter_objects(pasted, rng), samples[1], rng)
    assert_objects_stay_in_their_boxes(augment.disturb(augment.relight(augment.thin(sample, rng), rng), rng))


def test_a_teacher_narrows_labels_and_never_contradicts_them(samples):
    truth = augment.sector(samples[0], 1.0, np.random.default_rng(0))
    vague = np.where(truth.owner < 0, np.uint32(bits(*STREET_LABELS) - bits("car")), truth.labels)
    taught = Teacher(load_weights("street", VotingNetwork)).label(replace(truth, labels=vague))
    assert not (taught.labels & ~vague).any() and (taught.labels == truth.labels).mean() > 0.5


def test_classes_keep_their_weights_by_name():
    old = load_weights("street", VotingNetwork)
    new = start_network(VotingNetwork, VotingSettings(boxes=("crate", "pedestrian")), "street")
    assert new.settings.labels == old.settings.labels
    assert new.objects.weight[..., [0, 2]].equal(old.objects.weight[..., [0, 3]])
