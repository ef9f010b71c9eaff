"""From a cloud and 20 2D boxes to 3D boxes and labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from pointsight.cli.benchmarks.runs import on_cpu
from pointsight.cli.benchmarks.timing import Row, best_ms
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import optical_pose, pinhole
from pointsight.geometry.sightings import Sightings
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline

FRUSTUMS = 20


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    """The boxes are as large as cars 10 to 25 m ahead, side by side, so that every one holds points."""
    pipeline = Pipeline(on_cpu("frustum"))
    camera, left = pinhole(1242, 375, 720).moved(optical_pose((0, 0, 0), 0)), np.linspace(0, 1000, FRUSTUMS)
    metre = 720 / np.resize([10, 15, 20, 25], FRUSTUMS)  # pixels
    rectangles = np.column_stack([left, np.full(FRUSTUMS, 187), left + 3 * metre, 187 + 1.8 * metre])
    frame = Frame(clouds[0], sightings=Sightings(camera, rectangles, np.full(FRUSTUMS, "car"), np.ones(FRUSTUMS)))
    yield Row(f"{FRUSTUMS} frustums", best_ms(lambda: pipeline(frame), 20))
