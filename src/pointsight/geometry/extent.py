"""The limits on a cloud and an image, and whether a cloud is in metres around its sensor."""

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.cloud import Cloud, is_return

MAX_POINTS = 10_000_000
MAX_PIXELS = 50_000_000  # of a colour image; a depth image's are points
FARTHEST_MEDIAN = 250.0  # metres; no lidar has half its returns beyond this
SAMPLE = 500  # points


def check_count(points: int) -> None:
    if not 0 <= points <= MAX_POINTS:
        raise PointsightError(f"a cloud of {points:,} points is past the limit of {MAX_POINTS:,}; crop or thin it")


def check_pixels(width: int, height: int, most: int = MAX_PIXELS) -> None:
    if min(width, height) <= 0:
        raise PointsightError(f"the image is empty: {width} × {height}")
    if width * height > most:
        raise PointsightError(f"an image of {width:,} × {height:,} is past the limit of {most:,} pixels")


def check_shapes(cloud: Cloud) -> None:
    """Kernels check no bounds, so arrays must fit each other."""
    shape = cloud.xyz.shape
    if shape[1:] != (3,) or any(v is not None and v.shape != shape[:1] for v in (cloud.intensity, cloud.time)):
        raise PointsightError(f"a cloud needs xyz of shape (N, 3), not {shape}, and N intensities and times")
    check_count(len(cloud))


def check_extent(xyz: Floats) -> None:
    """Refuses a cloud in map coordinates or in millimetres, and says which the extent suggests."""
    points = xyz[:: len(xyz) // SAMPLE | 1].astype(np.float64)
    points = points[is_return(points)]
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
