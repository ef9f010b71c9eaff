import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from pointsight.evaluation.kitti import kitti_ap, tally_kitti
from pointsight.evaluation.scorer import Scorer
from pointsight.evaluation.tally import Sample, Tally
from pointsight.io.datasets import open_dataset
from pointsight.io.kitti_labels import KittiObjects, read_objects

KEYS = [f"kitti/{case}/moderate/r40" for case in ("car/3d", "pedestrian/3d", "cyclist/3d", "car/bev")]
# From KITTI's own evaluator: on the 3,769 validation frames, then on the 57 that have points.
REFERENCE = {
    "pointpillars": ([74.59, 45.03, 60.24, 88.29], [73.6, 38.0, 13.7, 85.4]),
    "second": ([78.21, 57.33, 64.79, 88.58], [75.6, 30.2, 17.2, 87.8]),
    "frustum_pointnet": ([67.63, 56.23, 49.28, 82.40], [72.6, 32.8, 5.4, 86.2]),
}


@pytest.mark.parametrize("detector", REFERENCE)
def test_ap_is_the_official_evaluators(data, run_eval, detector):
    results, (whole, part) = data("kitti_reference") / "results" / detector, REFERENCE[detector]
    scores = run_eval(results, "--truth", data("kitti_reference") / "label_2")
    assert [scores[key] for key in KEYS] == approx(whole, abs=0.005)
    assert (scores["frames/scored"], scores["frames/missing"]) == (3769, 0)
    if detector == "pointpillars":
        assert [scores[key.replace("r40", "r11")] for key in KEYS[:3]] == approx([73.98, 46.41, 59.95], abs=0.005)
    scores = run_eval(results, "--truth", data("kitti_object"))
    assert [scores[key] for key in KEYS] == approx(part, abs=0.05)


def test_boxes_in_the_lidars_frame_score_as_their_files_do(data, run_eval, truth_bag, result_bag, tmp_path):
    folder, scans = data("kitti_reference") / "results" / "second", open_dataset(data("kitti_object"), "val")
    files = run_eval(folder, "--truth", data("kitti_object"))
    boxes = {scan.name: read_objects(folder / f"{scan.name}.txt").boxes(scan.camera) for scan in scans}
    thin = [replace(scan, cloud=scan.cloud[:10], image=None) for scan in scans]
    results = result_bag(tmp_path / "results", [replace(scan, boxes=boxes[scan.name]) for scan in thin])
    scorer = Scorer()
    for scan in thin:
        scorer.add(scan, boxes[scan.name])
    for scores in (
        scorer.scores(),
        run_eval(results, "--truth", data("kitti_object"), "--truth-frame", "lidar"),
        run_eval(results, "--truth", truth_bag(tmp_path / "truth", thin)),
    ):
        assert [scores[key] for key in KEYS] == approx([files[key] for key in KEYS])


def test_a_missing_file_counts_against_the_split_that_the_rest_are_in(data, run_eval, tmp_path):
    names = (data("kitti_object") / "ImageSets" / "val.txt").read_text().split()
    labels = data("kitti_object") / "training" / "label_2"
    for name in names:
        shutil.copy(labels / f"{name}.txt", tmp_path)
    assert run_eval(tmp_path, "--truth", labels)[KEYS[0]] == approx(100)
    for name in names[:20]:
        (tmp_path / f"{name}.txt").unlink()
    scores = run_eval(tmp_path, "--truth", labels)
    assert (scores["frames/scored"], scores["frames/missing"]) == (57, 20)
    assert scores[KEYS[0]] < 80


def objects(*rows):
    """Each row is a class, how far ahead it is, its height in pixels, and its score."""
    name, ahead, pixels, score = map(np.array, zip(*rows, strict=True))
    zeros, ones = np.zeros(len(rows)), np.ones((len(rows), 1))
    rect, location = np.outer(pixels, [0, 0, 1, 1]), np.outer(ahead, [0, 0, 1.0])
    return KittiObjects(name, zeros, zeros, zeros, rect, ones * (1.5, 2, 4), location, zeros, score, zeros.astype("u4"))


@given(st.integers(0, 80))
def test_vans_and_small_boxes_are_excused_and_others_are_not(wrong):
    truth, tally = objects(("car", 10, 50, 1), ("van", 20, 50, 1), ("car", 30, 25, 1)), Tally()
    for frame in range(80):
        excused = [("car", 20, 50, 0.9), ("car", 30, 50, 0.9), ("car", 40, 24, 0.9)]
        tally.periods += 1
        tally_kitti(tally, truth, objects(("car", 10, 50, 0.5), *excused, *[("car", 50, 25, 0.9)] * (frame < wrong)))
    scores = kitti_ap(Sample(tally))
    assert (scores["kitti/car/3d/easy/r40"], scores[KEYS[0]]) == approx((100, 100 * 80 / (80 + wrong)))
