"""A room's level frame, for a depth camera that may see little or nothing of the floor."""

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.depth import BODY_FROM_OPTICAL
from pointsight.geometry.pose import Pose, make_pose, yaw_rotation
from pointsight.ops.plane import even_places
from pointsight.perception.gravity import TOLERANCES, Facets, find_up, fit_up
from pointsight.perception.level import steadied as steadied

SAMPLES = 12_000
CONE = 2.2  # the tangent of half of the widest field of view
LEAN = np.cos(np.radians(15))  # a facet whose normal is nearer to up is level
BAND = 0.06  # m either side of the floor, or more far away
HELD = 1.3  # m: how high a camera is taken to be, until it has seen the floor
STEP = 0.25  # m: the floor does not rise by more from one frame to the next
TABLE = 2.0  # m²: more than shows of a table without an edge showing

_PLACES = np.sort(even_places(SAMPLES))


class RoomLeveller:
    """Gives each frame of one camera its level frame: z up, x where it looks, and the origin on the floor below it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.floor_seen = False  # in the last frame; if not, its height is remembered or guessed
        self.floor_known = False  # in any frame since the last reset
        self._axes: Floats | None = None
        self._plane: Floats | None = None  # (4,) in the sensor's frame: up, and the origin's height

    def __call__(self, xyz: Floats, up: Floats | None = None) -> Pose:
        """`level_from_sensor`, for finite points (N, 3) and, if it is known, roughly which way is up."""
        xyz = xyz.take((_PLACES * len(xyz)).astype(np.intp), 0) if len(xyz) > SAMPLES else xyz
        facets, last = Facets.of(xyz), self._plane
        axes = self._axes = _camera_axes(xyz) if self._axes is None else self._axes
        up = find_up(facets, axes, None if last is None else last[:3]) if up is None else _trimmed(facets, up)

        floor, area = _lowest_surface(facets, xyz, up)
        if floor is not None and last is not None and self.floor_known and floor[3] < last[3] - STEP and area < TABLE:
            floor = None
        self.floor_seen = floor is not None
        if floor is None:
            lowest = -float(np.percentile(xyz @ up, 0.5)) if len(xyz) else 0.0
            floor = np.append(up, max(last[3] if last is not None else HELD, lowest))
        self._plane, self.floor_known = (
            floor if last is None else steadied(last, floor),
            self.floor_known or self.floor_seen,
        )

        up = self._plane[:3]
        forward = np.cross(axes[1], up) if abs(axes[1] @ up) < 0.7 else axes[0] - (axes[0] @ up) * up
        forward /= np.linalg.norm(forward)
        return make_pose([forward, np.cross(up, forward), up], (0.0, 0.0, self._plane[3]))


def is_optical(xyz: Floats) -> bool:
    """Whether finite points (N, 3) lie in a cone round z, as a camera's do in its optical frame."""
    x, y, z = xyz.T
    return bool(np.count_nonzero(np.maximum(np.abs(x), np.abs(y)) < CONE * z) > 0.99 * len(xyz))


def _camera_axes(xyz: Floats) -> Floats:
    """Rows of forward, left and up. A frame that is not optical has z up, and looks along x or, as SUN RGB-D's, y."""
    if is_optical(xyz):
        return BODY_FROM_OPTICAL
    x, y, most = xyz[:, 0], xyz[:, 1], 0.99 * len(xyz)
    return (
        yaw_rotation(-np.pi / 2)
        if np.count_nonzero(np.abs(x) < CONE * y) >= most > np.count_nonzero(x > 0)
        else np.eye(3)
    )


def _trimmed(facets: Facets, up: Floats) -> Floats:
    """A mount is seldom as level as TF says, and one degree is 7 cm at 4 m."""
    ups = (up / np.linalg.norm(up))[None]
    hold = 0.02 * (np.eye(3) - ups.T @ ups)
    for tolerance in TOLERANCES[2:]:
        ups = fit_up(facets, ups, tolerance, hold)
    return ups[0]


def _lowest_surface(facets: Facets, xyz: Floats, up: Floats) -> tuple[Floats | None, float]:
    """The plane and area of the lowest level surface, unless things stand lower still, as they do round a table."""
    level = (np.abs(facets.normal @ up) > LEAN) & (facets.centre @ up < BAND)
    centre, area = facets.centre[level], facets.area[level]
    height, band = centre @ up, BAND + 0.015 * np.linalg.norm(centre, axis=1)
    together = np.abs(height[:, None] - height) < band
    support = together @ area
    large = (support > np.minimum(0.1, 0.3 * area.sum())) & (support > 0.04 * area.sum()) & (together.sum(1) >= 3)
    if not large.any():
        return None, 0.0
    on = together[np.argmax(support * (height < height[large].min() + 2 * BAND))]
    plane = np.append(up, 0.0)
    for _ in range(3):  # its own extent tells its tilt better than facets' normals do
        weight = area * on / band**2
        middle = weight @ centre / weight.sum()
        flat = (centre - middle) @ (np.eye(3) - np.outer(up, up))
        slope = np.linalg.solve(flat.T * weight @ flat + 15 * np.eye(3), flat.T * weight @ (height - middle @ up))
        plane[:3] = (up - slope) / np.linalg.norm(up - slope)
        plane[3] = -middle @ plane[:3]
        off = np.abs(centre @ plane[:3] + plane[3])
        on = (off < 0.7 * band) | (off == off.min())
    reach = np.sqrt(np.einsum("ij,ij->i", xyz, xyz))
    under = np.mean(xyz @ plane[:3] + plane[3] < -1.5 * BAND - 0.03 * reach)
    # A shiny floor mirrors things, which then seem to lie under it.
    mirrored = 0.1 if plane[3] > 1.1 and area @ on > 0.5 else 0.004 + 0.005 * (area @ on)
    return (plane if under < mirrored else None), float(area @ on)
