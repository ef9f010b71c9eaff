import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pointsight.errors import PointsightError
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.inside import box_of_points
from pointsight.geometry.labels import NO_LABEL, STREET_LABELS
from pointsight.geometry.pose import invert, rotate, transform
from pointsight.io.bag_writer import BagWriter
from pointsight.io.datasets import open_dataset
from pointsight.io.datasets.dataset import file_stamps
from pointsight.io.datasets.names import street_labels
from pointsight.io.kitti_labels import KittiObjects, read_objects
from pointsight.io.recording import open_recording
from pointsight.io.scan_messages import write_scans
from pointsight.io.sighting_files import read_sightings
from pointsight.io.truth import read_scans

CALIBRATION = (
    "P2: 700 0 600 0 0 700 180 0 0 0 1 0\nR_rect 1 0 0 0 1 0 0 0 1\n"
    "Tr_velo_cam 0 -1 0 0 0 0 -1 0 1 0 0 0\nTr_imu_velo 1 0 0 0 0 1 0 0 0 0 1 0\n"
)
CAR = "Van 0.25 1 0.1 500.1 150.3 700.7 190.3 2 1.8 4 {x} 1.5 {z} -1.5707963267948966"  # heading along the lidar's x
DONT_CARE = "DontCare -1 -1 -10 0 100 200 300 -1 -1 -1 -1000 -1000 -1000 -10"


def lay_out(root, files):
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content.tobytes())
    return root


def points(*rows):
    return np.pad(np.array(rows, np.float32), ((0, 0), (0, 1)))


@pytest.fixture
def kitti(tmp_path):
    files = {"ImageSets/val.txt": "\ufeff000002\r\n\r\n"}
    for part, frame in (("training", "000000"), ("training", "000002"), ("testing", "000000")):
        files |= {f"{part}/velodyne/{frame}.bin": points([10, 2, 0]), f"{part}/calib/{frame}.txt": CALIBRATION}
    files["training/label_2/000000.txt"] = ""
    files["training/label_2/000002.txt"] = f"\ufeff{DONT_CARE}\r\n\r\n{CAR.format(x=-2, z=10)}\r\n"
    root = lay_out(tmp_path / "kitti", files | {"training/image_2/.keep": ""})
    Image.new("RGB", (1240, 370)).save(root / "training/image_2/000002.png")
    return root


@pytest.fixture
def tracking(tmp_path):
    """The lidar goes east at 10 m/s, behind a van that goes at 15."""
    files = {"calib/0003.txt": CALIBRATION, "label_02/0003.txt": "", "oxts/0003.txt": ""}
    for frame in range(3):
        files[f"velodyne/0003/{frame:06}.bin"] = points([10 + frame / 2, 0, 0], [30, -5, 0], [-9, 0, 0], [10, 7, 0])
        files["label_02/0003.txt"] += f"{frame} 0 {CAR.format(x=0, z=10 + frame / 2)}\n{frame} -1 {DONT_CARE}\n"
        files["oxts/0003.txt"] += f"0 {np.degrees(frame / 6378137)} " + "0 " * 28 + "\n"
    return lay_out(tmp_path / "tracking/training", files).parent


@pytest.fixture
def plain(tmp_path):
    files = {"classes.txt": "floor\npallet jack\n", "a/ImageSets/val.txt": "10\n", "a/points/._2.bin": "macOS"}
    for name in ("10", "2"):
        files[f"a/points/{name}.bin"] = points([1, 0, 0], [2, 0, 0], [3, 0, 0])
        files[f"a/labels/{name}.label"] = np.array([0, 1 | 7 << 16, NO_LABEL], "<u4")
        files[f"a/labels/{name}.txt"] = "2 0 0 1 0.5 0.5 0.1 Pallet Jack\n"
    return lay_out(tmp_path, files) / "a"


def test_kitti_boxes_are_in_the_lidars_frame(kitti):
    [scan] = pickle.loads(pickle.dumps(open_dataset(kitti, "val")))
    np.testing.assert_allclose(scan.boxes.rows, [[10, 2, -0.5, 4, 1.8, 2, 0]], atol=1e-12)
    assert (scan.name, list(scan.boxes.name), scan.camera.width) == ("000002", ["van"], 1240)
    np.testing.assert_array_equal(scan.unlabelled_regions, [[0, 100, 200, 300]])
    back = KittiObjects.from_boxes(scan.boxes, scan.camera)
    np.testing.assert_allclose([*back.location[0], back.rotation_y[0]], [-2, 1.5, 10, -np.pi / 2])
    np.testing.assert_allclose(
        back.rect[0], [600 - 700 * 2.9 / 8, 180 - 700 / 16, 600 - 700 * 1.1 / 12, 180 + 1050 / 8]
    )


def test_a_bag_that_also_holds_2d_detections_gives_its_truth(kitti, tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        write_scans(bag, open_dataset(kitti, "val"), sightings={})
    with open_recording(bag.path) as recording:
        assert "/detections_2d" in recording.topics
        [scan] = read_scans(recording)
    assert (scan.frame_id, list(scan.boxes.name), len(scan.cloud)) == ("lidar", ["van"], 1)


def test_2d_detections_reach_the_frames_of_a_sequence(tracking, tmp_path):
    lines = [f"image_02/{image}.png car 0.9 10 20 30 40\n" for image in ("0003/000001", "0004/000002")]
    (tmp_path / "boxes.txt").write_text("".join(lines))
    with open_recording(tracking, sightings=read_sightings(tmp_path / "boxes.txt")) as recording:
        assert [len(each.decode().detections) for each in recording.messages(["/detections_2d"])] == [0, 1, 0]


def test_boxes_beside_and_behind_the_camera_are_clipped(kitti):
    boxes = Boxes.upright([[0, 2, 0, 8, 2, 2, 0], [-9, 0, 0, 4, 2, 2, 0]], "car")
    objects = KittiObjects.from_boxes(boxes, open_dataset(kitti)[1].camera)
    np.testing.assert_allclose(objects.rect, [[0, 0, 600 - 700 / 4, 369], [0, 0, 0, 0]])
    assert objects.truncation.min() > 0.9


def test_kitti_opens_from_any_natural_path_with_the_same_stamps(kitti):
    whole = open_dataset(kitti)
    assert whole.drives == [range(1), range(1, 2)]
    assert open_dataset(kitti, "val").entries[0].stamp == whole.entries[1].stamp
    assert [len(open_dataset(kitti / part)) for part in ("training", "training/velodyne")] == [2, 2]
    assert len(whole[0].boxes) == 0
    assert open_dataset(kitti / "testing")[0].boxes is open_dataset(kitti, "test")[0].boxes is None
    with pytest.raises(PointsightError, match="no split 'vla'; it has val"):
        open_dataset(kitti, "vla")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("training/label_2/000002.txt", "Car 1 2", "has 3 columns"),
        ("training/label_2/000002.txt", CAR.format(x="1,5", z=1), "1,5"),
        ("training/label_2/000002.txt", CAR.format(x="nan", z=1), "NaN"),
        ("training/label_2/000002.txt", np.frombuffer("Car".encode("utf-16"), "u1"), "not UTF-8"),
        ("training/calib/000002.txt", "P2: 1 2 3", "'P2:' with 12 numbers"),
        ("training/velodyne/000002.bin", "12345", "cut off"),
    ],
)
def test_a_bad_file_is_named(kitti, name, content, cause):
    with pytest.raises(PointsightError, match=f"{name}.*{cause}"):
        list(open_dataset(lay_out(kitti, {name: content})))


def test_a_bad_frame_fails_alone_in_a_recording(kitti):
    bad, good = open_recording(lay_out(kitti, {"training/velodyne/000000.bin": "123"})).messages(["/points"])
    with pytest.raises(PointsightError, match=r"000000\.bin"):
        bad.decode()
    assert good.decode().width == 1


def test_tracking_flow_is_over_the_ground_and_unknown_where_nothing_is_labelled(tracking):
    dataset = open_dataset(tracking, "3")
    assert dataset.drives == open_dataset(tracking / "training/velodyne/0003").drives == [range(3)]
    for frame, scan in enumerate(dataset):
        np.testing.assert_allclose(scan.world_from_sensor[:3, 3], [frame, 0, 0], atol=1e-6)
        np.testing.assert_allclose(scan.flow.velocity, [[15, 0, 0], [0, 0, 0], [np.nan] * 3, [np.nan] * 3], atol=1e-4)
        assert (list(scan.flow.dynamic), list(scan.boxes.instance)) == ([True, False, False, False], [1])


def test_semantic_kitti_maps_labels_and_keeps_instances(tmp_path):
    files = {"11/velodyne/000000.bin": points([1, 0, 0]), "08/velodyne/000000.bin": points(*np.eye(3))}
    lay_out(tmp_path / "dataset/sequences", files | {"08/labels/000000.label": np.array([60, 252 | 5 << 16, 1], "<u4")})
    [scan] = open_dataset(tmp_path, "val")
    assert list(scan.labels.label) == [STREET_LABELS.index("road"), STREET_LABELS.index("car"), NO_LABEL]
    assert list(scan.labels.instance) == [0, 5, 0]
    assert open_dataset(tmp_path / "dataset/sequences/11")[0].labels is None


def test_a_plain_folder_keeps_its_own_names(plain):
    dataset = open_dataset(plain / "points")
    assert ([scan.name for scan in dataset], len(dataset.drives)) == (["2", "10"], 2)
    [scan] = open_dataset(plain, "val")
    assert (scan.labels.names, list(scan.boxes.name)) == (("floor", "pallet jack"), ["Pallet Jack"])
    assert (list(scan.labels.label), list(scan.labels.instance)) == ([0, 1, NO_LABEL], [0, 7, 0])
    assert list(box_of_points(scan.boxes, scan.cloud.xyz)) == [-1, 0, -1]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labels/2.label", np.zeros(2, "u4"), "3 points need 4 each"),
        ("labels/2.label", np.full(3, 9, "u4"), "uses class 9"),
        ("labels/2.txt", "0 0 0 1 1 0 0 car", "not positive"),
        ("labels/2.txt", "0 0 0 1 1 1 0", "x y z length width height yaw class"),
        ("labels/2.txt", "0 0 0 1 1 1 0 0.9 car", "x y z length width height yaw class"),
        ("labels/2.txt", "0 0 0 1 1 1 0 car 0.9", "x y z length width height yaw class"),
        ("points/3.bin", points([1, 1, 1]), "3.label: No such file"),
        ("../classes.txt", "", "needs a classes.txt"),
        ("../classes.txt", "floor\n\npallet\n", "line 2 is blank"),
    ],
)
def test_a_plain_folders_faults_are_named(plain, name, content, cause):
    with pytest.raises(PointsightError, match=cause):
        list(open_dataset(lay_out(plain, {name: content})))


@pytest.mark.parametrize(
    ("names", "milliseconds"),
    [
        (["vlp16_9.pcd", "vlp16_11.pcd"], 200),
        (["1700000000.25.pcd", "1700000000.3.pcd"], 50),
        (["1700000000_950000000.pcd", "1700000001_000000000.pcd"], 50),
        (["1700000000000.bin", "1700000000050.bin"], 50),
        (["1700000000000000.pcd.bin", "1700000000050000.pcd.bin"], 50),
        (["315966265000000000.npy", "315966265050000000.npy"], 50),
        (["garage1.ply", "yard2.ply"], 10_000),
    ],
)
def test_file_names_give_the_time_between_scans(names, milliseconds):
    first, second = file_stamps(list(map(Path, names)), 10**8).values()
    assert second - first == milliseconds * 10**6


def test_depth_images_become_organised_clouds_with_labels(tmp_path):
    files = {"depth/.keep": "", "labels/.keep": "", "classes.csv": "\ufeffName,ID,note,\r\nwall,3,x,\r\nbed,9,y,\r\n"}
    lay_out(tmp_path, files | {"intrinsics.json": '{"width": 2, "height": 2, "fx": 2, "fy": 4, "cx": 1, "cy": 1}'})
    Image.fromarray(np.array([[2000, 0], [1000, 500]], np.uint16)).save(tmp_path / "depth/1.png")
    Image.fromarray(np.array([[3, 3], [9, 0]], np.uint8)).save(tmp_path / "labels/1.png")
    [scan] = open_dataset(tmp_path)
    np.testing.assert_allclose(scan.cloud.xyz, [[-1, -0.5, 2], [np.nan] * 3, [-0.5, 0, 1], [0, 0, 0.5]])
    assert (scan.labels.names, list(scan.labels.label)) == (("bed", "wall"), [1, 1, 0, NO_LABEL])
    [image] = (message.decode() for message in open_recording(tmp_path).messages(["/depth/image"]))
    assert (image.encoding, image.data.view("<u2").tolist()) == ("16UC1", [2000, 0, 1000, 500])


def test_other_data_sets_names_become_street_names():
    names = ["Van", "REGULAR_VEHICLE", "vehicle.bus.rigid", "Rider", "human.pedestrian.adult", "tram", "road"]
    assert [STREET_LABELS[label] for label in street_labels(names[:5])] == [
        "car",
        "car",
        "truck",
        "cyclist",
        "pedestrian",
    ]
    assert list(street_labels(["two-wheeler", "unlabelled"])) == [STREET_LABELS.index("cyclist"), NO_LABEL]


def assert_same_truth(dataset, bag):
    with BagWriter(bag) as writer:
        write_scans(writer, dataset, dataset.frame_id)
    for scan, back in zip(dataset, read_scans(open_recording(bag)), strict=True):
        assert (back.stamp, back.frame_id) == (scan.stamp, scan.frame_id)
        for part in ("cloud", "labels", "flow", "boxes", "camera"):
            assert (getattr(back, part) is None) == (getattr(scan, part) is None)
            for name, value in getattr(getattr(scan, part), "__dict__", {}).items():
                if np.asarray(value).dtype == np.float64:
                    np.testing.assert_allclose(getattr(getattr(back, part), name), value, atol=1e-9)
                else:
                    np.testing.assert_array_equal(getattr(getattr(back, part), name), value)
        if scan.kitti is not None:
            order = np.argsort(scan.kitti.name == "dontcare", kind="stable")
            for name in ("name", "rect", "truncation", "occlusion", "alpha", "instance"):
                np.testing.assert_array_equal(getattr(back.kitti, name), getattr(scan.kitti, name)[order])
        if scan.world_from_sensor is not None and scan.depth is None:
            np.testing.assert_allclose(back.world_from_sensor, scan.world_from_sensor, atol=1e-9)


@pytest.mark.parametrize("layout", ["kitti", "tracking", "plain"])
def test_a_converted_bag_holds_the_same_truth_and_messages(request, tmp_path, layout):
    path = request.getfixturevalue(layout)
    assert_same_truth(open_dataset(path), tmp_path / "bag")
    direct, stored = (open_recording(each) for each in (path, tmp_path / "bag"))
    assert list(direct.topics) == list(stored.topics)
    assert [(m.topic, m.time, m.cdr()) for m in direct.messages()] == [
        (m.topic, m.time, m.cdr()) for m in stored.messages()
    ]


@pytest.mark.parametrize(
    ("name", "part", "split", "frames", "drives"),
    [
        ("kitti_object", "", "val", 57, 57),
        ("kitti_tracking", "", "0,3", 298, 2),
        ("kitti_raw", "2011_09_26", "5", 30, 1),
        ("semantickitti", "", "val", 11, 2),
        ("labels_32beam", "nuscenes_val", None, 4, 4),
        ("boxes_other_lidars", "sustech_val", None, 4, 4),
        ("argoverse2_flow", "", None, 2, 1),
        ("nyu_depth_v2", "", "val", 218, 218),
        ("tabletop", "mosd", "val", 22, 22),
    ],
)
def test_real_data_sets_open_and_convert(data, tmp_path, name, part, split, frames, drives):
    if name == "argoverse2_flow":
        pytest.importorskip("pyarrow")
    dataset = open_dataset(data(name) / part, split)
    assert (len(dataset), len(dataset.drives)) == (frames, drives)
    assert_same_truth(dataset[:2], tmp_path / "bag")


def test_one_drive_is_the_same_in_the_raw_and_tracking_sets(data):
    raw, tracked = open_dataset(data("kitti_raw"))[9], open_dataset(data("kitti_tracking"), "0")[9]
    np.testing.assert_allclose(raw.world_from_sensor, tracked.world_from_sensor, atol=1e-6)
    np.testing.assert_allclose(raw.boxes.rows[:2], tracked.boxes.rows[:2], atol=0.02)


def test_a_raw_drive_opens_without_its_calibration(data, tmp_path):
    lidar = next(data("kitti_raw").glob("*/*/velodyne_points"))
    shutil.copytree(lidar, tmp_path / "drive/velodyne_points", copy_function=lambda a, b: Path(b).symlink_to(a))
    scan = open_dataset(tmp_path / "drive/velodyne_points/data")[1]
    assert (scan.stamp, scan.camera) == (1317042272438625628, None)


@pytest.mark.parametrize(("name", "split"), [("semantickitti", "8"), ("kitti_raw", None), ("argoverse2_flow", None)])
def test_real_poses_lay_one_sweep_on_another(data, name, split):
    from scipy.spatial import KDTree

    first, second = open_dataset(data(name), split)[:2]
    tree, some = KDTree(first.cloud.xyz[::2], balanced_tree=False), second.cloud.xyz[second.cloud.xyz[:, 2] > 0][::20]
    moved = transform(invert(first.world_from_sensor) @ second.world_from_sensor, some)
    assert np.median(tree.query(moved)[0]) < 0.9 * np.median(tree.query(some)[0])


def test_argoverse_flow_has_the_published_motion(data):
    pytest.importorskip("pyarrow")
    first, second = open_dataset(data("argoverse2_flow"))
    metres = np.linalg.norm(second.flow.velocity, axis=1) * (second.stamp - first.stamp) / 1e9
    moving = second.flow.dynamic & (np.abs(second.cloud.xyz[:, :2]).max(1) < 35)
    assert (moving.sum(), round(float(metres[moving].mean()), 3)) == (1819, 0.674)
    assert np.nanmedian(metres[~second.flow.dynamic]) < 0.005


def test_nyu_floors_are_level_and_below_the_camera(data):
    scan = open_dataset(data("nyu_depth_v2"))[0]
    height = rotate(scan.world_from_sensor, scan.cloud.xyz[scan.labels.label == scan.labels.names.index("floor")])[:, 2]
    assert len(scan.labels.names) == 13
    assert -2 < np.median(height) < -1
    assert height.std() < 0.15


def test_results_carry_their_scores(data):
    objects = read_objects(data("kitti_reference") / "results/second/000001.txt")
    assert 0 < objects.score.min() <= objects.score.max() < 1
