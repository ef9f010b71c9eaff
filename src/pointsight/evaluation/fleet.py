"""Many bags through one job, each to its own output, skipping those that are done."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pointsight.errors import PointsightError
from pointsight.evaluation.workers import run_jobs
from pointsight.io.text import absolute

BAG_SUFFIXES = (".bag", ".mcap", ".db3")
RECEIPT_FORMAT = 1


@dataclass(frozen=True)
class Outcome:
    source: Path
    output: Path
    value: Any = None  # what the job returned
    error: str | None = None
    skipped: bool = False


def run_bags(
    job: Callable[[Path, Path], Any],
    sources: Sequence[Path],
    folder: Path,
    *,
    settings: str,
    workers: int = 1,
    ray: str | None = None,
    overwrite: bool = False,
    cpus: int = 1,
) -> Iterator[Outcome]:
    """Calls `job(source, output)`, which makes `output` appear only when it is whole.

    `settings` is any text that changes when the answers would. A receipt beside each output says what it was made
    from, so one that is out of date is never taken for done, nor replaced unless `overwrite` is set.
    """
    folder, sources = absolute(folder), [absolute(source) for source in sources]  # a worker may start elsewhere
    folder.mkdir(parents=True, exist_ok=True)
    pending = []
    for source, name in zip(sources, bag_names(sources), strict=True):
        output = folder / name
        receipt = json.dumps({"format": RECEIPT_FORMAT, "input": fingerprint(source), "settings": settings})
        written = [path.resolve() for path in (output, _workplace(output), _receipt(output))]
        if any(other.resolve().is_relative_to(path) for other in sources for path in written):
            yield Outcome(source, output, error=f"its output {output} would replace an input; choose another folder")
        elif output.exists() and _read_receipt(output) == receipt:
            yield Outcome(source, output, skipped=True)
        elif output.exists() and not (overwrite and _read_receipt(output)):
            made = "from other input or settings; add --overwrite" if _read_receipt(output) else "otherwise; move it"
            yield Outcome(source, output, error=f"{output} exists and was made {made}, or choose another folder")
        else:
            pending.append((source, output, receipt))
    for number, value, error in run_jobs([partial(_make, job, *task) for task in pending], workers, ray, cpus):
        yield Outcome(*pending[number][:2], value, error)


def bag_names(paths: Sequence[Path]) -> list[str]:
    """A name for each: its own without the suffix, after as many of its folders as tell it from the others."""
    parts = [(*path.parent.parts[1:], path.stem if path.suffix in BAG_SUFFIXES else path.name) for path in paths]
    if twice := [path for path, part in zip(paths, parts, strict=True) if parts.count(part) > 1]:
        raise PointsightError(f"{twice[0]} and {twice[1]} have the same name; give each bag once")
    depths = [1] * len(paths)
    for _ in range(max(map(len, parts), default=0) + 1):
        names = ["-".join(part[-depth:]) for part, depth in zip(parts, depths, strict=True)]
        uses = Counter(names)
        if len(uses) == len(names):
            return names
        depths = [depth + (uses[name] > 1) for depth, name in zip(depths, names, strict=True)]
    return [] if not paths else [f"{number}-{part[-1]}" for number, part in enumerate(parts)]


def fingerprint(path: Path) -> str:
    """Changes when a file at or under `path` does, going by names, sizes and times."""
    files = _walk(path, set(path.resolve().parents))
    listing = [(str(file.relative_to(path)), (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    return hashlib.sha256(json.dumps([path.name, listing]).encode()).hexdigest()


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Files, also in linked folders, which data sets are often put together from. `seen` folders are left out."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in seen:
        seen.add(path.resolve())
        for child in sorted(path.glob("*")):
            yield from _walk(child, seen)


def _make(job: Callable[[Path, Path], Any], source: Path, output: Path, receipt: str) -> Any:
    """An output that is out of date stays until its replacement is whole."""
    fresh = _workplace(output) / output.name
    shutil.rmtree(fresh.parent, ignore_errors=True)
    fresh.parent.mkdir()
    try:
        value = job(source, fresh)
        if not fresh.exists():
            raise PointsightError("it was stopped before the end")
        _receipt(output).write_text("{}")  # ours, but current for no settings
        if output.exists():
            output.rename(fresh.with_name(f"{output.name}.old"))
        fresh.rename(output)
        _receipt(output).write_text(receipt)
    finally:
        shutil.rmtree(fresh.parent)
    return value


def _workplace(output: Path) -> Path:
    return output.with_name(f".{output.name}.unfinished")


def _receipt(output: Path) -> Path:
    return output.with_name(f"{output.name}.receipt")


def _read_receipt(output: Path) -> str:
    path = _receipt(output)
    return path.read_text() if path.is_file() else ""
