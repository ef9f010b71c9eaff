import signal
import threading
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from pointsight.cli.main import main
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import NO_LABEL
from pointsight.geometry.pose import make_pose, transform
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.detections import decode_detections
from pointsight.io.messages.points import decode_cloud, encode_cloud, view_points
from pointsight.io.messages.poses import Transform, encode_tf
from pointsight.io.messages.types import frame_of, header, stamp_of
from pointsight.io.recording import open_recording
from pointsight.runtime.health import ERROR, OK
from pointsight.runtime.outputs import outputs_of
from pointsight.runtime.replay import Summary

STAMPS = range(10**9, 2 * 10**9, 10**8)
COVERED = Cloud(np.full((5, 3), np.nan, "f4"))


@pytest.fixture(scope="module")
def sweeps():
    with open_recording(Path(__file__).parents[2] / "bags" / "street") as recording:
        return [decode_cloud(message.decode()) for message in islice(recording.messages(["/points"]), 3)]


def write_bag(path, clouds, mount=None):
    with BagWriter(path) as bag:
        for stamp, cloud in zip(STAMPS, clouds, strict=False):
            bag.write("/lidar/points", stamp, encode_cloud(header(stamp, "lidar"), cloud))
        if mount is not None:  # later than the first cloud, as recorders often leave it
            bag.write("/tf_static", stamp + 10**7, encode_tf([Transform(0, "base_link", "lidar", mount)]))
    return path


def run(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["run", *map(str, arguments)])
    return ended.value.code


def read(bag, topic):
    with open_recording(bag) as recording:
        return [message.decode() for message in recording.messages([topic])]


def test_a_bad_frame_is_reported_and_the_rest_are_answered(tmp_path, sweeps, capsys):
    bag, out = write_bag(tmp_path / "in", [*sweeps[:2], COVERED, sweeps[2]]), tmp_path / "out"
    assert run(bag, "-o", out, "--report", tmp_path / "new" / "report.html", "--picture", tmp_path / "view.png") == 0
    printed = capsys.readouterr()
    assert "3 from /lidar/points" in printed.out and "1 failed" in printed.out and "frame 2 of" in printed.err
    with open_recording(out) as recording:
        assert set(recording.topics) == {
            "/diagnostics",
            *(f"/perception/{name}" for name in (*outputs_of("street"), "label_info")),
        }
    assert [stamp_of(answer) for answer in read(out, "/perception/detections")] == [*STAMPS[:2], STAMPS[3]]
    assert [labels.width for labels in read(out, "/perception/labels")] == [len(sweep) for sweep in sweeps]
    reports = read(out, "/diagnostics")
    assert [report.status[0].level for report in reports] == [OK, OK, ERROR, OK]
    assert {pair.key: pair.value for pair in reports[0].status[1].values}["weights"] == '"street"'
    assert (tmp_path / "view.png").read_bytes().startswith(b"\x89PNG")
    assert "<html" in (tmp_path / "new" / "report.html").read_text()


@pytest.mark.parametrize(("setting", "cause"), [("min_score=0.5", "frame 0"), ("target_frame=map", "'lidar' to 'map'")])
def test_a_run_that_answers_nothing_fails_and_leaves_nothing(tmp_path, capsys, setting, cause):
    bag = write_bag(tmp_path / "in", [COVERED, COVERED])
    assert run(bag, "-o", tmp_path / "out", "--set", setting) == 1
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [bag]


def test_nothing_is_overwritten_unasked(tmp_path, sweeps):
    bag, old = write_bag(tmp_path / "in", sweeps[:1]), write_bag(tmp_path / "old", [COVERED])
    (tmp_path / "report.html").write_text("mine")
    assert run(bag, "-o", old) == 1
    assert run(bag, "-o", bag, "--overwrite") == 1
    assert run(bag, "-o", tmp_path / "out", "--report", tmp_path / "report.html") == 1
    assert (
        read(old, "/lidar/points") and read(bag, "/lidar/points") and (tmp_path / "report.html").read_text() == "mine"
    )
    assert run(bag, "-o", old, "--overwrite") == 0
    assert len(read(old, "/perception/detections")) == 1


def test_an_upside_down_lidar_that_sees_its_own_mast(tmp_path, sweeps):
    mount = make_pose(np.diag([1.0, -1.0, -1.0]))
    mast = np.random.default_rng(0).uniform((0.8, -0.1, -1), (1.0, 0.1, 0), (300, 3)).astype("f4")
    upright = write_bag(tmp_path / "upright", [Cloud(sweeps[0].xyz)], np.eye(4))
    flipped = write_bag(tmp_path / "flipped", [Cloud(transform(mount, np.vstack([sweeps[0].xyz, mast])))], mount)
    body = "body.mast={frame: base_link, centre: [0.9, 0, -0.5], size: [0.3, 0.3, 1.1]}"
    for bag in (upright, flipped):
        assert run(bag, "-o", f"{bag}.out", "--set", body, "--set", "target_frame=base_link") == 0
    (expected,), (found,) = (read(f"{bag}.out", "/perception/detections") for bag in (upright, flipped))
    assert frame_of(found) == "base_link" and found.detections
    np.testing.assert_allclose(decode_detections(found).centre, decode_detections(expected).centre, atol=0.05)
    assert (view_points(read(f"{flipped}.out", "/perception/labels")[0])["label"][-300:] == NO_LABEL).all()
    obstacles = decode_cloud(read(f"{flipped}.out", "/perception/obstacles")[0]).xyz
    assert np.linalg.norm(obstacles[:, :2] - (0.9, 0), axis=1).min() > 0.2


def test_ctrl_c_leaves_a_readable_bag(tmp_path, sweeps, monkeypatch, capsys):
    count = Summary.count

    def interrupt_the_second(summary, answer):
        if summary.frames == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.5)  # for the main thread to hear it
        count(summary, answer)

    monkeypatch.setattr(Summary, "count", interrupt_the_second)
    assert run(write_bag(tmp_path / "in", sweeps), "-o", tmp_path / "out") == 130
    assert "out.partial" in capsys.readouterr().err
    assert len(read(tmp_path / "out.partial", "/perception/detections")) == 2
    assert not (tmp_path / "out").exists()


def test_several_bags_carry_on_past_a_bad_one_and_skip_what_is_done(tmp_path, sweeps, capsys):
    (tmp_path / "bad.mcap").write_bytes(b"not a bag")
    inputs = tmp_path / "bad.mcap", write_bag(tmp_path / "good", [replace(sweeps[0], intensity=None)])
    for skipped in (False, True):
        assert run(*inputs, "-o", tmp_path / "out", "--picture", tmp_path / "pictures") == 1
        printed = capsys.readouterr()
        assert "1 of 2 recordings failed" in printed.err and "bad.mcap" in printed.err
        assert ("already done" in printed.out) == skipped
    assert len(read(tmp_path / "out" / "good", "/perception/detections")) == 1
    assert (tmp_path / "pictures" / "good.png").exists()
