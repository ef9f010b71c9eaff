from dataclasses import replace

import numpy as np
import pytest

from pointsight.geometry.boxes import Boxes
from pointsight.geometry.pose import wrap_angle
from pointsight.perception.motion import OBSTACLE


def test_a_first_frame_gives_its_detections_and_the_second_their_velocities(world):
    scene = world(("car", (20, 3.5), (-30, 0)), ("car", (12, -4)), speed=25)
    first, second = scene.look([0, 1]), scene.look([0, 1])
    assert first.boxes.rows == pytest.approx(np.array([block.row(0) for block in scene.blocks]))
    assert second.boxes.instance.tolist() == first.boxes.instance.tolist() == [1, 2]
    assert second.tracks.velocity == pytest.approx(np.array([(-30, 0, 0), (0, 0, 0)]), abs=0.4)
    assert (second.tracks.velocity_sigma < 1).all()
    for block in (0, 1):
        assert set(second.instance[(scene.owner == block) & (scene.scene.height > 0.15)]) == {block + 1}
    assert not second.instance[scene.owner == -1].any()


def test_a_track_coasts_through_an_occlusion_and_ends_after_a_long_one(world):
    scene = world(("car", (6, 3.5), (8, 0)), speed=4)
    seen = [scene.look([0]) for _ in range(6)][-1]
    car, scene.blocks = scene.blocks[0], []
    hidden = [scene.look() for _ in range(6)][-1]
    assert len(hidden.boxes) == 0 and hidden.tracks.unseen == pytest.approx([0.6])
    assert hidden.tracks.boxes.centre[0, :2] == pytest.approx((6 + 4 * 1.1, 3.5), abs=0.3)
    assert hidden.tracks.position_sigma > seen.tracks.position_sigma
    scene.blocks = [car]
    assert scene.look([0]).boxes.instance == seen.boxes.instance
    scene.blocks = []
    assert len([scene.look() for _ in range(16)][-1].tracks.boxes) == 0
    scene.blocks = [car]
    assert scene.look([0]).boxes.instance > seen.boxes.instance


def test_pedestrians_who_pass_each_other_keep_their_ids(world):
    scene = world(("pedestrian", (8, -0.9), (0, 1.5)), ("pedestrian", (8.6, 0.9), (0, -1.5)))
    for number in range(12):
        boxes = scene.look([0, 1][:: 1 - 2 * (number % 2)]).boxes
        assert boxes.instance[np.argsort(boxes.centre[:, 0])].tolist() == [1, 2]


def test_size_heading_and_class_are_steadier_than_the_detections_and_sigmas_cover_the_errors(world):
    scene, rng, errors = world(("car", (8, 3.5), (6, 0))), np.random.default_rng(2), []
    for number in range(14):
        truth = scene.blocks[0].row(number * 0.1)
        row = truth + rng.normal(0, (0.15, 0.15, 0.05, 0.4, 0.1, 0.1, 0.05)) + np.eye(7)[6] * np.pi * (number % 3 == 0)
        tracks = scene.look(boxes=Boxes.upright(row, "truck" if number == 9 else "car", 0.8)).tracks
        if number > 4:
            assert tracks.boxes.name.tolist() == ["car"] and abs(wrap_angle(tracks.boxes.yaw[0])) < 0.1
            assert np.abs(tracks.boxes.centre[0] - truth[:3]).max() < 3 * tracks.position_sigma[0] < 1
            assert np.abs(tracks.velocity[0] - (6, 0, 0)).max() < 3 * tracks.velocity_sigma[0] < 1.5
            errors.append(tracks.boxes.rows[0] - truth)
    assert np.sqrt(np.mean(np.square(errors), 0))[3] < 0.25


def test_a_faint_box_carries_on_a_track_but_starts_none(world):
    scene = world(("car", (10, 4)), ("building", (10, -4), (0, 0), (4, 2, 1.5)))
    rows = [block.row(0) for block in scene.blocks]
    scene.look(boxes=Boxes.upright(rows, "car", (0.9, 0.3)))
    boxes = scene.look(boxes=Boxes.upright(rows, "car", 0.3)).boxes
    assert boxes.instance.tolist() == [1] and boxes.score[0] >= scene.settings.min_score


def test_what_moves_or_stands_on_the_road_without_a_class_is_an_obstacle(world):
    scene = world(
        ("other", (7, 2)), ("fence", (10, -3), (0, 4), (2, 1, 1.2)), ("vegetation", (-8, 3), (0, 0), (1, 1, 1))
    )
    first, second = scene.look(), scene.look()
    assert first.boxes.name.tolist() == [OBSTACLE] and second.boxes.name.tolist() == [OBSTACLE] * 2
    boxes = second.boxes[np.argsort(second.boxes.instance)]
    assert boxes.centre[:, :2] == pytest.approx(np.array([(7, 2), (10, -2.6)]), abs=0.25)
    assert boxes.size[1] == pytest.approx((2, 1, 1.2), abs=0.35)
    assert (second.instance[(scene.owner == 1) & (scene.scene.height > 0.15)] == boxes.instance[1]).all()


def test_a_car_that_the_detector_misses_once_keeps_its_class_and_id(world):
    scene = world(("car", (9, 3.5), (8, 0)))
    seen, missed = [scene.look([0]) for _ in range(3)][-1], scene.look()
    assert missed.boxes.name.tolist() == ["car"] and missed.boxes.instance == seen.boxes.instance
    assert missed.boxes.rows[0] == pytest.approx(scene.blocks[0].row(0.3), abs=0.2)


def test_a_flood_of_boxes_leaves_a_bounded_number_of_tracks(world):
    scene, rng = world(), np.random.default_rng(3)
    scene.look()
    for number in range(1, 6):
        rows = np.column_stack([rng.uniform(-90, 90, (400, 2)), np.tile((1, 0.6, 0.6, 1.7, 0), (400, 1))])
        flooded = replace(scene.scene, boxes=Boxes.upright(rows, "pedestrian", 0.9))
        moved = scene.motion.update(replace(scene.frame, stamp=10**9 + number * 10**7), flooded, scene.settings)
        assert len(moved.boxes) == 400 and len(set(moved.tracks.boxes.instance)) == len(moved.tracks.boxes) <= 512


def test_an_obstacle_takes_a_class_at_once_but_not_from_a_faint_box(world):
    scene = world(("other", (7, 2)))
    scores = (0.3, 0.3, 0.3, 0.6)
    found = [scene.look(boxes=Boxes.upright(scene.blocks[0].row(0), "pedestrian", score)).boxes for score in scores]
    assert [(*boxes.name, *boxes.instance) for boxes in found] == [(OBSTACLE, 1)] * 3 + [("pedestrian", 1)]
