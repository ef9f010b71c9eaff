"""2D detections in a text file, in the form that Frustum PointNets' were published in."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath

import numpy as np

from pointsight.geometry.sightings import Found
from pointsight.io.text import read_words, to_numbers

NUMBERED = {"1": "pedestrian", "2": "car", "3": "cyclist"}
NOTHING: Found = np.empty((0, 4)), np.empty(0, np.str_), np.empty(0)


def read_sightings(path: Path) -> dict[str, Found]:
    """By scan: the stem of each image's name, and also FOLDER/STEM, which is how a sequence's scans are named."""
    rows = read_words(path, [7], "an image, a class, a score, and a box's left, top, right and bottom")
    table, frames = to_numbers([row[2:] for row in rows], 5, path), defaultdict(list)
    names = np.array([NUMBERED.get(row[1], row[1]) for row in rows], np.str_)
    for number, row in enumerate(rows):
        image = PureWindowsPath(row[0])  # which takes either slash
        for scan in {image.stem, *(f"{folder}/{image.stem}" for folder in image.parts[:-1])}:
            frames[scan].append(number)
    return {scan: (table[lines, 1:], names[lines], table[lines, 0]) for scan, lines in frames.items()}
