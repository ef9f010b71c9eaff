"""Convex parts that follow a surface to a millimetre or two, since MuJoCo collides nothing else.

Parts are hulls of points on the surface itself. A voxel method swells a can by more than the hand's clearance.
"""

from functools import cache

import numpy as np
from scipy.spatial import ConvexHull

from pointsight.geometry.arrays import Floats

MOST_PARTS = 16
TOLERANCE = 0.0015  # m, the root mean square gap between the surface and its parts' hulls
SKIN = 0.001  # m that a part reaches under its surface, so that none is flat
OVERLAP = 0.0015  # m that a part reaches past a cut
PROBES, QUICK_PROBES = 2000, 250  # points on which a part, and a possible cut, is judged


def convex_parts(points: Floats, normals: Floats) -> list[Floats]:
    """The corners of each part, from points that cover the surface in random order, and their outward normals."""
    pieces = [np.hstack([points, normals])]
    gaps = [_gap(pieces[0], PROBES)]
    while len(pieces) < MOST_PARTS and sum(gaps) > TOLERANCE**2 * len(points):
        worst = int(np.argmax(gaps))
        halves = min(_cuts(pieces[worst]), key=lambda pair: sum(_gap(half, QUICK_PROBES) for half in pair))
        pieces[worst : worst + 1], gaps[worst : worst + 1] = halves, [_gap(half, PROBES) for half in halves]
    return [_corners(_thick(piece), max(48, 160 // len(pieces))) for piece in pieces]


def _cuts(piece: Floats) -> list[tuple[Floats, Floats]]:
    """Pairs of halves, cut across each principal axis at three places."""
    along = piece[:, :3] @ np.linalg.eigh(np.cov(piece[:, :3].T))[1]
    places = [(side, at) for side in along.T for at in np.quantile(side, (0.25, 0.5, 0.75))]
    return [(piece[side < at + OVERLAP], piece[side > at - OVERLAP]) for side, at in places]


def _gap(piece: Floats, count: int) -> float:
    """The sum, over the points, of the squared distance along the normal to the piece's hull."""
    probes = piece[:count]
    planes = ConvexHull(_thick(probes), qhull_options="QJ").equations
    depth, rate = -(probes[:, :3] @ planes[:, :3].T + planes[:, 3]), probes[:, 3:] @ planes[:, :3].T
    gaps = np.where(rate > 0.3, depth / np.maximum(rate, 0.3), 1.0).min(1).clip(0, 0.02)
    return float(np.square(gaps).mean() * len(piece))


def _thick(piece: Floats) -> Floats:
    return np.concatenate([piece[:, :3], piece[::8, :3] - SKIN * piece[::8, 3:]])


def _corners(points: Floats, count: int) -> Floats:
    """The outermost points in `count` directions, which are spread evenly once the part is stretched to be round."""
    spread, axes = np.linalg.eigh(np.cov(points.T))
    rounded = points @ axes / np.sqrt(spread + SKIN**2)
    return points[np.unique((rounded @ sphere(count).T).argmax(0))]


@cache
def sphere(count: int) -> Floats:
    """(count, 3) directions on Fibonacci's spiral."""
    z, angle = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z])
