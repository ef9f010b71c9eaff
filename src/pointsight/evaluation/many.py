"""Scores many recordings, and merges their statistics."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from pointsight.errors import PointsightError
from pointsight.evaluation.evaluate import Evaluation, Options, evaluate
from pointsight.evaluation.fleet import bag_names, fingerprint
from pointsight.evaluation.scorer import all_scores
from pointsight.evaluation.tally import Sample, Scores, Table, Tally
from pointsight.evaluation.workers import run_jobs
from pointsight.io.bags.files import bags_in
from pointsight.io.text import absolute
from pointsight.share import version

KEPT_FORMAT = 1


@dataclass(frozen=True)
class Bag:
    name: str
    runs: list[Path | None]  # the results, then the baseline's; None where one is absent
    truth: Path | None


@dataclass(frozen=True)
class Scored:
    bag: Bag
    evaluation: Evaluation | None
    error: str | None = None
    skipped: bool = False

    def scores(self) -> Scores:
        return all_scores(Sample(self.evaluation.tallies[0])) if self.evaluation else {}

    def rank(self) -> float:
        """Lowest for the recording that is most worth a look."""
        scores = self.scores()
        return scores.get("ap/mean/bev/all", scores.get("iou/mean", -scores.get("latency/p99", 0)))


def members(paths: Sequence[Path]) -> list[Path]:
    """The recordings meant: a folder of bags, such as `pointsight run` makes of several, stands for all of them."""
    return [member for path in paths for member in bags_in(absolute(path)) or [absolute(path)]]


def pair_up(runs: Sequence[Sequence[Path]], truths: Sequence[Path]) -> list[Bag]:
    """By name, or in order if no name is shared. A single truth serves all the results."""
    names = bag_names(truths if len(truths) > 1 else runs[0])
    sides = []
    for paths in runs:
        named = dict(zip(bag_names(paths), paths, strict=True))
        if len(paths) == len(names) and not named.keys() & set(names):
            named = dict(zip(names, paths, strict=True))
        sides.append(named)
    truth = dict(zip(names, truths, strict=True)) if len(truths) > 1 else dict.fromkeys(names, next(iter(truths), None))
    if truths and (strays := [side[name] for side in sides for name in side if name not in truth]):
        raise PointsightError(f"{strays[0]} has no counterpart of its name; there are {', '.join(names[:12])}")
    return [Bag(name, [side.get(name) for side in sides], truth[name]) for name in names]


def score_bags(bags: Sequence[Bag], options: Options, workers: int, ray: str | None) -> Iterator[Scored]:
    """In order of finishing. Each bag's statistics are kept beside its results, and used until anything changes."""
    pending = []
    for bag in bags:
        runs = [run for run in bag.runs if run]
        if len(runs) < len(bag.runs):
            yield Scored(bag, None, "it has no results" if bag.runs[0] is None else "it has no baseline")
            continue
        split = Path(options.split) if options.split else None
        inputs = [fingerprint(path) for path in (*runs, bag.truth, split) if path]
        kept, key = runs[0].with_name(f".{runs[0].name}.scores"), repr((KEPT_FORMAT, version(), inputs, options))
        if evaluation := _load(kept, key):
            yield Scored(bag, evaluation, skipped=True)
        else:
            pending.append((bag, kept, key, partial(evaluate, runs, bag.truth, options)))
    for number, evaluation, error in run_jobs([job for *_, job in pending], workers, ray):
        bag, kept, key, _ = pending[number]
        if evaluation:
            _save(kept, key, evaluation)
        yield Scored(bag, evaluation, error)


def merge(scored: Sequence[Scored]) -> Evaluation:
    """In order of name, so that the order of finishing changes no digit."""
    parts = [part.evaluation for part in sorted(scored, key=lambda part: part.bag.name) if part.evaluation]
    tallies = [Tally.merged(run) for run in zip(*(part.tallies for part in parts), strict=True)]
    return Evaluation(tallies, list(dict.fromkeys(note for part in parts for note in part.notes)))


def _save(path: Path, key: str, evaluation: Evaluation) -> None:
    tables = [table for tally in evaluation.tallies for table in tally.tables.values()]
    layout = [(tally.periods, list(tally.tables)) for tally in evaluation.tallies]
    arrays = [np.asarray(column) for table in tables for column in (table.periods, table.values)]
    with suppress(OSError), path.open("wb") as file:  # results in a read-only place are scored afresh each time
        np.savez(file, *arrays, index=json.dumps([key, layout, evaluation.notes]))


def _load(path: Path, key: str) -> Evaluation | None:
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), path.open("rb") as file, np.load(file) as kept:
        made_for, layout, notes = json.loads(str(kept["index"]))
        if made_for != key:
            return None
        arrays, tallies = (kept[f"arr_{number}"] for number in range(len(kept) - 1)), []
        for periods, keys in layout:
            tallies.append(tally := Tally())
            tally.periods = periods
            for name in keys:
                tally.tables[tuple(name)] = table = Table()
                table.extend(next(arrays).tolist(), next(arrays))
        return Evaluation(tallies, notes)
    return None
