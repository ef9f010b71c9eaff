"""What a frame costs through the Python API, from 1,000 to 1.2 million points.

python benchmarks/scaling.py INPUT [--preset street] [--set KEY=VALUE]

The input's first frames are thinned, or thickened with 2 cm of noise; a depth image is resampled. Memory is the
process's peak, above what it held once the pipeline was warm.
"""

import resource
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import typer

from pointsight.cli.benchmarks.runs import FRAMES, SIZES, resampled
from pointsight.errors import PointsightError
from pointsight.io.recording import open_recording
from pointsight.perception.pipeline import Pipeline
from pointsight.runtime.feed import frames
from pointsight.runtime.settings import load_settings


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def main(
    source: Path,
    preset: str = "street",
    overrides: Annotated[list[str], typer.Option("--set")] = [],  # noqa: B006
) -> None:
    settings = load_settings(preset, overrides=overrides)
    with open_recording(source) as recording:
        originals = list(islice(frames(recording, settings), FRAMES))
    pipeline = Pipeline(settings)
    pipeline.warm_up()
    warm = peak_megabytes()
    print(f"Warm: {warm:.0f} MB\n{'points':>10} {'ms':>8} {'CPU ms':>8} {'more MB':>8}")
    for count in SIZES:
        pipeline.reset()
        costs = []
        try:
            for original in originals:
                frame = replace(original, cloud=resampled(original.cloud, count))
                start = np.array([time.perf_counter(), time.process_time()])
                pipeline(frame)
                costs.append(1e3 * ([time.perf_counter(), time.process_time()] - start))
        except PointsightError as error:
            print(f"{count:>10,} {error}")
            continue
        wall, cpu = map(median, zip(*costs, strict=True))
        print(f"{count:>10,} {wall:>8.1f} {cpu:>8.1f} {peak_megabytes() - warm:>8.0f}")


if __name__ == "__main__":
    typer.run(main)
