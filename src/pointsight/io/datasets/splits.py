"""Splits that are text files of frame names."""

from collections.abc import Collection
from pathlib import Path

from pointsight.errors import PointsightError
from pointsight.io.datasets.dataset import choose
from pointsight.io.text import list_files, read_lines


def listed(files: list[Path], lists: Path, split: str | None) -> list[Path]:
    """The files that `lists/<split>.txt` names; without a split, all."""
    if split is None:
        return files
    chosen = choose({path.stem: path for path in list_files(lists, ".txt")}, split, lists)
    names = {name for path in chosen for name in read_lines(path)}
    check_split(split, names - {path.stem for path in files}, files[0].parent)
    return [path for path in files if path.stem in names]


def check_split(split: str, missing: Collection[str] | Collection[int], where: Path | str) -> None:
    """Refuses a split that names frames which are `missing`."""
    if missing:
        example = str(min(missing))[:40]
        raise PointsightError(f"{len(missing)} frames of the split {split!r} are not in {where}, such as {example!r}")
