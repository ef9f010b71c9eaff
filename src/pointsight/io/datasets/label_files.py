"""`.label` files: a uint32 for each point, with the class in its low half and the instance in its high half."""

from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Ints
from pointsight.geometry.labels import Labels
from pointsight.io.text import reading


def read_labels(path: Path, points: int, names: tuple[str, ...], label_of_id: Ints | None = None) -> Labels:
    with reading(path):
        if (size := path.stat().st_size) != 4 * points:
            raise PointsightError(f"{path} has {size} bytes, but its cloud's {points} points need 4 each")
        ids, instance = np.fromfile(path, "<u2").reshape(-1, 2).T
    label = ids.copy() if label_of_id is None else label_of_id[ids]
    return Labels(names, label, np.ones(points, np.float32), instance.astype(np.uint32))
