"""`pointsight run`."""

import json
import signal
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pointsight.cli.console import console, errors, progress
from pointsight.cli.options import Config, Detections, Overrides, Preset
from pointsight.errors import PointsightError

if TYPE_CHECKING:
    from pointsight.runtime.replay import Summary
    from pointsight.runtime.settings import Settings


def run(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Bags, data sets, folders of scans, or scans.")],
    output: Annotated[Path, Option("--output", "-o", help="The bag to write; for several inputs, their folder.")],
    preset: Preset = "street",
    config: Config = None,
    overrides: Overrides = None,
    split: Annotated[str | None, Option(help="Part of a data set, such as val or 0003.")] = None,
    detections: Detections = None,
    report: Annotated[Path | None, Option(help="An HTML report to write; for several inputs, their folder.")] = None,
    picture: Annotated[Path | None, Option(help="A PNG of one frame to write; for several, their folder.")] = None,
    workers: Annotated[int, Option(min=1, help="How many of several inputs run at once.")] = 1,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run several inputs on this Ray cluster.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")] = False,
) -> None:
    """Run the pipeline on recordings, with no ROS installed."""
    from pointsight.io.sighting_files import read_sightings
    from pointsight.runtime.replay import replay
    from pointsight.runtime.settings import load_settings

    settings = load_settings(preset, config, overrides or ())
    job = partial(replay, settings=settings, split=split, sightings=read_sightings(detections) if detections else None)
    if len(inputs) == 1 and ray is None:
        for file in (report, picture):
            if file and file.exists() and not overwrite:
                raise PointsightError(f"{file} exists: choose another name, or pass --overwrite")
        _show(_run_one(partial(job, inputs[0], output, overwrite=overwrite)))
        console.print(f"Bag:     {output}")
        _illustrate(output, report, picture, overwrite)
        return

    from pointsight.evaluation.fleet import run_bags

    version, failed = _fingerprint(settings, split, detections), []
    outcomes = run_bags(
        job, inputs, output, settings=version, workers=workers, ray=ray, overwrite=overwrite, cpus=settings.threads
    )
    with progress() as bar:
        for outcome in bar.track(outcomes, total=len(inputs), description="recordings"):
            if outcome.error:
                failed.append(str(outcome.source))
                errors.print(f"{outcome.source}: {outcome.error}", style="red")
                continue
            console.print(f"{outcome.source} -> {outcome.output}{' (already done)' if outcome.skipped else ''}")
            if not outcome.skipped:
                _show(outcome.value)
            name = outcome.output.name
            _illustrate(
                outcome.output, report and report / f"{name}.html", picture and picture / f"{name}.png", overwrite
            )
    if failed:
        raise PointsightError(f"{len(failed)} of {len(inputs)} recordings failed: {', '.join(failed)}")


def _run_one(replay: Callable[..., "Summary"]) -> "Summary":
    stopping = Event()

    def ask_to_stop(*_: object) -> None:
        """Between frames, where no message is half written; but at once in the warm-up, or if asked twice."""
        if stopping.is_set() or not bar.tasks[task].completed:
            raise KeyboardInterrupt
        stopping.set()

    def watch(summary: "Summary") -> None:
        bar.update(task, description=summary.topic, completed=summary.read, total=summary.expected)
        if stopping.is_set():
            errors.print(f"Stopped after {summary.frames} frames, which are in {summary.bag}")
            raise KeyboardInterrupt

    with progress() as bar, ExitStack() as restore:
        task = bar.add_task("warming up", total=None)
        for number in (signal.SIGINT, signal.SIGTERM):
            restore.callback(signal.signal, number, signal.signal(number, ask_to_stop))
        return replay(watch=watch)


def _show(summary: "Summary") -> None:
    import numpy as np

    median, slow = np.percentile(list(summary.latency_ms.elements()), [50, 95])
    failed = f", {summary.failed} failed" if summary.failed else ""
    skipped = f", {summary.skipped} skipped ({summary.why_skipped})" if summary.skipped else ""
    console.print(f"Frames:  {summary.frames} from {summary.topic} in {summary.seconds:.1f} s{failed}{skipped}")
    console.print(f"Latency: median {median:.0f} ms, 95th percentile {slow:.0f} ms, on {summary.device}")
    console.print(f"Boxes:   {', '.join(f'{count} {name}' for name, count in summary.boxes.most_common()) or 'none'}")
    if summary.grasps:
        console.print(f"Grasps:  {summary.grasps}")
    for problem in summary.problems:
        errors.print(f"warning: {problem}", style="yellow")


def _illustrate(results: Path, report: Path | None, picture: Path | None, overwrite: bool) -> None:
    def is_wanted(file: Path) -> bool:
        if file.exists() and not overwrite:
            errors.print(f"warning: {file} exists, and is kept; --overwrite replaces it", style="yellow")
            return False
        file.parent.mkdir(parents=True, exist_ok=True)
        return True

    if picture and is_wanted(picture):
        from pointsight.evaluation.picture import save_picture

        save_picture(results, picture)
        console.print(f"Picture: {picture}")
    if report and is_wanted(report):
        from pointsight.evaluation.report import write_report

        write_report(report, results)
        console.print(f"Report:  {report}")


def _fingerprint(settings: "Settings", split: str | None, detections: Path | None) -> str:
    """Text that changes whenever the answers would."""
    from pointsight.share import version

    weights = Path(settings.weights)
    trained = weights.stat().st_mtime_ns if weights.is_file() else None
    return json.dumps(
        [version(), settings.flat(), split, trained, *([detections.stat().st_mtime_ns] if detections else [])]
    )
