import base64
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pointsight.cli.main import main
from pointsight.evaluation.answer import Answer
from pointsight.evaluation.picture import save_picture
from pointsight.evaluation.rules import Rules
from pointsight.evaluation.scorer import Scorer, Verdict
from pointsight.evaluation.truth import truth_of
from pointsight.evaluation.view import POINT, View
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.depth import optical_pose, pinhole
from pointsight.geometry.pose import invert
from pointsight.geometry.scan import Scan
from pointsight.io.datasets import open_dataset
from pointsight.io.palette import COLOURS
from pointsight.io.recording import open_recording
from pointsight.io.truth import NO_POINTS
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views, room_walk


def simulate(output, *options):
    with pytest.raises(SystemExit) as stop:
        main(["simulate", "rooms", "-o", str(output), "--frames", "4", "--width", "96", *options])
    return stop.value.code


@pytest.mark.parametrize(("shift", "expected"), [(0.55, 100), (0.65, 0)])  # IoU 0.29 and 0.21
@pytest.mark.parametrize("pitch", [0, 0.7])
def test_boxes_in_an_optical_frame_are_found_from_an_upright_iou_of_a_quarter(shift, expected, pitch):
    optical_from_world, scorer = invert(optical_pose((0, 0, 1.3), 0.2, pitch, 0.1)), Scorer()
    rows = np.array([[3, 0, 0.4, 0.5, 1, 0.8, 0], [1, 3, 0.4, 0.5, 1, 0.8, 0]])  # the second's centre is out of view
    aside = rows + np.array([0, shift, 0, 0, 0, 0, 0])
    truth, found = (Boxes.upright(each, ["desk", "bed"]).transformed(optical_from_world) for each in (rows, aside))
    scorer.add(Scan("", 1, NO_POINTS, truth, camera=pinhole(320, 240, 260)), found)
    scores = scorer.scores()
    assert scores["ap/mean/3d/all"] == expected and scores["boxes/bed/objects/all"] == 1


@pytest.mark.parametrize("walk", [False, True])
def test_the_truth_of_simulated_rooms_scores_full_marks(tmp_path, result_bag, run_eval, walk):
    assert simulate(tmp_path / "truth", "--seed", "1", *["--walk"] * walk) == 0
    scans = list((room_walk if walk else room_views)(1, Library(), 4, width=96, height=72))
    scores = run_eval(result_bag(tmp_path / "run", scans, "camera_optical"), "--truth", tmp_path / "truth")
    assert scores["ap/mean/3d/all"] == scores["iou/mean"] == 100 and scores["frames/scored"] == 4
    assert scores.get("flow/dynamic/iou") == (100 if walk else None)


def test_a_mistyped_room_leaves_the_bag_that_was_there(tmp_path, capsys):
    assert simulate(tmp_path / "bag", "--compact") == 0
    before = {path: path.read_bytes() for path in (tmp_path / "bag").iterdir()}
    assert simulate(tmp_path / "bag", "--room", "attic", "--overwrite") != 0 and "bedroom" in capsys.readouterr().err
    assert simulate(tmp_path / "bag") != 0
    assert {path: path.read_bytes() for path in (tmp_path / "bag").iterdir()} == before


def test_a_room_is_drawn_upright_and_large(tmp_path, result_bag):
    scan, view = next(room_walk(1, Library(), 1, width=96, height=72, noisy=False)), View(Rules())
    view.add(scan, Answer(labels=scan.labels), Verdict(), 1)
    shown = view.contents()
    points = np.frombuffer(base64.b64decode(shown["frames"][0]["points"]), POINT)
    floor = points["xyz"][points["label"] == shown["names"].index("floor")] / 100 / shown["zoom"]
    assert np.allclose(floor[:, 2], -scan.world_from_sensor[2, 3], atol=0.03) and (floor[:, 0] > 0).all()

    save_picture(result_bag(tmp_path / "run", [replace(scan, boxes=Boxes.upright())]), tmp_path / "room.png")
    pixels = np.asarray(Image.open(tmp_path / "room.png"))[:700, :, :3].astype(float)
    hues = pixels / pixels.sum(2, keepdims=True)
    floor, wall = (
        np.nonzero(
            (np.abs(hues - np.divide(COLOURS[name], sum(COLOURS[name]))).max(2) < 0.005) & (pixels[..., 0] > 55)
        )[0]
        for name in ("floor", "wall")
    )
    assert min(len(floor), len(wall)) > 20_000 and floor.mean() > wall.mean() + 100


def test_results_on_a_listed_part_of_a_depth_set_are_scored_on_that_part(data):
    answered = {entry.stamp for entry in open_dataset(data("nyu_depth_v2"), "val").entries}
    with open_recording(data("nyu_depth_v2")) as source:
        chosen = truth_of(source, None, answered)
    assert (chosen.part, chosen.count) == ("val", 218)
