"""Scores one recording's results against its truth."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.evaluation.answer import Answer
from pointsight.evaluation.bag_results import BagResults
from pointsight.evaluation.label_folder import LabelFolder, find_label_folder
from pointsight.evaluation.latency import LATENCY
from pointsight.evaluation.rules import Rules
from pointsight.evaluation.scorer import Scorer, Verdict, all_scores
from pointsight.evaluation.tally import Sample, Tally
from pointsight.evaluation.truth import truth_of
from pointsight.geometry.scan import Scan
from pointsight.io.datasets.dataset import SECOND
from pointsight.io.recording import Recording, open_recording

Watch = Callable[[Scan, Answer, Verdict, int], None]  # told of each frame, and how many there are


@dataclass(frozen=True)
class Options:
    rules: Rules = field(default_factory=Rules)
    split: str | None = None
    topics: tuple[str, ...] = ()  # choose among several that hold results of one kind
    tolerance: float = 0.01  # seconds between stamps of the same frame
    truth_frame: str | None = None  # what the results call the frame of the truth's sensor


@dataclass(frozen=True)
class Evaluation:
    tallies: list[Tally]  # one for each run, over the same periods
    notes: list[str]


def evaluate(runs: Sequence[Path], truth: Path | None, options: Options, watch: Watch | None = None) -> Evaluation:
    """Each run is scored on the same frames, and the first is watched. With no truth, only timings are known."""
    with ExitStack() as opened:
        source = _open(truth, opened) if truth else None
        results = [_results(_open(run, opened), source, options) for run in runs]
        chosen = None
        frames, count = ([frame] for frame in results[0].scans()), len(results[0].stamps)
        if source:
            chosen = truth_of(source, options.split, {stamp for run in results for stamp in run.stamps.tolist()})
            renamed = (options.truth_frame or "").lstrip("/")
            scans = (replace(scan, frame_id=renamed) if renamed else scan for scan in chosen.scans)
            frames, count = ([run.answer(scan) for run in results] for scan in scans), chosen.count

        scorers, stamps = [Scorer(options.rules) for _ in runs], []
        for frame in frames:
            verdicts = [
                each.add(scan, answer.boxes, answer.labels, answer.flow, answer.pose, answer.kitti)
                for each, (scan, answer) in zip(scorers, frame, strict=True)
            ]
            scan, answer = frame[0]
            stamps.append(scan.stamp)
            if watch:
                watch(scan, answer, verdicts[0], count)

        tallies = [scorer.tally() for scorer in scorers]
        notes = [f"scored on the part {chosen.part} of the truth"] if chosen and chosen.part else []
        notes += source.losses if isinstance(source, Recording) else []
        for path, run, tally in zip(runs, results, tallies, strict=True):
            if chosen:
                notes += [f"{path.name}: {note}" for note in _check(path, run.stamps, stamps, tally, options.rules)]
            tally.spread(LATENCY, run.latency)
            notes += [f"{path.name}: {note}" for note in run.notes]
        return Evaluation(tallies, notes)


def _open(path: Path, opened: ExitStack) -> LabelFolder | Recording:
    return find_label_folder(path) or opened.enter_context(open_recording(path))


def _results(
    run: LabelFolder | Recording, truth: LabelFolder | Recording | None, options: Options
) -> LabelFolder | BagResults:
    if isinstance(run, LabelFolder):
        return run
    if isinstance(truth, LabelFolder):
        raise PointsightError(
            f"the labels in {truth.folder} are in the camera's frame, so scoring {run.path} needs their calibration: "
            "give --truth the data set that holds velodyne, calib and label_2"
        )
    return BagResults(run, options.topics, round(options.tolerance * SECOND), *([truth] if truth else []))


def _check(path: Path, given: np.ndarray, wanted: list[int], tally: Tally, rules: Rules) -> Iterator[str]:
    """Refuses results that cannot be scored at all, and notes what lowers a score for no fault of the detector's."""
    sample = Sample(Tally.merged([tally]))
    frames, missing = map(int, sample.total(("frames",), 2))
    if missing == frames:
        raise PointsightError(
            f"no frame of {path} matches the truth: its stamps span {_span(given)} and the truth's {_span(wanted)}. "
            "Is it the same recording? If the clocks differ slightly, raise --tolerance"
        )
    if all(key.startswith("frames/") for key in all_scores(sample)):
        kinds = ", ".join(kind for (kind,) in sample.under("given"))
        raise PointsightError(f"{path} holds {kinds}, and the truth has nothing to score those against")
    if missing:
        yield f"{missing} of {frames} frames have no result, and count against it (--split chooses the frames)"
    if (extra := len(given) - (frames - missing)) > 0:
        yield f"{extra} frames have no truth, and are not scored"
    for kind, true, claimed in (
        ("boxes", sample.under("objects"), sample.under("boxes")),
        ("labels", sample.under("confusion"), [cell[1:] for cell in sample.under("confusion")]),
    ):
        absent = sorted({key[0] for key in true} - {key[0] for key in claimed})
        if absent and ("given", kind) in sample:
            yield f"its {kind} never include {', '.join(absent[:12])}; if it has other names for them, use --map"


def _span(stamps: Sequence[int] | np.ndarray) -> str:
    return f"{min(stamps) / SECOND:.3f} to {max(stamps) / SECOND:.3f} s" if len(stamps) else "nothing"
