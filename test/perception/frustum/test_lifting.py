"""The shipped weights, on a simulated street and on KITTI."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.evaluation.scorer import Scorer
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.labels import NO_LABEL
from pointsight.geometry.lens import Lens
from pointsight.geometry.pose import invert, make_pose, transform
from pointsight.geometry.sightings import Sightings
from pointsight.io.datasets import open_dataset
from pointsight.io.recording import open_recording
from pointsight.io.sighting_files import NOTHING, read_sightings
from pointsight.ops.overlap import box_iou
from pointsight.perception.frame import Frame
from pointsight.perception.frustum.names import Names
from pointsight.perception.pipeline import Pipeline
from pointsight.runtime.settings import load_settings
from pointsight.simulation.street import street_drive

CAMERA = pinhole(1280, 720, 600).moved(optical_pose((0.2, 0, -0.1), 0))
CLASSES = ("car", "truck", "pedestrian", "cyclist")


def frustum(*overrides):
    return Pipeline(load_settings("frustum", None, ["device=cpu", *overrides]))


@pytest.fixture(scope="module")
def pipeline():
    return frustum()


@pytest.fixture(scope="module")
def drive():
    return list(street_drive(5, 6, "hdl64", place="residential", window=(-1, 1)))


def plain_cars(scan):
    boxes, points = scan.boxes, np.bincount(scan.labels.instance, minlength=scan.boxes.instance.max() + 1)
    ahead = np.abs(boxes.centre[:, 1]) < 0.6 * (boxes.centre[:, 0] - 4)
    return boxes[(boxes.name == "car") & (points[boxes.instance] > 80) & ahead]


def sighted(boxes, camera=CAMERA, name="car"):
    pixels = camera.project(boxes.corners)[0]
    return Sightings(camera, np.hstack([pixels.min(1), pixels.max(1)]), np.full(len(boxes), name), boxes.score)


def fits(truth, boxes):
    return box_iou(truth.rows, boxes.rows).max(1, initial=0)


def test_cars_get_boxes_and_their_points_get_labels(pipeline, drive):
    scan, cars = drive[0], plain_cars(drive[0])
    result = pipeline(Frame(scan.cloud, sightings=sighted(cars)))
    assert len(result.boxes) == len(cars) >= 2
    assert fits(cars, result.boxes).min() > 0.6
    own, labelled = np.isin(scan.labels.instance, cars.instance), result.labels.label != NO_LABEL
    assert (own & labelled).sum() / (own | labelled).sum() > 0.85
    assert set(result.labels.label[labelled]) == {result.labels.names.index("car")}
    assert set(result.labels.instance[labelled]) == set(result.boxes.instance)


@pytest.mark.parametrize("turn", [(180, 0, 0), (0, 20, 0), (90, 0, 90)])
def test_any_mounting_of_the_lidar_needs_no_tf(pipeline, drive, turn):
    scan, cars = drive[0], plain_cars(drive[0])
    pose = make_pose(Rotation.from_euler("xyz", turn, degrees=True).as_matrix(), (0.1, 0.2, 0.3))
    cloud, sightings = Cloud(transform(pose, scan.cloud.xyz)), replace(sighted(cars), camera=CAMERA.moved(pose))
    assert fits(cars, pipeline(Frame(cloud, sightings=sightings)).boxes.transformed(invert(pose))).min() > 0.55


def test_boxes_from_a_raw_image_and_an_offset_projection(pipeline, drive):
    camera = pinhole(1280, 720, 600).moved(optical_pose((0.2, 1.5, -0.1), 0.5))
    camera.projection[0, 3] = -600 * 1.5
    lens = Lens.of(camera.projection[:, :3], (0, 0, 0, 0), "equidistant", np.eye(3), camera.projection)
    cars = plain_cars(drive[0])
    assert (
        fits(cars, pipeline(Frame(drive[0].cloud, sightings=sighted(cars, replace(camera, lens=lens)))).boxes).min()
        > 0.6
    )


def test_an_unknown_class_is_fitted_to_its_points(pipeline, drive):
    scan, car = drive[0], plain_cars(drive[0])[:1]
    result = pipeline(Frame(scan.cloud, sightings=sighted(car, name="skip")))
    own, labelled = scan.labels.instance == car.instance, result.labels.instance > 0
    assert result.boxes.name.tolist() == ["skip"]
    assert (own & labelled).sum() / (own | labelled).sum() > 0.7
    assert set(result.labels.label[labelled]) == {result.labels.names.index("other")}


def test_a_cup_sized_thing_on_a_table_from_a_depth_camera(pipeline):
    camera, pose = pinhole(320, 240, 300), optical_pose((0, 0, 0.4), 0, 0.6)
    rays = unproject(np.ones((240, 320), np.float32), camera).xyz @ pose[:3, :3].T
    near, far = np.sort((np.array([(0.55, -0.04, 0), (0.63, 0.04, 0.12)])[:, None] - pose[:3, 3]) / rays, 0)
    own = near.max(1) < far.min(1)
    cloud = unproject(np.where(own, near.max(1), -0.4 / rays[:, 2]).reshape(240, 320), camera)
    down, across = np.nonzero(own.reshape(240, 320))
    rectangle = np.array([[across.min(), down.min(), across.max(), down.max()]])
    result = pipeline(Frame(cloud, sightings=Sightings(camera, rectangle, np.array(["cup"]), np.ones(1))))
    assert box_iou([0.59, 0, 0.06, 0.08, 0.08, 0.12, 0], result.boxes.transformed(pose).rows) > 0.5
    assert (result.labels.label[own] == result.labels.names.index("cup")).mean() > 0.8


def test_an_empty_frustum_gives_no_box(pipeline, drive):
    sky = Sightings(CAMERA, np.array([(600.0, 0, 700, 80)] * 2), np.array(["car", "kite"]), np.ones(2))
    road = Sightings(CAMERA, np.array([(600.0, 430, 680, 500)]), np.array(["car"]), np.ones(1))
    for sightings in (sky, road, Sightings(CAMERA, *NOTHING)):
        result = pipeline(Frame(drive[0].cloud, sightings=sightings))
        assert len(result.boxes) == 0
        assert (result.labels.label == NO_LABEL).all()


def test_what_cannot_be_lifted_names_its_cause(pipeline, drive):
    cloud, sightings = drive[0].cloud, sighted(plain_cars(drive[0]))
    backwards = replace(sightings, camera=pinhole(1280, 720, 600).moved(optical_pose((0, 0, 0), np.pi)))
    shares = replace(sightings, rectangles=sightings.rectangles / 1280)
    for given, cause in ((None, "need 2D detections"), (backwards, "check the TF"), (shares, "image's pixels")):
        with pytest.raises(PointsightError, match=cause):
            pipeline(Frame(cloud, sightings=given))
    for field in ("rectangles", "name", "score"):
        with pytest.raises(PointsightError, match="N names and N scores"):
            pipeline(Frame(cloud, sightings=replace(sightings, **{field: getattr(sightings, field)[:1]})))


def test_tracks_keep_their_ids_and_a_late_image_is_allowed_for(drive):
    pipeline, first = frustum(), None
    for scan, later in pairwise(drive):
        cars = plain_cars(scan)
        sightings = sighted(cars)
        if first is not None and scan is drive[-2]:  # the camera has driven on, and TF does not say so
            moved = cars.transformed(invert(later.world_from_sensor) @ scan.world_from_sensor)
            sightings = replace(sighted(moved), delay=0.1)
        result = pipeline(Frame(scan.cloud, scan.stamp, sightings=sightings))
        assert fits(cars, result.boxes).min() > 0.55
        ids = dict(
            zip(cars.instance, result.boxes.instance[box_iou(cars.rows, result.boxes.rows).argmax(1)], strict=True)
        )
        first = first or ids
    assert len(shared := first.keys() & ids.keys()) >= 2
    assert all(first[car] == ids[car] for car in shared)
    unseen = pipeline(Frame(drive[-1].cloud, drive[-1].stamp, sightings=Sightings(CAMERA, *NOTHING)))
    assert len(unseen.boxes) == 0 < len(unseen.tracks.boxes)


def test_names_become_ours_and_a_rider_joins_the_bicycle():
    rectangles = np.array([(100, 100, 160, 260), (90, 180, 180, 290), (300, 100, 360, 290), *[(0, 0, 50, 50)] * 4])
    given = np.array(["person", "bicycle", "Person", "7", "traffic_light", "forklift", "car"])
    names = Names(CLASSES, {"7": "bus"})
    ours = names.worth_lifting(Sightings(CAMERA, rectangles, given, np.array([0.9] * 6 + [0.1])), 0.2)
    assert ours.name.tolist() == ["cyclist", "pedestrian", "truck", "traffic light", "forklift"]
    assert [names.ours(name) for name in ("motorbike", "tvmonitor")] == ["cyclist", "tv"]
    assert ours.rectangles[0].tolist() == [90, 100, 180, 290]
    with pytest.raises(PointsightError, match="THEIRS=OURS"):
        load_settings("frustum", None, ["classes=car"])


def test_a_file_of_detections_as_windows_saves_it(tmp_path):
    (tmp_path / "boxes.txt").write_bytes(b"\xef\xbb\xbfa\\07.png 2 0.5 1 2 3 4\r\n\r\n07 dog 0.25 5 6 7 8\r\n")
    rectangles, names, scores = read_sightings(tmp_path / "boxes.txt")["07"]
    assert (rectangles[1].tolist(), names.tolist(), scores.tolist()) == ([5, 6, 7, 8], ["car", "dog"], [0.5, 0.25])


def test_a_file_of_detections_for_other_scans_is_refused(drive, tmp_path):
    np.save(tmp_path / "07.npy", drive[0].cloud.xyz)
    with open_recording(tmp_path, sightings={"07": NOTHING}) as recording:
        assert "/detections_2d" in recording.topics
    with pytest.raises(PointsightError, match=r"such as frame_07.*such as 07"):
        open_recording(tmp_path, sightings={"frame_07": NOTHING})


def test_kitti_average_precision(pipeline, data):
    found, scorer = read_sightings(data("kitti_object") / "detections_2d_val.txt"), Scorer()
    for scan in open_dataset(data("kitti_object"), "val"):
        scorer.add(scan, pipeline(Frame(scan.cloud, sightings=Sightings(scan.camera, *found[scan.name]))).boxes)
    assert scorer.scores()["kitti/car/3d/moderate/r40"] >= 58
    assert scorer.scores()["kitti/pedestrian/3d/moderate/r40"] >= 24
