"""Labelled lidar scans of random streets, yards, campuses and halls. The same seed gives the same scans."""

from collections.abc import Iterator
from dataclasses import replace
from math import cos, pi, sin
from random import Random

from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.geometry.pose import make_pose
from pointsight.geometry.scan import Scan
from pointsight.simulation.lidars import LIDARS, PERIOD, Lidar, Window
from pointsight.simulation.places.indoors import indoors
from pointsight.simulation.places.outdoors import ROADS, outdoors
from pointsight.simulation.plan import Plan, Wish
from pointsight.simulation.sweep import SMALL_OBJECT, World

__all__ = ["MAX_FRAMES", "PLACES", "SMALL_OBJECT", "street_drive", "street_scan"]

PLACES = {"urban": 27, "residential": 36, "country": 11, "highway": 4, "yard": 7, "campus": 8, "indoor": 7}  # percent
MAX_FRAMES = 1000  # the whole road is laid out at the start
HEIGHTS = (0.1, 2.6)  # metres: under the lowest ceiling
START = 1_700_000_000 * 10**9  # the first stamp


def street_scan(
    seed: int,
    sensor: Lidar | str | None = None,
    *,
    height: float | None = None,
    tilt: float | None = None,
    window: Window | None = None,
    place: str | None = None,
    small_objects: int = 0,
) -> Scan:
    """One sweep of a new place. Whatever is not given is drawn from the seed.

    `tilt` is the largest roll and pitch, in radians. Only rays within `window` are cast. Up to `small_objects` things
    of 15 cm lie within 5 m; their points have instance ids from SMALL_OBJECT up, and no box.
    """
    world = _world(seed, 0.0, sensor, height, tilt, place, small_objects)
    return world.sweep(f"{seed:06d}", START, 0.0, window, skew=False)


def street_drive(
    seed: int,
    frames: int,
    sensor: Lidar | str | None = None,
    *,
    height: float | None = None,
    tilt: float | None = None,
    window: Window | None = None,
    place: str | None = None,
    skew: bool = False,
) -> Iterator[Scan]:
    """Sweeps at 10 Hz along one road. With `skew`, each point is measured at its own time, and boxes at the stamp."""
    if not 1 <= frames <= MAX_FRAMES:
        raise PointsightError(f"A drive has 1 to {MAX_FRAMES} frames, not {frames}; for more, use several seeds")
    world = _world(seed, frames * PERIOD, sensor, height, tilt, place, 0)
    step = round(PERIOD * 1e9)
    return (world.sweep(f"{seed:06d}_{k:04d}", START + k * step, k * PERIOD, window, skew) for k in range(frames))


def _world(
    seed: int,
    duration: float,
    sensor: Lidar | str | None,
    height: float | None,
    tilt: float | None,
    place: str | None,
    small_objects: int,
) -> World:
    if seed < 0:
        raise PointsightError(f"The seed must be 0 or more, not {seed}")
    if isinstance(sensor, str) and sensor not in LIDARS:
        raise PointsightError(f"Unknown sensor {sensor!r}; choose from {', '.join(LIDARS)}")
    if place is not None and place not in PLACES:
        raise PointsightError(f"Unknown place {place!r}; choose from {', '.join(PLACES)}")
    if height is not None and not HEIGHTS[0] <= height <= HEIGHTS[1]:
        raise PointsightError(f"The sensor's height must be {HEIGHTS[0]} to {HEIGHTS[1]} m, not {height}")
    rng = Random(seed)
    place = place or rng.choices(list(PLACES), list(PLACES.values()))[0]
    sensor = sensor or rng.choice(list(LIDARS))
    lidar = LIDARS[sensor] if isinstance(sensor, str) else sensor
    kitti = sensor == "hdl64"
    if height is None:
        on_car = rng.gauss(1.73, 0.02) if kitti else rng.uniform(1.5, 2.5)
        height = rng.uniform(0.3, 1.5) if place == "indoor" or rng.random() < (0.05 if kitti else 0.4) else on_car
    wish = Wish(duration, low=height < 1.3, large_cars=0.05 if kitti else rng.choice([0.2, 0.9]))
    plan = indoors(rng, wish) if place == "indoor" else outdoors(rng, wish, ROADS[place])
    _strew(plan, small_objects)
    tilt = (0.012 if kitti else 0.04) if tilt is None else tilt
    lean = Rotation.from_euler("xy", [rng.uniform(-tilt, tilt), rng.uniform(-tilt, tilt)]).as_matrix()
    worn = replace(lidar, reach=lidar.reach * rng.uniform(0.8, 1.25), noise=lidar.noise * rng.uniform(0.7, 1.4))
    return World(plan, worn, make_pose(lean, (0, 0, height)), seed)


def _strew(plan: Plan, count: int) -> None:
    for _ in range(count):
        for _attempt in range(20):
            distance, angle = plan.rng.uniform(1, 4.5), plan.rng.uniform(-pi, pi)
            if plan.put("small_object", distance * cos(angle), plan.lane + distance * sin(angle)):
                break
