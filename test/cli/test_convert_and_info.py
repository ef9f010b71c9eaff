import re

import numpy as np
import pytest

from pointsight.cli.main import main
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import make_pose
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.points import encode_cloud
from pointsight.io.messages.poses import Transform, encode_tf
from pointsight.io.messages.types import header

XYZ = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)


@pytest.fixture
def command(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main(list(map(str, arguments)))
        return exit_.value.code, "".join(capsys.readouterr())

    return call


def test_a_folder_of_scans_becomes_a_bag_that_is_not_overwritten(tmp_path, command):
    for frame in range(3):
        np.save(tmp_path / f"{frame}.npy", XYZ)
    bag = tmp_path / "[bold]bag"
    assert command("convert", tmp_path, "-o", bag, "--compress")[0] == 0
    status, text = command("info", bag)
    assert status == 0
    for part in ("[bold]bag (bag)", "3 of 3 clouds", "50 valid", "10.0 Hz", "ready to run"):
        assert part in text
    assert "--overwrite" in command("convert", tmp_path, "-o", bag)[1]
    assert "a bag already" in command("convert", bag, "-o", tmp_path / "other")[1]

    (tmp_path / "2.npy").write_bytes(b"cut")
    status, text = command("convert", tmp_path, "-o", bag, "--overwrite")
    assert (status, "2.npy" in text) == (1, True)
    assert "3 of 3 clouds" in command("info", bag)[1]
    assert command("info", tmp_path / "2.npy")[0] == 1


def test_info_reports_tf_odd_stamps_and_bad_frames(tmp_path, command):
    with BagWriter(tmp_path / "bag") as bag:
        bag.write("/tf_static", 0, encode_tf([Transform(0, "base_link", "lidar", make_pose())]), latched=True)
        for time, (stamp, xyz) in enumerate([(5, XYZ), (5, XYZ * np.nan), (0, XYZ * 1000)]):
            for topic in ("/front", "/rear"):
                bag.write(topic, time, encode_cloud(header(stamp, "/lidar"), Cloud(xyz)))
    assert "would stop: several topics hold point clouds: /front, /rear" in command("info", bag.path)[1]
    text = command("info", bag.path, "--set", "points=/rear")[1]
    for part in ("1 of 3", "up comes from 'base_link'", "no valid point", "millimetres", "repeats", "zero", "ready"):
        assert part in text
    text = command("info", bag.path, "--set", "points=/rear", "--set", "target_frame=map")[1]
    assert "would stop: no transform from 'lidar' to 'map'" in text


def test_every_real_recording_is_ready_or_says_why_not(data, command):
    causes = {"realsense": "only depth", "spot": "only depth", "vlp16_packets": "raw lidar packets"}
    causes |= {"webviz": "no input cloud", "FSite8": "UTM", "pointcloud2_step26": "is not a bag"}
    paths = sorted(data("recordings").glob("*/*"))
    for path in paths:
        expected = next((cause for name, cause in causes.items() if path.name.startswith(name)), "ready to run")
        assert expected in command("info", path)[1].splitlines()[-1], path.name
    assert len(paths) == 20


def test_the_real_depth_cameras_get_in(data, command):
    def info(name, *options):
        return command("info", data("recordings") / name, "--preset=indoor", *options)[1]

    text = info("bags/realsense_single_depth_color.bag")
    assert "Depth_0/info/camera_info as `depth_info`" in text and "2 of 2" in text and "480 rows" in text
    for name in ("bags/moveit_perception_tutorial.bag", "clouds/capture0001.pcd"):
        assert "ready to run" in info(name)
    counts = set()
    for name in ("compressedDepth", "depth_compressed", "depth_raw"):
        assert re.search(
            r"/spot/depth/frontleft/image\S* has no CameraInfo.*depth_intrinsics", info(f"bags/spot_{name}.bag")
        )
        text = info(f"bags/spot_{name}.bag", "--set=depth_intrinsics=[213, 213, 212, 120]")
        counts.add(int(re.search(r"(\d+),\d+ valid in a cloud, organised in 240 rows", text)[1]))
    assert max(counts) - min(counts) <= 1  # one frame, whose compressedDepth was cut at 10 m
