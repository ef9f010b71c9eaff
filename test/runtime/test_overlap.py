from functools import partial
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest

from pointsight.geometry.cloud import Cloud
from pointsight.io.recording import open_recording
from pointsight.perception.frame import Frame
from pointsight.perception.motion.recent import SPARSE
from pointsight.perception.pipeline import Pipeline
from pointsight.runtime.feed import frames
from pointsight.runtime.overlap import Relay, ahead, in_turns
from pointsight.runtime.settings import Settings


def test_a_second_half_runs_beside_the_next_first_half_and_each_keeps_its_order():
    together, firsts, seconds = Barrier(2, timeout=30), [], []

    def work(number, turn):
        firsts.append(number)
        if number > 1:
            together.wait()
        turn.hand_over()
        if number < 5:
            together.wait()
        seconds.append(number)
        return -number

    with ahead(iter(range(1, 6))) as numbers, in_turns(work, numbers, early=True) as results:
        assert list(results) == [-1, -2, -3, -4, -5]
    assert firsts == seconds == [1, 2, 3, 4, 5]


def test_a_relay_overlaps_frames_and_sends_them_in_order():
    together, sent, relay = Barrier(2, timeout=30), [], Relay()

    def work(number, turn):
        if number > 1:
            together.wait()
        turn.hand_over()
        if number < 5:
            together.wait()
        return number

    for number in range(1, 6):
        relay.run(partial(work, number), sent.append, early=True)
    relay.close()
    assert sent == [1, 2, 3, 4, 5]


def test_an_error_reaches_the_reader_in_its_place():
    with ahead(6 // n for n in (3, 2, 0)) as numbers:
        assert [next(numbers), next(numbers)] == [2, 3]
        with pytest.raises(ZeroDivisionError):
            next(numbers)


def test_overlapping_frames_get_the_same_answers():
    with open_recording(Path(__file__).parents[2] / "bags" / "street") as recording:
        sweeps = list(frames(recording, Settings()))[:5]
    copies = SPARSE // len(sweeps[0].cloud) + 2  # large and untimed, so that they need not wait
    stream = [Frame(Cloud(np.tile(each.cloud.xyz, (copies, 1))), each.stamp, each.frame_id) for each in sweeps]
    stream[3] = sweeps[3]
    with in_turns(Pipeline(), iter(stream), early=True) as results:
        for found, expected in zip(results, map(Pipeline(), stream), strict=True):
            np.testing.assert_array_equal(found.tracks.boxes.rows, expected.tracks.boxes.rows)
            np.testing.assert_array_equal(found.odometry.odom_from_sensor, expected.odometry.odom_from_sensor)
