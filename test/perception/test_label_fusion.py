import numpy as np
import pytest

from pointsight.perception.indoor.fusion import BITS, LabelMap

HERE, STILL, MOVING = np.array([[-3.2, 500.1, 0.4]]), np.array([False]), np.array([True])
FIRST, SECOND = np.array([[0.9, 0.1]], np.float32), np.array([[0.3, 0.7]], np.float32)


def remembering_first():
    labels = LabelMap(2)
    for _ in range(5):
        assert labels.fuse(HERE, FIRST, STILL, 0.1, 1.0) == pytest.approx(FIRST)
    return labels


def test_one_odd_frame_is_outvoted_and_a_lasting_change_is_followed():
    labels = remembering_first()
    winners = [labels.fuse(HERE, SECOND, STILL, 0.1, 1.0).argmax() for _ in range(10)]
    assert winners[:2] == [0, 0] and winners[-1] == 1


def test_other_places_old_frames_and_a_reset_count_for_nothing():
    assert remembering_first().fuse(HERE + 0.2, SECOND, STILL, 0.1, 1.0) == pytest.approx(SECOND)
    assert remembering_first().fuse(HERE, SECOND, STILL, 30.0, 1.0) == pytest.approx(SECOND)
    (labels := remembering_first()).reset()
    assert labels.fuse(HERE, SECOND, STILL, 0.1, 1.0) == pytest.approx(SECOND)


def test_what_moves_neither_reads_the_map_nor_marks_it():
    labels = remembering_first()
    assert labels.fuse(HERE, SECOND, MOVING, 0.1, 1.0) == pytest.approx(SECOND)
    assert labels.fuse(HERE, FIRST, STILL, 0.1, 1.0) == pytest.approx(FIRST)


def test_a_full_map_gives_way_to_the_newest_cells():
    rng, labels = np.random.default_rng(0), LabelMap(2)

    def see(xyz, chances):
        return labels.fuse(xyz, chances.repeat(len(xyz), 0), STILL.repeat(len(xyz)), 0.1, 60.0)

    see(rng.uniform(-100, 100, (4 << BITS, 3)), SECOND)
    room = rng.uniform(200, 210, (5000, 3))
    assert see(room, FIRST)[:, 0] == pytest.approx(0.9)
    assert np.mean(np.abs(see(room, SECOND)[:, 0] - 0.6) < 0.01) > 0.97
