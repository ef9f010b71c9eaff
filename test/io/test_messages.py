from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.geometry.labels import NO_LABEL, Labels
from pointsight.geometry.motion import Flow, Odometry, Tracks
from pointsight.geometry.pose import make_pose
from pointsight.io.columns import stack
from pointsight.io.messages import detections, fields, poses, types
from pointsight.io.messages.cameras import decode_camera_info, encode_camera_info
from pointsight.io.messages.points import encode_points, view_points
from pointsight.io.palette import COLOURS, UNLABELLED, palette

HEADER = types.header(1_700_000_000_123_456_789, "/lidar")
BOXES = Boxes.upright([[1, 2, 3, 4, 2, 1.5, 0.5], [5, 6, 7, 1, 1, 2, -3]], ["car", "obstacle"], [0.75, 0.5], [7, 0])


def sent(msg):
    return types.deserialize(bytes(types.serialize(msg)), msg.__msgtype__)


# Of vision_msgs 4.1.1 and tf2_msgs.
HASHES = {
    types.DETECTIONS: "RIHS01_793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
    types.DETECTIONS_2D: "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    types.LABEL_INFO: "RIHS01_3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783",
    types.TF: "RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}


def random_pose(seed):
    rng = np.random.default_rng(seed)
    return make_pose(Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.normal(size=3))


def test_the_types_are_upstreams():
    assert {name: types.TYPES.hash_rihs01(name) for name in HASHES} == HASHES


def test_omitted_fields_are_zero():
    marker = sent(types.build("visualization_msgs/msg/Marker", header=HEADER, id=3))
    assert (marker.id, marker.pose.orientation.w, marker.points, marker.text) == (3, 1, [], "")
    assert (types.stamp_of(marker), types.frame_of(marker)) == (1_700_000_000_123_456_789, "lidar")


@given(st.integers(0, 999))
def test_boxes_come_back_with_their_lean(seed):
    boxes = BOXES.transformed(random_pose(seed))
    msg = sent(detections.encode_detections(HEADER, boxes))
    back = detections.decode_detections(msg)
    np.testing.assert_allclose(back.corners, boxes.corners, atol=1e-12)
    assert [each.id for each in msg.detections] == ["7", ""]
    assert (list(back.name), list(back.score), list(back.instance)) == (["car", "obstacle"], [0.75, 0.5], [7, 0])


def test_no_boxes_come_back_as_none():
    assert detections.decode_detections(sent(detections.encode_detections(HEADER, Boxes.upright()))).rows.shape == (
        0,
        7,
    )


def test_another_stacks_ids_stay_apart_and_the_best_hypothesis_wins():
    msg = detections.encode_detections(HEADER, BOXES)
    first, second = msg.detections
    msg.detections = [
        replace(first, id="0", results=second.results + first.results),
        replace(second, id="a-b", results=[]),
    ]
    boxes = detections.decode_detections(msg)
    assert list(boxes.name) == ["car", ""]
    assert len({0, *boxes.instance}) == 3


def test_a_box_at_nan_is_refused():
    with pytest.raises(PointsightError, match="NaN"):
        detections.decode_detections(detections.encode_detections(HEADER, replace(BOXES, centre=BOXES.centre * np.nan)))


def test_labels_have_the_documented_fields_and_colours(sweep):
    label = np.resize(np.array([1, 0, NO_LABEL], np.uint16), 600)
    labels = Labels(("road", "car"), label, np.linspace(0, 1, 600, dtype="f4"), np.arange(600, dtype="u4") << 20)
    msg = sent(fields.encode_labels(HEADER, replace(sweep, rows=3), labels))
    table = view_points(msg)
    assert table.dtype.names == ("x", "y", "z", "label", "confidence", "instance", "rgb")
    assert (table["label"].dtype, table["instance"].dtype, table["rgb"].dtype) == ("u2", "u4", "f4")
    colours = table["rgb"][:3].copy().view(np.uint8).reshape(3, 4)[:, 2::-1]
    np.testing.assert_array_equal(colours, [COLOURS["car"], COLOURS["road"], UNLABELLED])
    cloud, back = fields.decode_labels(
        msg, fields.decode_label_info(sent(fields.encode_label_info(HEADER, labels.names)))
    )
    np.testing.assert_equal((cloud.xyz, cloud.rows, vars(back)), (sweep.xyz, 3, vars(labels)))


def test_another_stacks_labels_need_only_one_field(sweep):
    msg = encode_points(HEADER, {"x y z": sweep.xyz[:3], "label": np.array([1, 255, 0], np.uint8)})
    assert list(fields.decode_labels(msg, ["a", "b"])[1].label) == [1, NO_LABEL, 0]


def test_flow_comes_back(sweep):
    flow = Flow(sweep.xyz[::-1], sweep.xyz[:, 0] > 0)
    msg = sent(fields.encode_flow(HEADER, sweep, flow))
    assert view_points(msg).dtype.names == ("x", "y", "z", "vx", "vy", "vz", "dynamic")
    np.testing.assert_equal(vars(fields.decode_flow(msg)[1]), vars(flow))


@pytest.mark.parametrize("count", [0, 2])
def test_tracks_come_back(count):
    tracks = Tracks(BOXES[:count], np.ones((count, 3)), *np.arange(3.0 * count).reshape(3, count))
    table = view_points(sent(fields.encode_tracks(HEADER, tracks, ["road", "car"])))
    rows = stack(table, ("x", "y", "z", "length", "width", "height", "yaw"))
    np.testing.assert_allclose(rows, tracks.boxes.rows, atol=1e-6)
    np.testing.assert_equal(stack(table, fields.VELOCITY), tracks.velocity)
    np.testing.assert_equal(table["label"], np.where(tracks.boxes.name == "car", 1, 65535))
    for name in fields.UNCERTAINTY:
        np.testing.assert_equal(table[name], getattr(tracks, name))


def test_odometry_comes_back():
    odometry = Odometry(random_pose(1), np.arange(36.0).reshape(6, 6), np.arange(6.0), np.eye(6))
    back = poses.decode_odometry(sent(poses.encode_odometry(HEADER, "lidar", odometry)))
    for name, value in vars(odometry).items():
        np.testing.assert_allclose(getattr(back, name), value, atol=1e-12)


def test_tf_drops_leading_slashes_and_survives_an_unsound_transform():
    msg = poses.encode_tf([poses.Transform(5, "/a", "/b", random_pose(2)), poses.Transform(5, "a", "c", np.eye(4))])
    msg.transforms[1].transform.rotation.w = 0.0
    sound, unsound = poses.decode_tf(sent(msg))
    assert sound[:3] == (5, "a", "b")
    np.testing.assert_allclose(sound.parent_from_child, random_pose(2), atol=1e-12)
    assert np.isnan(unsound.parent_from_child).all()


def test_a_camera_comes_back_unless_it_is_uncalibrated():
    camera = Camera(np.triu(np.arange(1.0, 13).reshape(3, 4)), 64, 48, np.eye(4))
    back = decode_camera_info(sent(encode_camera_info(HEADER, camera)), np.eye(4))
    np.testing.assert_equal(vars(back), vars(camera))
    with pytest.raises(PointsightError, match="no focal length"):
        decode_camera_info(types.build(types.CAMERA_INFO), np.eye(4))


def test_a_users_class_keeps_its_colour_in_any_list():
    assert palette(["cone"])[0].tolist() == palette(["car", "cone"])[1].tolist() != palette(["pallet"])[0].tolist()
