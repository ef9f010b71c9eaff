"""Text files and tables of numbers, with errors that name the file."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Names the file or message in any failure to read it. Parsers raise all kinds of error on corrupt bytes."""
    try:
        yield
    except PointsightError as error:
        if str(what) in str(error):
            raise
        raise PointsightError(f"cannot read {what}: {error}") from error
    except UnicodeDecodeError as error:
        raise PointsightError(f"cannot read {what}: its text is not UTF-8") from error
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error) or repr(error)
        raise PointsightError(f"cannot read {what}: {cause}") from error


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_text("utf-8-sig")


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank, stripped."""
    return list(filter(None, map(str.strip, read_text(path).splitlines())))


def read_words(path: Path, counts: Sequence[int], meaning: str) -> list[list[str]]:
    """The words of each line, of which there must be one of `counts`."""
    rows = [line.split() for line in read_lines(path)]
    for row in rows:
        if len(row) not in counts:
            raise PointsightError(f"{path}: {' '.join(row)[:80]!r} has {len(row)} columns, but a line is {meaning}")
    return rows


def to_numbers(rows: Sequence[Sequence[str | float]], columns: int, path: Path) -> Floats:
    with reading(path):
        table = np.array(rows, np.float64).reshape(-1, columns)
    if not np.isfinite(table).all():
        raise PointsightError(f"{path} holds NaN or infinity where a number belongs")
    return table


def read_numbers(path: Path, columns: int) -> Floats:
    return to_numbers(read_words(path, [columns], f"{columns} numbers"), columns, path)


def absolute(path: Path | str) -> Path:
    """Without `..`, but with links left as they are: their own names and places tell a bag's name or a layout."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", path.name))]


def list_files(folder: Path, *suffixes: str) -> list[Path]:
    """In natural order, without hidden files such as macOS's `._*`. None if there is no such folder."""
    with reading(folder):
        paths = list(folder.iterdir()) if folder.is_dir() else []
    return sorted((p for p in paths if p.suffix.lower() in suffixes and p.name[0] != "."), key=natural_order)
