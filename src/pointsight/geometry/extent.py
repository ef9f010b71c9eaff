"""Whether a cloud is in metres around its sensor."""

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats

FARTHEST_MEDIAN = 250.0  # metres; no lidar has half its returns beyond this
SAMPLE = 500  # points


def check_extent(xyz: Floats) -> None:
    """Refuses a cloud in map coordinates or in millimetres, and says which the extent suggests."""
    points = xyz[:: len(xyz) // SAMPLE | 1].astype(np.float64)
    points = points[np.isfinite(points).all(1) & points.any(1)]
    if not len(points) or (distance := np.median(np.linalg.norm(points, axis=1))) <= FARTHEST_MEDIAN:
        return
    spread = np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1))
    if spread > distance / 5:
        advice = "millimetres or centimetres: scale it to metres"
    else:
        advice = "UTM or a map's coordinates: give it in the sensor's frame, or subtract the sensor's position"
    raise PointsightError(
        f"the cloud's points lie about {distance:,.7g} from its origin and {spread:,.4g} from their middle, "
        f"which suggests {advice}"
    )
