"""The `indoor` preset on simulated 640×480 frames, whatever the input."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import median

from pointsight.cli.benchmarks.runs import frame_ms, on_cpu, run_ms
from pointsight.cli.benchmarks.timing import Row, best_ms
from pointsight.geometry.cloud import Cloud
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views, room_walk

ROOMS = 7


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    settings, library = on_cpu("indoor"), Library()
    alone = Pipeline(settings.model_copy(update={"obstacles": False}))
    views = (scan for seed in range(ROOMS) for scan in room_views(seed, library, 1, width=640, height=480))
    yield Row("indoor boxes and labels", median(best_ms(partial(alone, Frame(scan.cloud)), 3) for scan in views))

    walk = [scan.cloud for scan in room_walk(0, library, 12, width=640, height=480)]
    yield Row("indoor frame, every output", frame_ms(walk, Pipeline(settings, alone.network)))
    yield Row("indoor run, a frame", run_ms(walk, settings))
