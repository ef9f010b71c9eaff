import multiprocessing
import os
from threading import Event

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointsight.ops import crew
from pointsight.ops.crew import first_task, next_task, with_help

MUCH = 10**12


@pytest.fixture(autouse=True, scope="module")
def four_threads():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numba, "get_num_threads", lambda: 4)
        yield


@numba.njit(nogil=True)
def count(tally, done, effort):
    task = first_task(tally)
    while task < len(done):
        done[task] += np.sqrt(np.arange(effort)).sum() >= 0
        task = next_task(tally)


def counted(tasks, effort):
    done = np.zeros(tasks, np.int64)
    with_help(count, tasks, MUCH, done, effort)
    return done.tolist()


@given(st.integers(0, 60), st.sampled_from([1, 100_000]))
def test_every_task_is_done_once_by_the_time_it_returns(tasks, effort):
    assert counted(tasks, effort) == [1] * tasks


def test_helpers_that_are_busy_are_not_waited_for():
    release = Event()
    for number in (1, 2, 3):
        crew._helper(os.getpid(), number).put(release.wait)
    try:
        assert counted(20, 10) == [1] * 20
    finally:
        release.set()


def test_a_forked_process_gets_helpers_of_its_own():
    counted(8, 10)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(counted, (8, 100_000)).get(60) == [1] * 8
