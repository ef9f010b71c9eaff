from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import NO_LABEL, STREET_LABELS, Labels
from pointsight.geometry.motion import Flow, Odometry, Tracks
from pointsight.geometry.pose import make_pose, yaw_rotation
from pointsight.io.messages.poses import decode_tf
from pointsight.io.messages.types import deserialize, frame_of, header, serialize, stamp_of
from pointsight.perception.frame import Result
from pointsight.runtime.markers import encode_markers
from pointsight.runtime.outputs import OUTPUTS, encode_frames, encode_result, in_frame
from pointsight.runtime.settings import Settings

CARS = Boxes.upright([[10, 0, 0, 4, 2, 1.5, 0], [0, 9, 0, 4, 2, 1.5, 1]], "car", 0.9, [7, 8])
RESULT = Result(
    cloud=Cloud(np.array([[10, 0, 0], [0, 0, 0], [np.inf, 0, 0], [200, 0, 0]], "f4"), rows=2),
    boxes=CARS,
    labels=Labels(STREET_LABELS, np.array([7, *[NO_LABEL] * 3], "u2"), np.ones(4, "f4"), np.array([7, 0, 0, 0], "u4")),
    obstacles=np.array([[10, 0, 0]], "f4"),
    flow=Flow(np.array([[4, 0, 0], *[[np.nan] * 3] * 3], "f4"), np.array([True, False, False, False])),
    tracks=Tracks(CARS, np.array([[4.0, 0, 0], [0, 0, 0]]), np.ones(2), np.ones(2), np.zeros(2)),
    odometry=Odometry(make_pose(translation=(3, 0, 0)), np.eye(6), np.zeros(6), np.eye(6)),
    grasps=Boxes.upright([[10, 0, 0, 0.02, 0.08, 0.05, 0]], "grasp", 0.9, 7),
)


def test_every_output_has_its_type_stamp_and_frame():
    messages = encode_result(RESULT, 5, "base_link", "lidar", OUTPUTS, Settings())
    read = {topic: deserialize(serialize(message), OUTPUTS[topic]) for topic, message in messages.items()}
    assert {topic: message.__msgtype__ for topic, message in messages.items()} == OUTPUTS
    odometry, markers = read.pop("odometry"), read.pop("markers").markers
    assert (stamp_of(odometry), frame_of(odometry), odometry.child_frame_id) == (5, "perception_odom", "lidar")
    assert {(stamp_of(message), frame_of(message)) for message in [*read.values(), *markers]} == {(5, "base_link")}


def test_only_what_is_wanted_and_computed_is_encoded():
    assert list(encode_result(replace(RESULT, flow=None), 5, "a", "a", ["flow", "labels"], Settings())) == ["labels"]


def test_a_target_frame_moves_everything_and_missing_returns_stay_missing():
    moved = in_frame(RESULT, make_pose(yaw_rotation(np.pi / 2), (0, 0, 2)))
    for position in (
        moved.cloud.xyz,
        moved.obstacles,
        moved.boxes.centre,
        moved.tracks.boxes.centre,
        moved.grasps.centre,
    ):
        np.testing.assert_allclose(position[0], (0, 10, 2), atol=1e-5)
    for velocity in (moved.flow.velocity, moved.tracks.velocity):
        np.testing.assert_allclose(velocity[0], (0, 4, 0), atol=1e-5)
    assert np.isfinite(moved.cloud.xyz).all(axis=1).tolist() == [True, False, False, True]
    assert moved.cloud.rows == 2


def markers_of(result, frame_id="lidar"):
    return deserialize(serialize(encode_markers(header(5, frame_id), result, Settings())), OUTPUTS["markers"])


@given(st.text("a/é", max_size=9), st.text("b中", min_size=1, max_size=9))
def test_marker_bytes_are_what_the_library_writes(frame_id, name):
    result = replace(RESULT, boxes=replace(CARS, name=np.array([name, "car"])))
    written = serialize(encode_markers(header(5, frame_id), result, Settings()))
    assert written == serialize(markers_of(result, frame_id))


def test_markers_replace_the_last_and_expire():
    first, *rest = markers_of(RESULT).markers
    assert first.action == first.DELETEALL
    assert [marker.type for marker in rest[:2] + rest[4:6]] == [
        first.LINE_LIST,
        first.TEXT_VIEW_FACING,
        first.ARROW,
        first.POINTS,
    ]
    assert (rest[-1].colors[0].r, rest[-1].colors[0].g, rest[-1].colors[0].b) == pytest.approx((0.2, 1, 0))
    assert all(marker.lifetime.sec == 1 for marker in rest)
    by_name = {(marker.ns, marker.id): marker for marker in rest}
    assert len(by_name) == len(rest) == 7  # two boxes, their captions, the one that moves, the flow and the grippers
    assert {(point.x, point.y, point.z) for point in by_name["boxes", 0].points} > {(8, -1, -0.75), (12, 1, 0.75)}
    assert by_name["captions", 1].text == "car#8"
    assert [point.x for point in by_name["velocities", 0].points] == [10, 12]
    hand = np.array([(point.y, point.z) for point in by_name["grippers", 0].points])
    np.testing.assert_allclose(hand[:4], [(-0.04, 0.009), (-0.04, -0.041), (0.04, 0.009), (0.04, -0.041)])
    assert len(by_name["flow", 0].points) == len(by_name["flow", 0].colors) == 1


def test_an_empty_result_clears_the_view():
    empty = replace(RESULT, boxes=Boxes.upright(), flow=None, tracks=None, grasps=Boxes.upright())
    (only,) = markers_of(empty).markers
    assert only.action == only.DELETEALL


def test_broadcast_frames_give_the_sensor_no_second_parent():
    sensor, odom = decode_tf(encode_frames(RESULT, 5, "lidar"))
    assert (sensor.parent, odom.parent, odom.child) == ("lidar", "lidar", "perception_odom")
    assert odom.parent_from_child[0, 3] == -3
