"""Depth images and 2D detections, from a bag to the pipeline's frames."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from pointsight.errors import PointsightError
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import optical_pose, pinhole
from pointsight.geometry.pose import make_pose
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.cameras import as_rectified, decode_camera_info, encode_camera_info
from pointsight.io.messages.detections import encode_sightings
from pointsight.io.messages.images import encode_depth
from pointsight.io.messages.points import encode_cloud
from pointsight.io.messages.poses import Transform, encode_tf
from pointsight.io.messages.types import IMAGE, build, header
from pointsight.io.recording import open_recording
from pointsight.runtime.feed import frames
from pointsight.runtime.inbox import Inbox
from pointsight.runtime.inputs import Inputs, node_topics
from pointsight.runtime.settings import Settings

MS = 10**6
CAMERA = pinhole(64, 48, 50.0, 52.0, 30.0, 25.0)
OWN = header(1000 * MS, "optical")
INFO = encode_camera_info(OWN, CAMERA)
WALL = np.full((48, 64), 2000, "u2")
DEPTH = encode_depth(OWN, WALL)
COLOUR = build(IMAGE, header=header(0, "colour"), encoding="mono8", width=1, height=1, step=1, data=np.zeros(1, "u1"))
MOUNT = encode_tf([Transform(0, "lidar", "optical", optical_pose((0, 0, 0), 0))])


@pytest.fixture
def bag(tmp_path):
    """From (topic, message) or (topic, message, milliseconds)."""
    numbers = count()

    def write(*rows):
        with BagWriter(tmp_path / str(next(numbers))) as writer:
            for topic, message, *ms in rows:
                writer.write(topic, (ms or [1000])[0] * MS, message)
        return open_recording(writer.path)

    return write


def depth_cloud(bag, info, depth=DEPTH, topic="/depth/image_raw", **settings):
    (frame,) = frames(bag((topic, depth), ("/depth/camera_info", info, 9000)), Settings(stages="indoor", **settings))
    return frame.cloud


def test_each_pixel_lies_on_its_ray(bag):
    cloud = depth_cloud(bag, INFO)
    assert cloud.rows == 48 and (cloud.xyz[:, 2] == 2).all()
    np.testing.assert_allclose(CAMERA.project(cloud.xyz)[0].reshape(48, 64, 2)[7, 9], (9, 7), atol=1e-4)
    for same in (
        depth_cloud(bag, replace(INFO, p=np.zeros(12))),
        depth_cloud(bag, COLOUR, depth_intrinsics=(50, 52, 30, 25)),
    ):
        np.testing.assert_array_equal(same.xyz, cloud.xyz)


def test_a_region_binned_or_scaled_sees_the_same_wall(bag):
    whole = depth_cloud(bag, INFO).xyz.reshape(48, 64, 3)
    roi = build("sensor_msgs/msg/RegionOfInterest", x_offset=8, y_offset=4, width=32, height=20)
    part = depth_cloud(bag, replace(INFO, roi=roi, binning_x=2, binning_y=2), encode_depth(OWN, WALL[:10, :16]))
    np.testing.assert_allclose(
        part.xyz, whole[4:24, 8:40].reshape(10, 2, 16, 2, 3).mean((1, 3)).reshape(-1, 3), atol=1e-5
    )
    half = depth_cloud(bag, INFO, encode_depth(OWN, WALL[:24, :32]))
    np.testing.assert_allclose(half.xyz, whole.reshape(24, 2, 32, 2, 3).mean((1, 3)).reshape(-1, 3), atol=1e-5)


def test_distortion_is_undone_unless_the_image_is_rectified(bag):
    info = replace(INFO, d=np.array([-0.2, 0, 0, 0, 0]))
    x, y, _ = (depth_cloud(bag, info).xyz[0] / 2).tolist()
    np.testing.assert_allclose(np.array([x, y]) * (1 - 0.2 * (x * x + y * y)), (-30 / 50, -25 / 52), atol=1e-4)
    plain = depth_cloud(bag, INFO).xyz
    np.testing.assert_array_equal(depth_cloud(bag, info, topic="/depth/image_rect_raw").xyz, plain)
    np.testing.assert_array_equal(depth_cloud(bag, info, image_geometry="rectified").xyz, plain)
    assert decode_camera_info(as_rectified(info), np.eye(4), rectified=False).lens is None


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        (replace(INFO, k=np.zeros(9)), "/depth/camera_info: .*no focal length"),
        (replace(INFO, height=36), "/depth/camera_info: the image is 64 × 48, and its CameraInfo is for 64 × 36"),
        (COLOUR, "/depth/image_raw has no CameraInfo.*depth_intrinsics"),
    ],
)
def test_bad_calibration_names_the_topic(bag, info, cause):
    with pytest.raises(PointsightError, match=cause):
        depth_cloud(bag, info)


def test_topics_are_found_by_type_and_paired(bag):
    def chosen(*rows, **settings):
        return list(Inputs(bag(*rows), Settings(**{"stages": "tabletop"} | settings)).topics.values())

    colour = [("/cam/color/image_raw", COLOUR), ("/cam/color/camera_info", replace(INFO, header=COLOUR.header))]
    depth = [("/cam/d/image", DEPTH), ("/cam/d/image/compressedDepth", encode_depth(OWN, WALL, compress=True))]
    assert chosen(*colour, *depth, ("/cam/ir/image", DEPTH), ("/calibration", INFO)) == ["/cam/d/image", "/calibration"]
    with pytest.raises(PointsightError, match="/cam/d/image has no CameraInfo: if it is one of /cam/color/camera_info"):
        chosen(*colour, *depth)
    rows = [*colour, *depth, ("/cam/d/camera_info", INFO), ("/points", cloud_at(0))]
    with pytest.raises(PointsightError, match=r"--set points=/points, --set depth=/cam/d/image$"):
        chosen(*rows)
    with pytest.raises(
        PointsightError, match=r"`depth` names /d, which is not among the topics. Set it to /cam/d/image"
    ):
        chosen(*rows, depth="d")
    assert chosen(*rows, stages="street") == ["/points"]
    assert chosen(*rows, stages="frustum", points="/points") == ["/points", *dict(colour)]
    rows += [("/yolo", replace(seen_at(0), header=COLOUR.header)), ("/truth/detections_2d", seen_at(0))]
    assert chosen(*rows, stages="frustum", points="/points") == ["/points", "/yolo", "/cam/color/camera_info"]


def test_a_node_takes_the_camera_info_beside_the_image():
    assert node_topics(Settings(), "/a") == {
        "points": "/a/points",
        "depth": "/a/depth/image",
        "depth_info": "/a/depth/camera_info",
    }
    moved = node_topics(
        Settings(), "/a", lambda name: name.replace("/a/depth/image", "/cam/depth/image/compressedDepth")
    )
    assert list(moved.values()) == ["/cam/depth/image/compressedDepth", "/cam/depth/camera_info"]
    assert node_topics(Settings(depth="/cam/depth", depth_info="k"), "/")["depth_info"] == "/k"


def cloud_at(ms):
    return encode_cloud(header(ms * MS, "lidar"), Cloud(np.ones((1, 3), "f4")))


def seen_at(ms):
    return encode_sightings(header(ms * MS, "optical"), np.array([[1.0, 2, 3, 6]]), [str(ms)], [0.5])


def lifted(bag, seen, latency, *others):
    rows = [("/points", cloud_at(ms), ms) for ms in range(1000, 1500, 100)]
    rows += [("/boxes", seen_at(ms), ms + latency) for ms in seen]
    recording = bag(("/tf_static", MOUNT, 0), ("/camera_info", INFO), *rows, *others)
    return {frame.stamp // MS: frame.sightings for frame in frames(recording, Settings(stages="frustum"))}


@pytest.mark.parametrize(
    ("seen", "latency", "pairs"),
    [
        (range(960, 1500, 33), 20, {1000: 993, 1100: 1092, 1200: 1191, 1300: 1290, 1400: 1389}),
        (range(970, 1400, 100), 250, {ms: ms - 30 for ms in range(1000, 1500, 100)}),
        ([1100, 1310], 2000, {1100: 1100, 1300: 1310}),
    ],
    ids=["fast camera", "late detector", "slow detector"],
)
def test_each_cloud_takes_the_nearest_detections(bag, seen, latency, pairs):
    found = lifted(bag, seen, latency)
    assert {ms: int(sightings.name[0]) for ms, sightings in found.items()} == pairs
    assert found[1100].delay == pytest.approx((pairs[1100] - 1100) / 1000)
    assert found[1100].rectangles.tolist() == [[1, 2, 3, 6]]


def test_odometry_places_the_camera_where_it_was(bag):
    drive = [Transform(ms * MS, "odom", "lidar", make_pose(translation=(ms / 100, 0, 0))) for ms in (900, 1600)]
    sightings = lifted(bag, range(1030, 1500, 100), 0, ("/tf", encode_tf(drive), 900))[1200]
    np.testing.assert_allclose(sightings.camera.origin, (0.3, 0, 0), atol=1e-9)
    assert sightings.delay == 0


def test_detections_on_another_clock_are_named(bag):
    with pytest.raises(PointsightError, match=r"nearest stamp on /boxes is -10.000 s.*sync_tolerance"):
        lifted(bag, [-9000], 9000)


def test_newer_clouds_do_not_displace_the_one_that_a_slow_detector_saw():
    inbox = Inbox(Settings(stages="frustum"))
    inbox.add_tf(lambda: MOUNT, static=True)
    inbox.add("camera_info", lambda: INFO, 0)
    for ms in range(1000, 2000, 100):
        inbox.add("points", lambda ms=ms: cloud_at(ms), ms * MS)
    assert inbox.awaited(2000 * MS) == "detections_2d"
    inbox.add("detections_2d", lambda: seen_at(1200), 2000 * MS)
    assert inbox.drop_ready(2000 * MS) == 2
    assert inbox.take(2000 * MS).stamp == 1200 * MS and inbox.take(2000 * MS) is None
