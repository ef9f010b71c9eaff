import numpy as np
import pytest

from pointsight.evaluation.instances import f_measure, match_instances
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.labels import NO_LABEL
from pointsight.io.datasets import open_dataset
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.runtime.settings import load_settings
from pointsight.simulation.depth_noise import TABLE_NOISE, add_noise
from pointsight.simulation.meshes import box, join, post
from pointsight.simulation.render import render

CAMERA, POSE = pinhole(640, 480, 550), optical_pose((-0.45, -0.15, 0.5), 0.3, 0.8)
TABLE = box(0, 0, -0.03, 0.6, 0.8, 0.03)
BOOK, CARTON = box(0, 0, 0, 0.2, 0.14, 0.04), box(0.02, 0, 0.04, 0.05, 0.09, 0.1)
CAN = post(-0.03, -0.1, 0.11, 0.03, sides=24)  # against the book


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(load_settings("tabletop", overrides=["device=cpu"]))


def view(*objects):
    meshes = [TABLE, *objects]
    scene = join(meshes)
    depth, face = render(scene.vertices, scene.faces, CAMERA, POSE)
    number = np.append(np.arange(len(meshes)).repeat([len(mesh.faces) for mesh in meshes]), 0)[face.ravel()]
    return unproject(add_noise(depth, CAMERA, TABLE_NOISE, np.random.default_rng(0)), CAMERA), number


def test_stacked_and_touching_objects_get_a_box_each(pipeline):
    cloud, number = view(BOOK, CARTON, CAN)
    result = pipeline(Frame(cloud))
    assert match_instances(result.labels.instance, number).tolist() == [3, 3, 3]
    assert (result.labels.label[np.isnan(cloud.xyz[:, 2])] == NO_LABEL).all()
    boxes = result.boxes.transformed(POSE)
    assert boxes.name.tolist() == ["object"] * 3 + ["support"]
    carton = boxes[boxes.instance == np.bincount(result.labels.instance[number == 2]).argmax()]
    assert carton.centre[0] == pytest.approx([0.02, 0, 0.09], abs=0.015)
    assert boxes.corners[-1, :, 2].max() == pytest.approx(0, abs=0.003)
    assert sorted(boxes.size[-1, :2]) == pytest.approx([0.6, 0.8], abs=0.1)
    assert len(result.grasps) and set(result.grasps.instance) <= set(boxes.instance[:3])


def test_a_shuffled_plain_cloud_gives_the_same_objects(pipeline):
    cloud, number = view(BOOK, CARTON, CAN)
    order = np.random.default_rng(0).permutation(len(cloud))
    assert match_instances(pipeline(Frame(Cloud(cloud.xyz[order]))).labels.instance, number[order]).tolist() == [3] * 3


def test_a_die_alone_on_the_table_is_an_object(pipeline):
    cloud, number = view(box(0, 0, 0, 0.018, 0.018, 0.018))
    assert match_instances(pipeline(Frame(cloud)).labels.instance, number).tolist() == [1, 1, 1]


def test_an_empty_table_has_only_its_support_and_no_grasp(pipeline):
    result = pipeline(Frame(view()[0]))
    assert result.boxes.name.tolist() == ["support"]
    assert len(result.grasps) == 0


def test_real_scenes_reach_the_floor(pipeline, data):
    scans = open_dataset(data("tabletop") / "mosd", "val")
    counts = [match_instances(pipeline(Frame(scan.cloud)).labels.instance, scan.labels.instance) for scan in scans]
    assert f_measure(np.sum(counts, 0)) >= 0.8
