"""`pointsight eval`."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.table import Column, Table
from typer import Argument, Exit, Option

from pointsight.cli.console import console, errors, progress
from pointsight.errors import PointsightError

if TYPE_CHECKING:
    from pointsight.evaluation.compare import Change
    from pointsight.evaluation.evaluate import Evaluation, Options
    from pointsight.evaluation.many import Bag, Scored
    from pointsight.evaluation.view import View

GATE_FAILED = 3  # an error is 1, and wrong usage 2
VERDICT_STYLES = {"better": "green", "worse": "red"}


def evaluate(
    results: Annotated[list[Path], Argument(help="Bags, folders of bags, data sets, or folders of KITTI files.")],
    truth: Annotated[list[Path] | None, Option(help="The same kinds. Repeatable; paired by name.")] = None,
    json_file: Annotated[Path | None, Option("--json", help="Write every score to this file.")] = None,
    report: Annotated[Path | None, Option(help="Write an HTML report to this file.")] = None,
    baseline: Annotated[list[Path] | None, Option(help="Earlier results to compare with. Repeatable.")] = None,
    gate: Annotated[list[str] | None, Option(help="Exit with 3 unless it holds: 'iou/mean>=45'. Repeatable.")] = None,
    split: Annotated[str | None, Option(help="Part of the truth, such as val or 0003.")] = None,
    names: Annotated[list[str] | None, Option("--map", metavar="FROM=TO", help="Rename a class. Repeatable.")] = None,
    topic: Annotated[list[str] | None, Option(help="Choose among topics of one kind. Repeatable.")] = None,
    tolerance: Annotated[float, Option(min=0, max=10, help="Seconds between stamps of the same frame.")] = 0.01,
    truth_frame: Annotated[str | None, Option(help="What the results call the truth's sensor frame.")] = None,
    max_range: Annotated[float, Option(min=0, help="Ignore boxes beyond this many metres.")] = math.inf,
    min_points: Annotated[int, Option(min=0, help="Ignore true boxes that hold fewer points.")] = 0,
    workers: Annotated[int, Option(min=1, help="How many of several bags are scored at once.")] = 2,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Score the bags on this Ray cluster.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the JSON file and the report.")] = False,
) -> None:
    """Score results against the truth, compare them with a baseline, and write a report."""
    from pointsight.evaluation.compare import change_scores, compare
    from pointsight.evaluation.evaluate import Options
    from pointsight.evaluation.gates import Gate
    from pointsight.evaluation.many import members, merge, pair_up
    from pointsight.evaluation.report import Report
    from pointsight.evaluation.rules import Rules, parse_names
    from pointsight.evaluation.scorer import all_scores
    from pointsight.evaluation.tally import Sample
    from pointsight.evaluation.view import View

    gates = [Gate.parse(text) for text in gate or ()]
    rules = Rules(parse_names(names or ()), max_range, min_points)
    options, view = Options(rules, split, tuple(topic or ()), tolerance, truth_frame), View(rules)
    if baseline and not truth:
        raise PointsightError("comparing with --baseline needs --truth, which picks the frames")
    _check_outputs([file for file in (json_file, report) if file], overwrite)
    bags = pair_up([members(run) for run in (results, baseline) if run], members(truth or ()))

    scored: list[Scored] = []
    if len(bags) == 1 and ray is None:
        evaluation = _score_one(bags[0], options, view if report else None)
    else:
        scored = _score_many(bags, options, workers, ray)
        evaluation = merge(scored)
    failed = [part.bag.name for part in scored if part.error]
    if not evaluation.tallies:
        raise PointsightError(f"none of the {len(bags)} recordings could be scored")
    scores = all_scores(Sample(evaluation.tallies[0]))
    changes = compare(*evaluation.tallies) if baseline else {}
    _show(scores, changes, evaluation.notes)
    scores |= change_scores(changes)
    if scored:
        scores |= {"bags/scored": len(scored) - len(failed), "bags/failed": len(failed)}
    if json_file:
        json_file.write_text(json.dumps(scores, indent=1) + "\n")

    checks = [(check, check.passes(scores)) for check in gates]
    outcomes = [(f"{check} (it is {scores[check.key]:.6g})", passed) for check, passed in checks]
    for text, passed in outcomes:
        console.print(f"{'passed' if passed else 'FAILED'}: {text}", style="green" if passed else "red")
    if report:
        subtitle = f"against {_named(truth)}" if truth else "no truth was given"
        subtitle += f", compared with {_named(baseline)}" if baseline else ""
        each = [(part.bag.name, part.error or part.scores()) for part in scored]
        if scored:
            shown = min((part for part in scored if not part.error), key=lambda part: part.rank()).bag
            subtitle += f"; the view shows {shown.name}"
            _score_one(shown, options, view)
        Report(_named(results), subtitle, evaluation, view, changes, outcomes, each).save(report)
        console.print(f"Report: {report}")
    if failed:
        raise PointsightError(f"{len(failed)} of {len(bags)} recordings are not in the scores: {', '.join(failed)}")
    if not all(passed for _, passed in outcomes):
        raise Exit(GATE_FAILED)


def _check_outputs(files: Sequence[Path], overwrite: bool) -> None:
    if len({file.resolve() for file in files}) < len(files):
        raise PointsightError("--json and --report name the same file")
    for file in files:
        if file.is_dir():
            raise PointsightError(f"{file} is a folder: name a file")
        if file.is_file() and file.stat().st_size and not overwrite:
            raise PointsightError(f"{file} exists: choose another name, or pass --overwrite")
        file.parent.mkdir(parents=True, exist_ok=True)


def _score_one(bag: "Bag", options: "Options", view: "View | None") -> "Evaluation":
    from pointsight.evaluation.evaluate import evaluate

    with progress() as bar:
        task = bar.add_task("frames", total=None)

        def watch(*frame: Any) -> None:
            bar.update(task, advance=1, total=frame[-1])
            if view:
                view.add(*frame)

        return evaluate([run for run in bag.runs if run], bag.truth, options, watch)


def _score_many(bags: "list[Bag]", options: "Options", workers: int, ray: str | None) -> "list[Scored]":
    from pointsight.evaluation.many import score_bags

    scored = []
    with progress() as bar:
        for part in bar.track(score_bags(bags, options, workers, ray), total=len(bags), description="recordings"):
            scored.append(part)
            if part.error:
                errors.print(f"{part.bag.name}: {part.error}", style="red")
    if skipped := sum(part.skipped for part in scored):
        console.print(f"{skipped} of {len(bags)} recordings were already scored")
    return sorted(scored, key=lambda part: part.bag.name)


def _show(scores: Mapping[str, float], changes: "Mapping[str, Change]", notes: Sequence[str]) -> None:
    from pointsight.evaluation.summary import figure, headlines

    table = Table(Column("Score", overflow="fold"), box=None, pad_edge=False)
    for heading in ("Value", *(("Baseline", "Change", "95% interval", "") if changes else ())):
        table.add_column(heading, justify="right", no_wrap=True)
    for key, *_, unit in headlines(dict(scores)):
        cells, change = [key, f"{figure(scores[key])} {unit:2}"], changes.get(key)
        if change:
            interval = " to ".join(map(figure, change.interval)) if change.interval else "too few frames"
            cells += [figure(change.baseline), figure(change.change), interval, change.verdict]
        table.add_row(*cells, style=VERDICT_STYLES.get(change.verdict) if change else None)
    console.print(table)
    for note in notes:
        errors.print(f"note: {note}", style="yellow")


def _named(paths: Sequence[Path]) -> str:
    return paths[0].resolve().name if len(paths) == 1 else f"{len(paths)} recordings"
