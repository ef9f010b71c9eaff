"""`street` with every output on: through `run`, and through the Python API on clouds of every size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numba
import numpy as np
from scipy.ndimage import zoom

from pointsight.cli.benchmarks.timing import PERIOD, Row
from pointsight.geometry.cloud import Cloud
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.points import encode_cloud
from pointsight.io.messages.types import header
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.runtime.replay import replay
from pointsight.runtime.settings import Settings, load_settings

SIZES = (1_000, 12_000, 120_000, 1_200_000)
FRAMES = 6  # of each size


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    settings = on_cpu("street")
    yield Row("street run, a frame", run_ms(clouds, settings))
    pipeline = Pipeline(settings)
    yield Row("street frame, every output", frame_ms(clouds, pipeline))
    for size in SIZES:
        sized = [resampled(cloud, size) for cloud in clouds[:FRAMES]]
        yield Row(f"street frame of {size:,} points", frame_ms(sized, pipeline))


def on_cpu(preset: str) -> Settings:
    return load_settings(preset, overrides=["device=cpu", f"threads={numba.get_num_threads()}"])


def frame_ms(clouds: Sequence[Cloud], pipeline: Pipeline) -> float:
    """The median over a stream at 10 Hz."""
    pipeline.reset()
    return median(sum(pipeline(Frame(cloud, PERIOD * n)).timings.values()) for n, cloud in enumerate(clouds, 1))


def run_ms(clouds: Sequence[Cloud], settings: Settings) -> float:
    """From a bag of these clouds at 10 Hz to a bag of answers, for each frame."""
    with TemporaryDirectory() as folder:
        with BagWriter(Path(folder, "in")) as bag:
            for number, cloud in enumerate(clouds, 1):
                bag.write("/points", PERIOD * number, encode_cloud(header(PERIOD * number, "sensor"), cloud))
        return 1e3 * replay(bag.path, Path(folder, "out"), settings).seconds / len(clouds)


def resampled(cloud: Cloud, count: int) -> Cloud:
    """Thinned, or thickened with 2 cm of noise. An organised cloud is resized as an image."""
    if cloud.rows > 1:
        scale = (count / len(cloud)) ** 0.5
        image = zoom(cloud.xyz.reshape(cloud.rows, -1, 3), (scale, scale, 1), order=int(scale > 1), mode="nearest")
        return Cloud(image.reshape(-1, 3), rows=len(image))
    chosen = cloud[np.arange(count) * len(cloud) // count]
    noise = np.random.default_rng(0).normal(0, 0.02 * (count > 2 * len(cloud)), (count, 3))
    return replace(chosen, xyz=(chosen.xyz + noise).astype(np.float32))
