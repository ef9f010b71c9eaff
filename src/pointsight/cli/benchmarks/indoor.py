"""The `indoor` preset on simulated 640×480 frames, whatever the input."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import median

import numba

from pointsight.cli.benchmarks.timing import Row, best_ms
from pointsight.geometry.cloud import Cloud
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.runtime.settings import load_settings
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views, room_walk

ROOMS = 7


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    settings, library = (
        load_settings("indoor", overrides=["device=cpu", f"threads={numba.get_num_threads()}"]),
        Library(),
    )
    alone = Pipeline(settings.model_copy(update={"obstacles": False}))
    views = (scan for seed in range(ROOMS) for scan in room_views(seed, library, 1, width=640, height=480))
    yield Row("indoor boxes and labels", median(best_ms(partial(alone, Frame(scan.cloud)), 3) for scan in views))

    whole, walk = Pipeline(settings, alone.network), room_walk(0, library, 12, width=640, height=480)
    times = [sum(whole(Frame(scan.cloud, scan.stamp)).timings.values()) for scan in walk]
    yield Row("indoor frame, every output", median(times[3:]))
