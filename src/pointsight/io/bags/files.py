"""Which files make up a bag. They describe themselves, so metadata.yaml only tells whether one is missing."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
import zstandard

from pointsight.errors import PointsightError
from pointsight.io.bags.mcap_file import McapFile
from pointsight.io.bags.ros1_file import Ros1File
from pointsight.io.bags.sqlite_file import SqliteFile
from pointsight.io.stream import Source
from pointsight.io.text import list_files, reading

METADATA = "metadata.yaml"
READERS: dict[str, Callable[[Path], Source]] = {
    ".mcap": McapFile,
    ".db3": SqliteFile,
    ".bag": Ros1File,
    ".active": Ros1File,
}


def bag_files(path: Path) -> list[Path]:
    """In order; none if `path` is not a bag."""
    folder = path.parent if path.name == METADATA else path
    files = _stored_files(folder)
    if _are_several(files) and not (folder / METADATA).exists():
        raise PointsightError(f"{path} holds several bags, such as {files[0].name} and {files[-1].name}; name one")
    return files


def bags_in(folder: Path) -> list[Path]:
    """The folders and loose bags in a folder of bags; none if it is one bag, or holds none."""
    if not folder.is_dir() or (folder / METADATA).exists():
        return []
    finished = (child for child in folder.iterdir() if not re.search(r"^\.|\.partial\d*$", child.name))
    folders, files = sorted(filter(Path.is_dir, finished)), list(filter(Path.is_file, _stored_files(folder)))
    return folders + files if _are_several(files) or any(map(_stored_files, folders)) else []


def open_file(path: Path, cleanup: ExitStack) -> Source:
    if (plain := _unpacked(path)) != path:
        plain = Path(cleanup.enter_context(TemporaryDirectory(prefix="pointsight-"))) / plain.name
        with reading(path), path.open("rb") as packed, plain.open("wb") as unpacked:
            zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
    return READERS[plain.suffix.lower()](plain)


def missing_files(path: Path) -> list[str]:
    """What metadata.yaml lists and the folder lacks."""
    metadata = path if path.name == METADATA else path / METADATA
    if not metadata.is_file():
        return []
    with reading(metadata):
        listed = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]["relative_file_paths"]
        return [Path(name).name for name in listed if not metadata.with_name(Path(name).name).exists()]


def _stored_files(path: Path) -> list[Path]:
    files = [path] if path.is_file() else list_files(path, *READERS, ".zstd")
    files = [file for file in files if _unpacked(file).suffix.lower() in READERS]
    # A recorder that was stopped while compressing leaves a file beside its unfinished copy.
    return [file for file in files if file == _unpacked(file) or _unpacked(file) not in files]


def _are_several(files: list[Path]) -> bool:
    """The parts of one recording differ only in their date and number."""
    return len({re.sub(r"(_[\d-]{19})?_\d+\.[a-z3.]+$", "", file.name) for file in files}) > 1


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix == ".zstd" else path
