"""`pointsight eval` on bags."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from pointsight.evaluation.evaluate import Options, evaluate
from pointsight.evaluation.timeline import Timeline
from pointsight.geometry.labels import Labels
from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import make_pose
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.fields import encode_labels
from pointsight.io.messages.types import header

FULL = ("ap/car/3d/all", "iou/mean", "flow/dynamic/iou", "tracks/car/hota")
NONE = ("flow/moving/error", "drift/translation", "frames/missing")


def assert_perfect(scores):
    assert [scores[key] for key in FULL + NONE] == approx([100] * len(FULL) + [0] * len(NONE), abs=1e-4)


def test_a_truth_bag_against_itself_is_perfect(truth, run_eval):
    assert_perfect(run_eval(truth, "--truth", truth))


def test_another_run_serves_as_truth(drive, result_bag, run_eval, tmp_path):
    assert_perfect(run_eval(result_bag(tmp_path / "a", drive()), "--truth", result_bag(tmp_path / "b", drive())))


def test_results_in_another_frame_are_moved_through_tf(drive, truth, result_bag, run_eval, tmp_path, capsys):
    mount = make_pose(Rotation.from_euler("zyx", [2.0, 0.3, 0.1]).as_matrix(), (1, 2, 3))
    assert_perfect(run_eval(result_bag(tmp_path / "moved", drive(), "base_link", mount), "--truth", truth))
    adrift = result_bag(tmp_path / "adrift", drive(), "velo_link")
    assert run_eval(adrift, "--truth", truth, status=1) is None
    assert "'velo_link' and the truth is in 'lidar'" in capsys.readouterr().err
    assert_perfect(run_eval(adrift, "--truth", truth, "--truth-frame", "velo_link"))


def test_frames_match_by_stamp_and_points_by_place(drive, truth, result_bag, run_eval, tmp_path):
    def shuffled(scan, order):
        labels = Labels(scan.labels.names, *(part[order] for part in list(vars(scan.labels).values())[1:]))
        flow = Flow(scan.flow.velocity[order], scan.flow.dynamic[order])
        return replace(scan, stamp=scan.stamp + 2_000_000, cloud=scan.cloud[order], labels=labels, flow=flow)

    scans = [shuffled(scan, np.random.default_rng(0).permutation(900)) for scan in reversed(drive())]
    assert_perfect(run_eval(result_bag(tmp_path / "results", scans), "--truth", truth))


def test_a_dropped_frame_counts_against_a_bag(drive, truth, result_bag, run_eval, tmp_path, capsys):
    scores = run_eval(result_bag(tmp_path / "results", drive()[:-1]), "--truth", truth)
    assert (scores["ap/car/3d/all"], scores["iou/mean"], scores["frames/missing"]) == approx((95, 95, 1))
    assert "1 of 20 frames have no result" in capsys.readouterr().err


def test_class_names_are_mapped(drive, truth, result_bag, run_eval, tmp_path, capsys):
    def renamed(scan):
        labels = replace(scan.labels, names=("driveable_surface", "[red]Haus", "Van"))
        return replace(scan, labels=labels, boxes=replace(scan.boxes, name=np.array(["Auto", "Auto"])))

    results = result_bag(tmp_path / "results", map(renamed, drive()))
    scores = run_eval(results, "--truth", truth)
    assert (scores["ap/car/3d/all"], scores["iou/mean"]) == approx((0, 200 / 3))
    assert "its boxes never include car" in capsys.readouterr().err
    assert_perfect(run_eval(results, "--truth", truth, "--map", "Auto=car", "--map", "[red]Haus=building"))


def test_truth_that_is_only_boxes_takes_its_points_from_the_results(drive, result_bag, run_eval, tmp_path):
    boxes = [replace(scan, labels=None, flow=None, world_from_sensor=None) for scan in drive()]
    truth = result_bag(tmp_path / "truth", boxes, namespace="/annotations")
    scores = run_eval(result_bag(tmp_path / "results", drive()), "--truth", truth, "--min-points", 50)
    assert (scores["ap/car/3d/all"], scores["boxes/car/objects/all"]) == (100, 40)


def test_labels_with_no_names_go_by_number(drive, truth, run_eval, tmp_path):
    with BagWriter(tmp_path / "results") as bag:
        for scan in drive():
            bag.write("/cloud", scan.stamp, encode_labels(header(scan.stamp, "/lidar"), scan.cloud, scan.labels))
    scores = run_eval(tmp_path / "results", "--truth", truth, "--map", "0=road", "--map", "2=car")
    assert (scores["iou/road"], scores["iou/building"], scores["iou/car"]) == (100, 0, 100)
    assert "ap/car/3d/all" not in scores


def test_a_message_that_is_not_numbers_counts_as_missing(drive, truth, result_bag, run_eval, tmp_path, capsys):
    *sound, last = drive()
    spoiled = replace(last, boxes=replace(last.boxes, centre=last.boxes.centre * np.nan))
    results = result_bag(tmp_path / "results", [*sound, spoiled])
    scores = run_eval(results, "--truth", truth, "--report", tmp_path / "report.html")
    assert (scores["ap/car/3d/all"], scores["iou/mean"], scores["frames/with_boxes"]) == approx((95, 100, 19))
    assert "1 messages of /stack/objects count as missing" in capsys.readouterr().err


def test_latency_comes_from_diagnostics_or_else_from_the_bags_clock(drive, result_bag, run_eval, tmp_path):
    scores = run_eval(result_bag(tmp_path / "ours", drive(11), latency=lambda at: 10 * at, delay=10**6))
    assert [scores[f"latency/{name}"] for name in ("p50", "p90", "p99", "max")] == approx([50, 90, 99, 100])
    assert run_eval(result_bag(tmp_path / "theirs", drive(3), delay=42 * 10**6))["latency/p50"] == approx(42)


def test_gates_set_the_exit_status(drive, truth, result_bag, run_eval, tmp_path, capsys):
    arguments = result_bag(tmp_path / "results", drive()[1:]), "--truth", truth, "--gate", "iou/mean >= 94.9"
    run_eval(*arguments)
    assert run_eval(*arguments, "--gate", "frames/missing==0", status=3)["frames/missing"] == 1
    assert "FAILED: frames/missing == 0 (it is 1)" in capsys.readouterr().out
    for gate, message in (("iou/maen>0", "nearest are iou/mean"), ("latency/p99<9", "no such"), ("iou/mean", "like")):
        run_eval(*arguments, "--gate", gate, status=1)
        assert message in capsys.readouterr().err


def test_comparison_tells_a_real_change_from_noise(drive, truth_bag, result_bag, run_eval, tmp_path):
    scans = [replace(scan, labels=None, flow=None) for scan in drive(200)]

    def losing(name, share, seed):
        """The far car is lost for whole seconds at a time."""
        lost = np.random.default_rng(seed).random(20).repeat(10) < share
        frames = [replace(scan, boxes=scan.boxes[: 2 - gone]) for scan, gone in zip(scans, lost, strict=True)]
        return result_bag(tmp_path / name, frames)

    key = "change/ap/car/3d/all"
    common = "--truth", truth_bag(tmp_path / "truth", scans), "--baseline", losing("old", 0.3, 0)
    alike = run_eval(losing("alike", 0.3, 1), *common, "--gate", f"{key}/high>=0")
    assert alike[key] != 0 and alike[f"{key}/low"] < 0 < alike[f"{key}/high"]
    worse = run_eval(losing("worse", 0.95, 1), *common, "--gate", f"{key}/high>=0", status=3)
    assert worse[key] == approx(worse["ap/car/3d/all"] - worse["baseline/ap/car/3d/all"])


def test_a_short_run_gets_no_interval(drive, truth, result_bag, run_eval, tmp_path):
    scores = run_eval(result_bag(tmp_path / "results", drive()[1:]), "--truth", truth, "--baseline", truth)
    assert scores["change/iou/mean"] == approx(-5)
    assert "change/iou/mean/low" not in scores


def test_bad_input_is_named(drive, truth, result_bag, truth_bag, run_eval, tmp_path, capsys):
    late = result_bag(tmp_path / "late", [replace(scan, stamp=scan.stamp + 10**12) for scan in drive(2)])
    bare = [replace(scan, boxes=None, labels=None, flow=None, world_from_sensor=None) for scan in drive(2)]
    (kept := tmp_path / "kept.html").write_text("mine")
    for arguments, message in (
        ((late, "--truth", truth), "no frame of"),
        ((truth_bag(tmp_path / "raw", bare), "--truth", truth), "has no detections, labels, flow or odometry"),
        ((tmp_path / "absent", "--truth", truth), "does not exist"),
        ((late, "--topic", "/elsewhere"), "has no results on /elsewhere"),
        ((late, "--map", "car"), "should read like"),
        ((late, "--baseline", late), "needs --truth"),
        ((late, "--report", kept), "--overwrite"),
    ):
        assert run_eval(*arguments, status=1) is None
        assert message in capsys.readouterr().err
    assert kept.read_text() == "mine"


def test_several_stacks_in_one_bag_need_a_choice(drive, truth, result_bag, run_eval, tmp_path, capsys):
    bag = result_bag(tmp_path / "bag", drive(), namespace="/left")
    next(result_bag(tmp_path / "other", drive()[:10], namespace="/right").glob("*.mcap")).rename(bag / "bag_1.mcap")
    run_eval(bag, "--truth", truth, status=1)
    assert "/left/objects, /right/objects; choose one with --topic" in capsys.readouterr().err
    assert run_eval(bag, "--truth", truth, "--topic", "/right/objects")["iou/mean"] == approx(50)


def test_memory_holds_no_frames(drive, truth_bag, tmp_path):
    peaks = []
    for frames in (2, 60, 160):  # the first loads the kernels
        bag = truth_bag(tmp_path / str(frames), drive(frames))
        tracemalloc.start()
        evaluate([bag], bag, Options())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 100 < 4000  # bytes for each frame, which has 55,000 in the bag


@pytest.mark.parametrize(
    ("asked", "found"), [([10, 10, 31], "abc"), ([30, 10, 10], "cab"), ([20, 40, 29], [None, None, "c"])]
)
def test_a_timeline_gives_repeats_in_turn_and_goes_back(asked, found):
    timeline = Timeline([10, 10, 30], lambda: iter("abc"))
    assert [timeline.at(stamp, 1) for stamp in asked] == list(found)
