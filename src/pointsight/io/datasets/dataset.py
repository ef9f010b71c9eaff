"""What every layout gives: scans that are read when asked for."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, overload

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Ints
from pointsight.geometry.labels import Labels
from pointsight.geometry.scan import Scan
from pointsight.io.kitti_labels import KittiObjects
from pointsight.io.text import list_files

SECOND = 10**9
SWEEP_PERIOD = SECOND // 10
LONGEST_STEP = SECOND // 2  # sweeps farther apart are not consecutive
# Made-up stamps depend on a frame's number and never on the split, so that results and truth always match.
EPOCH = 1_000_000_000 * SECOND
FRAME_GAP = 10 * SECOND
DRIVE_GAP = 10_000 * SECOND
NUMBERED = r"(.*?)(\d+)(\.\d+)?\D*"  # a prefix, then the name's last number and its decimals


@dataclass(frozen=True)
class DatasetScan(Scan):
    frame_id: str = ""
    image: Path | None = None  # what `camera` saw
    kitti: KittiObjects | None = None  # the rows behind `boxes` and `unlabelled_regions`
    depth: Ints | None = None  # (height, width) millimetres: what a depth camera's `cloud` was made from
    fine_labels: Labels | None = None  # the data set's own classes, where `labels` merges them


class Entry(NamedTuple):
    name: str
    stamp: int  # nanoseconds
    read: Callable[[str, int], DatasetScan]  # takes the two above
    image: Path | None = None


@dataclass(frozen=True)
class Dataset(Sequence[DatasetScan]):
    layout: str
    path: Path
    entries: list[Entry]
    label_names: tuple[str, ...] = ()
    frame_id: str = "lidar"

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, index: int) -> DatasetScan: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "DatasetScan | Dataset":
        if isinstance(index, slice):
            return replace(self, entries=self.entries[index])
        name, stamp, read, image = self.entries[index]
        return replace(read(name, stamp), frame_id=self.frame_id, image=image)

    def __iter__(self) -> Iterator[DatasetScan]:  # Sequence's own would take any IndexError for the end
        return (self[index] for index in range(len(self)))

    @property
    def drives(self) -> list[range]:
        """Runs of consecutive sweeps. An unrelated frame is a run of one."""
        steps = (after.stamp - before.stamp for before, after in pairwise(self.entries))
        starts = [index for index, step in enumerate(steps, 1) if not 0 < step <= LONGEST_STEP]
        return [range(*ends) for ends in pairwise([0, *starts, len(self)])]


def frame_stamp(number: int) -> int:
    """The stamp of a numbered frame that is unrelated to its neighbours."""
    return EPOCH + number * FRAME_GAP


def file_stamps(files: list[Path], period: int) -> dict[Path, int]:
    """In order, from the files' names: times, or frame numbers `period` apart. Other names are unrelated frames."""
    times = [re.fullmatch(NUMBERED, re.sub(r"(\d{10})_(\d{9})", r"\1.\2", path.stem)) for path in files]
    parts = [match.groups("") for match in times if match]
    if len(parts) == len(files) and len({prefix for prefix, _, _ in parts}) == 1:
        if all(len(whole.lstrip("0")) >= 9 for _, whole, _ in parts):
            unit = 1000 ** max((20 - len(parts[0][1].lstrip("0"))) // 3, 0)  # s, ms, µs or ns, by the digits
            stamps = [int(Decimal(whole + decimals) * unit) for _, whole, decimals in parts]
        elif any(decimals for _, _, decimals in parts):
            stamps = [EPOCH + int(Decimal(whole + decimals) * SECOND) for _, whole, decimals in parts]
        else:
            stamps = [EPOCH + int(whole) * period for _, whole, _ in parts]
        if len(set(stamps)) == len(files) and max(stamps) < 2**31 * SECOND:
            return {path: stamp for stamp, path in sorted(zip(stamps, files, strict=True))}
    return {path: EPOCH + index * FRAME_GAP for index, path in enumerate(files)}


def number_of(path: Path) -> int:
    if not path.stem.isdecimal():
        raise PointsightError(f"{path}: this layout's files are named by number; move this one away")
    return int(path.stem)


def images_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in list_files(folder, ".png", ".jpg", ".jpeg")}


def folders_in(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in list_files(folder, "") if path.is_dir()}


def choose(choices: Mapping[str, Path], split: str | None, where: Path) -> list[Path]:
    """The sequences that a split such as "0,3" names, in the data set's order; without a split, all."""
    if split is None:
        return list(choices.values())
    by_number = {name.lstrip("0"): path for name, path in choices.items()}
    wanted = {name: by_number.get(name.strip().lstrip("0")) if name else None for name in split.split(",")}
    for name, path in wanted.items():
        if path is None:
            raise PointsightError(f"{where} has no split {name!r}; it has {', '.join(choices) or 'none'}")
    return [path for path in choices.values() if path in wanted.values()]


def refuse_split(split: str | None, where: Path) -> None:
    if split is not None:
        raise PointsightError(f"{where} has no splits, so leave out the split {split!r}")
