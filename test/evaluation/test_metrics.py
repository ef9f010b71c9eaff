"""Planted errors move the right score by the amount worked out by hand. See `make_drive` for the scene."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from pointsight.evaluation.rules import Rules
from pointsight.evaluation.scorer import Scorer, all_scores
from pointsight.evaluation.tally import Sample, Tally
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.geometry.labels import NO_LABEL
from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import make_pose, yaw_rotation


def scorer_of(scans, alter=lambda number, scan: scan, rules=None):
    """`alter` turns a frame's truth into its results, or into None to drop it."""
    scorer = Scorer(rules)
    for number, scan in enumerate(scans):
        result = alter(number, scan)
        scorer.add(scan, *((result.boxes, result.labels, result.flow, result.world_from_sensor) if result else ()))
    return scorer


def score(*arguments, **options):
    return scorer_of(*arguments, **options).scores()


def with_boxes(scan, **changes):
    return replace(scan, boxes=replace(scan.boxes, **changes))


def with_another(scan, row, name="car"):
    return replace(scan, boxes=Boxes.join([scan.boxes, Boxes.upright([row], name, 1.0, 9)]))


def test_truth_against_itself_is_perfect(drive):
    scores = score(drive())
    full = ["ap/car/3d/all", "ap/car/bev/20-40m", "iou/mean", "flow/dynamic/iou", "tracks/car/hota", "tracks/car/mota"]
    none = ["flow/moving/error", "flow/static/error", "tracks/car/id_switches", "drift/translation", "frames/missing"]
    assert [scores[key] for key in full + none] == approx([100] * len(full) + [0] * len(none))


def test_a_box_turned_across_is_missed_and_false(drive):
    scores = score(drive(), lambda _, scan: with_boxes(scan, rotation=yaw_rotation([np.pi / 2, 0])))  # IoU 1/3
    assert scores["ap/car/bev/all"] == approx(25)  # half the recall, behind as many false boxes
    assert (scores["ap/car/bev/0-20m"], scores["ap/car/bev/20-40m"]) == approx((0, 100))
    assert scores["boxes/car/missed/all"] == scores["boxes/car/false/all"] == 20
    assert (scores["tracks/car/mota"], scores["iou/mean"]) == approx((0, 100))


def test_a_box_turned_round_or_lifted_is_found_from_above(drive):
    def alter(_, scan):
        lifted = scan.boxes.centre + np.array([[0.2, 0, 0], [0, 0, 1]])
        return with_boxes(scan, rotation=yaw_rotation([np.pi, 0]), centre=lifted)

    scores = score(drive(), alter)
    assert (scores["ap/car/bev/all"], scores["ap/car/3d/all"]) == approx((100, 50))
    assert (scores["boxes/car/heading_error/all"], scores["boxes/car/position_error/all"]) == approx((90, 0.1))


def test_swapped_ids_cost_two_switches(drive):
    scores = score(drive(), lambda at, scan: with_boxes(scan, instance=np.array([2, 1])) if at >= 10 else scan)
    assert (scores["tracks/car/id_switches"], scores["tracks/car/mota"]) == approx((2, 95))
    assert scores["tracks/car/assa"] == approx(100 * 10 / 30)  # each pair of ids shares 10 of its 30 frames
    assert (scores["tracks/car/hota"], scores["ap/car/3d/all"]) == approx((100 / 3**0.5, 100))


def test_a_dropped_frame_counts_against_everything(drive):
    scores = score(drive(), lambda at, scan: None if at == 15 else scan)
    for key in ("ap/car/3d/all", "iou/mean", "tracks/car/mota", "tracks/car/hota"):
        assert scores[key] == approx(95)
    assert scores["flow/moving/share"] == approx(1 / 19)  # the first frame has no flow to miss
    assert scores["drift/translation"] == approx(1)  # one of ten stretches ends 10 m short
    assert (scores["frames/missing"], scores["tracks/car/id_switches"]) == (1, 0)


def test_label_iou_leaves_out_unlabelled_points_and_rare_classes(drive):
    (scan,) = drive(1)
    true, given = scan.labels.label.copy(), scan.labels.label.copy()
    true[:100], true[-1] = NO_LABEL, NO_LABEL  # which leaves 300 of road, and 199 of car
    given[:200] = 1
    scorer = Scorer()
    scorer.add(replace(scan, labels=replace(scan.labels, label=true)), labels=replace(scan.labels, label=given))
    scores = scorer.scores()
    assert [scores[f"iou/{name}"] for name in ("road", "building", "car")] == approx([200 / 3, 75, 100])
    assert scores["iou/mean"] == approx((200 / 3 + 75) / 2)
    assert "ap/car/3d/all" not in scores


def test_flow_error_is_in_metres_a_frame_and_off_the_ground(drive):
    def alter(_, scan):
        velocity = scan.flow.velocity * 0.8
        velocity[:400], velocity[400:500] = 50, (0, 0.9, 0)  # the road, and a third of the building
        return replace(scan, flow=Flow(velocity, np.linalg.norm(velocity, axis=1) > 0.5))

    scores = score(drive(3), alter)
    assert (scores["flow/moving/error"], scores["flow/moving/share"]) == approx((0.2, 0.2))
    assert (scores["flow/static/error"], scores["flow/dynamic/iou"]) == approx((0.03, 200 / 3))


def test_drift_is_relative_to_the_start_of_each_stretch(drive):
    elsewhere = make_pose(yaw_rotation(1.0), (5, 6, 7))
    scores = score(
        drive(), lambda at, scan: replace(scan, world_from_sensor=elsewhere @ make_pose(None, (10.2 * at, 0, 0)))
    )
    assert (scores["drift/translation"], scores["drift/rotation"]) == approx((2, 0), abs=1e-5)


@pytest.mark.parametrize(
    ("row", "false"),
    [([20, 0, 0, 4, 2, 1.5, 0], 1), ([-20, 0, 0, 4, 2, 1.5, 0], 0), ([20, -10, 0, 4, 2, 1.5, 0], 0)],
    ids=["in view", "behind", "in an unlabelled region"],
)
def test_a_box_is_false_only_where_everything_is_labelled(drive, row, false):
    projection = np.array([[700.0, 0, 600, 0], [0, 700, 180, 0], [0, 0, 1, 0]])
    camera = Camera(projection, 1200, 360, make_pose([[0, -1, 0], [0, 0, -1], [1, 0, 0]]))
    scans = [replace(scan, camera=camera, unlabelled_regions=np.array([[850, 0, 1200, 360]])) for scan in drive(2)]
    scores = score(scans, lambda _, scan: with_another(scan, row))
    assert scores["boxes/car/false/all"] == scores["tracks/car/false"] == 2 * false


@pytest.mark.parametrize("rules", [Rules(max_range=40), Rules(min_points=1), Rules({"lorry": "ignore"})])
def test_ignored_objects_are_neither_wanted_nor_wrong(drive, rules):
    row, name = [50, 0, 0, 4, 2, 1.5, 0], "lorry" if rules.names else "car"
    scans = [with_another(scan, row, name) for scan in drive(2)]
    for results in (drive(2), [with_another(scan, row) for scan in drive(2)]):
        scores = score(scans, lambda at, _, results=results: results[at], rules)
        assert (scores["ap/mean/bev/all"], scores["tracks/car/mota"], scores["boxes/car/objects/all"]) == (100, 100, 4)


def noisy_tracks(scans, seed):
    """Crowded, jittery boxes that vanish, double and trade ids."""
    rng = np.random.default_rng(seed)
    rows = np.array([[10 + 3 * (at // 2), 1.5 * (at % 2), 0, 4, 2, 1.5, 0] for at in range(8)], float)
    ids, truths, results = np.arange(1, 9), [], []
    for scan in scans:
        there, seen = rng.random(8) < 0.9, rng.choice(8, 8)
        ids = np.roll(ids, 1) if rng.random() < 0.1 else ids
        given = ids[seen] + 10 * np.array([list(seen[:at]).count(seen[at]) for at in range(8)])
        truths.append(replace(scan, boxes=Boxes.upright(rows, "car", 1.0, np.arange(1, 9))[there]))
        jittered = rows[seen] + rng.normal(0, 0.3, (8, 7)) * (1, 1, 0, 0, 0, 0, 0.3)
        results.append(replace(scan, boxes=Boxes.upright(jittered, "car", rng.random(8).round(1), given)))
    return truths, results


def test_tracking_scores_are_trackevals(drive):
    """The expected values are TrackEval 1.3.0's, on the same ids and IoUs."""
    truths, results = noisy_tracks(drive(60), 1)
    scores = score(truths, lambda at, _: results[at])
    found = [scores[f"tracks/car/{key}"] for key in ("hota", "deta", "assa", "mota", "id_switches")]
    assert found == approx([14.259381, 34.164877, 6.0617, -10.843373, 85.0])


@given(st.integers(0, 1000))
def test_merged_recordings_score_as_one_and_weights_as_repeats(drive, seed):
    first, second = (noisy_tracks(drive(4), seed + offset) for offset in (0, 1))
    a, b = (
        scorer_of(truths, lambda at, _, results=results: results[at]).tally() for truths, results in (first, second)
    )
    serial = score(first[0] + second[0] + second[0], lambda at, _: (first[1] + second[1] + second[1])[at])
    assert all_scores(Sample(Tally.merged([a, b, b]))) == approx(serial)
    assert all_scores(Sample(Tally.merged([b, a]), np.array([2, 1]))) == approx(serial)
