"""One colour for each class, the same in RViz, pictures and reports."""

import colorsys
import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

UNLABELLED = (70, 70, 70)
COLOURS = {  # the ground and what stands still are muted, and what can move is bright
    "road": (96, 100, 124),
    "sidewalk": (176, 156, 184),
    "terrain": (152, 176, 104),
    "building": (208, 188, 148),
    "fence": (164, 116, 80),
    "vegetation": (56, 140, 76),
    "pole": (244, 236, 140),
    "car": (48, 156, 255),
    "truck": (160, 96, 255),
    "pedestrian": (255, 56, 72),
    "cyclist": (255, 152, 24),
    "other": (88, 204, 196),
    "obstacle": (255, 96, 216),
    "floor": (96, 100, 124),
    "wall": (208, 188, 148),
    "ceiling": (176, 156, 184),
    "window": (150, 220, 255),
    "picture": (255, 96, 216),
    "furniture": (164, 116, 80),
    "objects": (88, 204, 196),
    "books": (244, 236, 140),
    "tv": (160, 96, 255),
    "bed": (48, 156, 255),
    "chair": (255, 56, 72),
    "sofa": (72, 200, 88),
    "table": (255, 152, 24),
    "desk": (255, 204, 48),
    "dresser": (232, 160, 112),
    "night_stand": (255, 128, 176),
    "bookshelf": (200, 224, 72),
    "toilet": (240, 240, 240),
    "bathtub": (112, 128, 255),
    "support": (96, 100, 124),
    "object": (255, 152, 24),
    "background": (208, 188, 148),
}


def palette(names: Iterable[str]) -> NDArray[np.uint8]:
    """(N, 3) red, green and blue. A user's own class gets a hue from its name."""
    return np.array([COLOURS.get(name) or _own_colour(name) for name in names], np.uint8).reshape(-1, 3)


def _own_colour(name: str) -> tuple[int, ...]:
    hue = zlib.crc32(name.encode()) / 2**32
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.7, 0.95))
