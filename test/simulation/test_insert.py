from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from pointsight.errors import PointsightError
from pointsight.geometry.inside import box_of_points
from pointsight.geometry.labels import NO_LABEL, STREET_LABELS
from pointsight.simulation.insert import insert_objects
from pointsight.simulation.street import street_scan

NAMES = ["car", "car", "pedestrian", "pedestrian", "cyclist", "other"]


@pytest.fixture(scope="module")
def scan():
    return street_scan(4, "hdl32", height=1.8, tilt=0, place="urban")


def road(scan):
    return scan.cloud.xyz[(scan.labels.label == 0) & (np.linalg.norm(scan.cloud.xyz, axis=1) > 6)]


@pytest.mark.parametrize("seed", range(4))
def test_objects_only_shorten_rays_and_stand_on_free_ground(scan, seed):
    mixed = insert_objects(scan, road(scan), np.random.default_rng(seed), NAMES)
    new = mixed.boxes[len(scan.boxes) :]
    assert len(new) >= 3 and len(set(mixed.boxes.instance)) == len(mixed.boxes)
    before, after = (np.linalg.norm(each.cloud.xyz, axis=1, keepdims=True) for each in (scan, mixed))
    angle, ray = KDTree(scan.cloud.xyz / before).query(mixed.cloud.xyz / after)
    assert angle.max() < 1e-5 and (after <= before[ray] + 0.12).all()
    own = np.isin(mixed.labels.instance, new.instance)
    assert (box_of_points(new, mixed.cloud.xyz[own], margin=0.15) >= 0).all()
    assert {STREET_LABELS[label] for label in mixed.labels.label[own]} == set(new.name)
    assert (box_of_points(new, scan.cloud.xyz[scan.labels.label > 2]) >= 0).sum() < 10


def test_a_bare_cloud_gains_only_the_new_labels(scan):
    bare = replace(scan, cloud=replace(scan.cloud, intensity=None), boxes=None, labels=None)
    mixed = insert_objects(bare, road(scan), np.random.default_rng(0), ["car"] * 3)
    assert mixed.cloud.intensity is None
    assert set(mixed.labels.label) == {NO_LABEL, STREET_LABELS.index("car")}


def test_without_ground_nothing_changes(scan):
    assert insert_objects(scan, np.zeros((0, 3)), np.random.default_rng(0), NAMES).cloud is scan.cloud


def test_an_unknown_name_is_refused(scan):
    with pytest.raises(PointsightError, match="tram"):
        insert_objects(scan, road(scan), np.random.default_rng(0), ["tram"])
