from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Barrier, Event

import numpy as np
import pytest

from pointsight.io.recording import open_recording
from pointsight.perception.motion.recent import SPARSE
from pointsight.perception.pace import Turn
from pointsight.perception.pipeline import Pipeline
from pointsight.runtime.feed import frames
from pointsight.runtime.relay import Relay
from pointsight.runtime.settings import load_settings


def relayed(work, items, send):
    with closing(Relay()) as relay:
        for item in items:
            relay.wait(early=True)
            relay.begin(partial(work, item), send, pressed=True)
        relay.finish()


def sample(preset, count):
    with open_recording(Path(__file__).parents[2] / "bags" / preset) as recording:
        return list(islice(frames(recording, load_settings(preset)), count))


def both_ways(preset, stream):
    settings, results = load_settings(preset, overrides=["device=cpu"]), []
    relayed(Pipeline(settings), stream, results.append)
    return zip(results, map(Pipeline(settings), stream), strict=True)


def test_a_second_half_runs_beside_the_next_first_half_and_each_keeps_its_order():
    together, firsts, seconds, sent = Barrier(2, timeout=30), [], [], []

    def work(number, turn):
        firsts.append(number)
        if number > 1:
            together.wait()
        turn.wind_down()
        if number < 5:
            together.wait()
        seconds.append(number)
        return number

    relayed(work, range(1, 6), sent.append)
    assert firsts == seconds == sent == [1, 2, 3, 4, 5]


def test_a_frame_that_is_done_first_is_still_sent_second():
    second_done, sent = Event(), []

    def work(number, turn):
        turn.share(2)
        if number == 2:
            second_done.set()
        assert second_done.wait(30)
        return number

    relayed(work, (1, 2), sent.append)
    assert sent == [1, 2]


def test_a_frame_takes_every_thread_unless_another_needs_them():
    busy, ending = Turn(), Turn()
    ending.wind_down()
    assert [Turn().share(4), Turn(ending).share(4), Turn(busy).share(4), Turn(pressed=True).share(4)] == [4, 4, 2, 2]
    dependent = Turn(ending, pressed=True)
    dependent.wait_for_last(to_end=False)
    assert dependent.share(4) == 4 and not dependent.handed_over.is_set()


def test_an_error_in_sending_stops_the_stream_and_reaches_the_caller():
    sent = []
    with pytest.raises(ZeroDivisionError):
        relayed(lambda number, turn: number, (3, 2, 0, 1, 6, 6, 6), lambda number: sent.append(6 // number))
    assert sent == [2, 3]


def test_overlapping_sweeps_get_the_same_answers():
    sweeps = sample("street", 9)
    copies = SPARSE // len(sweeps[0].cloud) + 2
    dense = [replace(each, cloud=each.cloud[np.arange(copies * len(each.cloud)) // copies]) for each in sweeps]
    timed = [replace(f, cloud=replace(f.cloud, time=np.linspace(0, 0.1, len(f.cloud), dtype="f4"))) for f in dense]
    for found, expected in both_ways("street", [*dense[:3], *timed[3:6], sweeps[6], *dense[7:]]):
        np.testing.assert_array_equal(found.cloud.xyz, expected.cloud.xyz)
        np.testing.assert_array_equal(found.tracks.boxes.rows, expected.tracks.boxes.rows)
        np.testing.assert_array_equal(found.odometry.odom_from_sensor, expected.odometry.odom_from_sensor)


@pytest.mark.parametrize("preset", ["indoor", "tabletop"])
def test_overlapping_depth_frames_get_the_same_answers(preset):
    for found, expected in both_ways(preset, sample(preset, 4)):
        np.testing.assert_array_equal(found.labels.confidence, expected.labels.confidence)
        np.testing.assert_array_equal(found.boxes.rows, expected.boxes.rows)
        if preset == "tabletop":
            np.testing.assert_allclose(found.grasps.centre, expected.grasps.centre, atol=1e-6)
