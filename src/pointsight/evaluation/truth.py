"""The frames that results are scored on."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pointsight.evaluation.bag_results import BagResults
from pointsight.evaluation.label_folder import LabelFolder
from pointsight.io.datasets import DatasetScan, open_dataset
from pointsight.io.datasets.dataset import choose, refuse_split
from pointsight.io.datasets.splits import check_split
from pointsight.io.recording import Recording
from pointsight.io.text import list_files, read_lines
from pointsight.io.topics import TRUTH
from pointsight.io.truth import read_scans


@dataclass(frozen=True)
class Truth:
    scans: Iterable[DatasetScan]
    count: int
    part: str = ""  # the split or sequences, if not all of it is scored


def truth_of(source: LabelFolder | Recording, split: str | None, answered: Collection[int]) -> Truth:
    """Without a `split`, a data set is scored on its smallest part that holds all the `answered` stamps."""
    if isinstance(source, LabelFolder):
        part, stamps = _part(source.names, _lists(source.folder), split, answered)
        return Truth(map(source.truth, stamps), len(stamps), part)
    if (dataset := source.dataset) is None:
        refuse_split(split, source.path)
        return _from_bag(source)
    if split is not None:
        dataset, part = open_dataset(source.path, split), split
    else:
        part, stamps = _part(
            {entry.stamp: entry.name for entry in dataset.entries}, _lists(dataset.path), None, answered
        )
        kept = set(stamps)
        dataset = replace(dataset, entries=[entry for entry in dataset.entries if entry.stamp in kept])
    return Truth(dataset, len(dataset), part)


def _from_bag(recording: Recording) -> Truth:
    """Its /truth topics. Without those, it is another run, whose outputs are taken as the truth."""
    if counts := [topic.count or 0 for name, topic in recording.topics.items() if name.startswith(TRUTH)]:
        return Truth(read_scans(recording), max(counts))
    run = BagResults(recording, (), 0)
    scans = (
        replace(scan, boxes=answer.boxes, labels=answer.labels, flow=answer.flow, world_from_sensor=answer.pose)
        for scan, answer in run.scans()
    )
    return Truth(scans, len(run.stamps))


def _lists(folder: Path) -> dict[str, Path]:
    """Splits by name, from the nearest ImageSets folder or else from beside the data."""
    places = [folder, *folder.absolute().parents][:3]
    found = next((files for place in places if (files := list_files(place / "ImageSets", ".txt"))), [])
    beside = (folder / f"{name}.txt" for name in ("train", "val", "test"))
    return {file.stem: file for file in found or filter(Path.exists, beside)}


def _part(
    names: Mapping[int, str], lists: dict[str, Path], split: str | None, answered: Collection[int]
) -> tuple[str, list[int]]:
    if split is not None:
        files = [Path(split)] if Path(split).is_file() else choose(lists, split, Path("the truth"))
        listed = {name for file in files for name in read_lines(file)}
        check_split(split, listed - set(names.values()), "the truth")
        return split, [stamp for stamp, name in names.items() if name in listed]
    seen = {names[stamp] for stamp in answered if stamp in names}
    sequences = sorted({name.rpartition("/")[0] for name in seen})
    parts = {"": set(names.values())} | {name: set(read_lines(file)) for name, file in lists.items()}
    if any(sequences):
        parts[",".join(sequences)] = {name for name in names.values() if name.rpartition("/")[0] in sequences}
    fitting = {part: listed & parts[""] for part, listed in parts.items() if seen and seen <= listed} or {"": parts[""]}
    part = min(fitting, key=lambda part: len(fitting[part]))
    return part, [stamp for stamp, name in names.items() if name in fitting[part]]
