"""The `tabletop` preset on simulated 640×480 frames of five objects, whatever the input."""

from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from pointsight.cli.benchmarks.runs import on_cpu, run_ms
from pointsight.cli.benchmarks.timing import Row
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import make_pose, yaw_rotation
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.simulation.tabletop.items import Item
from pointsight.simulation.tabletop.layouts import Layout
from pointsight.simulation.tabletop.procedural import procedural_items
from pointsight.simulation.tabletop.views import table_scan

TABLES, OBJECTS, REPEATS = 7, 5, 3


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    pipeline = Pipeline(settings := on_cpu("tabletop"))
    items, rng = procedural_items(TABLES * OBJECTS), np.random.default_rng(0)
    views = [table_scan(_in_a_ring(items[table::TABLES]), table, rng).cloud for table in range(TABLES)]
    timings = [
        min((pipeline(Frame(view)).timings for _ in range(REPEATS)), key=lambda laps: sum(laps.values()))
        for view in views
    ]
    yield Row("tabletop frame to grasps", median(sum(laps.values()) for laps in timings))
    for stage in timings[0]:
        yield Row(f"tabletop {stage}", median(laps[stage] for laps in timings))
    yield Row("tabletop run, a frame", run_ms(views * 2, settings))


def _in_a_ring(items: Sequence[Item]) -> Layout:
    """Upright, which takes no physics."""
    turns = yaw_rotation(np.linspace(0, 2 * np.pi, len(items), endpoint=False))
    places = [(0.07 + item.vertices[:, 0].max(), 0, item.vertices[:, 2].max()) for item in items]
    return Layout(tuple(items), np.array([make_pose(turn, turn @ at) for turn, at in zip(turns, places, strict=True)]))
