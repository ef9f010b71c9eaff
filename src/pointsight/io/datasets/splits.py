"""Splits that are text files of frame names."""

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
    if missing := sorted(names - {path.stem for path in files}):
        raise PointsightError(
            f"{len(missing)} frames of the split {split!r} are not in {files[0].parent}, such as {missing[0][:40]!r}"
        )
    return [path for path in files if path.stem in names]
