"""ShapeNetPart: SYNSET/ID.txt with the part last on each line, or SYNSET/points/ID.pts and points_label/ID.seg."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.shapes import Shape
from pointsight.io.point_sets.tables import read_table, z_up
from pointsight.io.text import read_words, reading


def read_shapenet_part(root: Path, split: str) -> Iterator[Shape]:
    """`split` is train, val or test, or several with commas between. Parts keep the numbers that the files give."""
    rows = read_words(root / "synsetoffset2category.txt", [2], "a category and its folder")
    categories = {folder: name.lower() for name, folder in rows}
    for name in split.split(","):
        with reading(path := root / "train_test_split" / f"shuffled_{name.strip()}_file_list.json"):
            entries = [entry.split("/")[-2:] for entry in json.loads(path.read_bytes())]
            shapes = [(categories[folder], root / folder, stem) for folder, stem in entries if folder in categories]
        yield from (_read(*shape) for shape in shapes)


def _read(category: str, folder: Path, stem: str) -> Shape:
    if (folder / "points").is_dir():
        table = read_table(folder / "points" / f"{stem}.pts", 3)
        parts = read_table(path := folder / "points_label" / f"{stem}.seg", 1)[:, 0]
    else:
        table = read_table(path := folder / f"{stem}.txt", 4)
        parts = table[:, -1]
    if len(parts) != len(table) or (parts != parts.round()).any():
        raise PointsightError(f"{path} should give a whole number for the part of each of the {len(table)} points")
    return Shape(category, z_up(table), parts.astype(np.int64))
