"""The report: one HTML file that needs no network."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from pointsight.evaluation.compare import Change
from pointsight.evaluation.detection import BANDS, precision_at
from pointsight.evaluation.evaluate import Evaluation, Options, evaluate
from pointsight.evaluation.latency import LATENCY
from pointsight.evaluation.scorer import all_scores
from pointsight.evaluation.segmentation import confusion
from pointsight.evaluation.summary import headlines
from pointsight.evaluation.tally import Sample, Scores, Tally
from pointsight.evaluation.view import NAME_LENGTH, View
from pointsight.io.palette import palette
from pointsight.share import version

SCRIPTS = ("dom.js", "charts.js", "viewer.js", "report.js")
# With the view's own limits, these keep the file under 30 MB.
MOST_ROWS, MOST_CLASSES, MOST_NOTES, TEXT_LENGTH, TIMELINE = 1500, 24, 50, 300, 600
RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    evaluation: Evaluation
    view: View
    changes: Mapping[str, Change] = field(default_factory=dict)
    gates: Sequence[tuple[str, bool]] = ()  # what was checked, and whether it passed
    bags: Sequence[tuple[str, Scores | str]] = ()  # each bag's scores, or why it has none

    def save(self, path: Path) -> None:
        page = files("pointsight.evaluation") / "page"
        before, after = (page / "report.html").read_text("utf-8").split("/*DATA*/")
        before = before.replace("/*STYLE*/", (page / "report.css").read_text("utf-8"))
        after = after.replace("/*SCRIPT*/", "\n".join((page / name).read_text("utf-8") for name in SCRIPTS))
        data = json.dumps(self._contents(), separators=(",", ":"), allow_nan=False)
        path.write_text(before + data.replace("<", "\\u003c") + after, "utf-8")  # so no name can end the script

    def _contents(self) -> dict[str, Any]:
        samples = [Sample(tally) for tally in self.evaluation.tallies]
        scores, view = all_scores(samples[0]), self.view.contents()
        keys = [key for key in scores if len(key) < 2 * NAME_LENGTH][:MOST_ROWS]
        top = headlines({key: scores[key] for key in keys})
        classes = [name for (name,) in samples[0].under("objects") if f"ap/{name}/bev/all" in keys][:MOST_CLASSES]
        matrix = _confusion(samples[0]) if "labels/accuracy" in scores else None
        names = sorted({*view["names"], *classes, *(matrix["names"] if matrix else ())})
        return {
            "title": self.title[:TEXT_LENGTH],
            "subtitle": self.subtitle[:TEXT_LENGTH],
            "version": version(),
            "notes": [note[:TEXT_LENGTH] for note in self.evaluation.notes[:MOST_NOTES]],
            "gates": self.gates,
            "scores": [(key, scores[key], asdict(self.changes[key]) if key in self.changes else None) for key in keys],
            "headlines": top,
            "colours": list(zip(names, palette(names).tolist(), strict=True)),
            "bands": BANDS,
            "curves": [
                (name, [precision_at(sample, name, RECALLS).round(3).tolist() for sample in samples])
                for name in classes
            ],
            "confusion": matrix,
            "latency": [_timeline(tally) for tally in self.evaluation.tallies],
            "bags": [
                (
                    name[:NAME_LENGTH],
                    own[: NAME_LENGTH * 2] if isinstance(own, str) else [_short(own.get(line.key)) for line in top],
                )
                for name, own in self.bags[: MOST_ROWS // 3]
            ],
            "view": view,
        }


def write_report(path: Path, results: Path) -> None:
    """For results with no truth: the view and the timings."""
    options = Options()
    view = View(options.rules)
    Report(results.name, "no truth was given", evaluate([results], None, options, view.add), view).save(path)


def _confusion(sample: Sample) -> dict[str, Any]:
    names, matrix = confusion(sample)
    kept = np.sort(np.argsort(-matrix.sum(0) - matrix.sum(1), kind="stable")[:MOST_CLASSES])
    shown = [names[at][:NAME_LENGTH] for at in kept]
    return {"names": shown, "points": matrix.sum(1)[kept].tolist(), "rows": matrix[np.ix_(kept, kept)].tolist()}


def _timeline(tally: Tally) -> list[tuple[int, float]]:
    """Frame numbers and milliseconds. In a long run, each entry is the slowest of its stretch."""
    latency = np.array(tally.tables[LATENCY].values if LATENCY in tally.tables else ())
    starts = np.arange(0, len(latency), -(-len(latency) // TIMELINE) or 1)
    return list(zip(starts.tolist(), np.maximum.reduceat(latency, starts).round(1).tolist(), strict=True))


def _short(value: float | None) -> float | None:
    return value and round(value, 3)
