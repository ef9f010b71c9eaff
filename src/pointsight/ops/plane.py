"""The ground's plane in a raw sweep: RANSAC, then reweighted least squares.

A plane is four numbers: its unit normal, which points up, and the height of the origin above it. Samples are drawn by
index and not by position, so a tilted copy of a sweep gives the same samples.
"""

import math

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints, Mask

SAMPLES = 3072
GUESSES = 256
REFITS = 32
RANGE = 25.0  # m: farther ground says little about where the robot stands
BAND = 0.08  # m either side of the plane
DIP = 0.03  # how far the ground may fall below its plane, for each metre of range
COLUMN, TILE = 0.2, 1.0  # m wide
NEAR = 8.0  # m: ground at this range counts for half
FREE_TILT = np.radians(20)  # planes that lean more are at a disadvantage
LOYALTY = 1.15  # how much better than the last sweep's plane another must score
MIN_POINTS = 20
MIN_SPREAD = 0.15  # m: the standard deviation of the ground's points across their narrower direction


def even_places(count: int) -> Floats:
    """From 0 to 1. Multiples of the golden ratio cover a cloud evenly, and never fall in step with its rows."""
    return (np.arange(count) * (np.sqrt(5) - 1) / 2) % 1


_PLACES = even_places(SAMPLES)
_DRAWS = np.random.default_rng(0).random((8 * GUESSES, 3, 4), np.float32)


def find_ground(xyz: Floats, up: Floats, max_angle: float, last: Floats | None = None) -> Floats | None:
    """The ground's plane, with its normal within `max_angle` of `up`, or None if the points (N, 3) show none."""
    samples, ranges = _sample(np.ascontiguousarray(xyz, np.float32), _PLACES)
    if len(ranges) < MIN_POINTS:
        return None

    # The first plane may be a slice through walls and furniture, but it is level enough to tell what is upright.
    up, min_cos = up.astype(np.float64), np.cos(max_angle)
    rough = _best_plane(samples, up, min_cos, last)
    if rough is None:
        return None
    _weigh_by_area(samples, ranges, axes_about(rough[:3]).astype(np.float32) @ samples[:3])
    plane = _best_plane(samples, up, min_cos, last)
    return plane if plane is not None and _is_ground(samples, plane) else None


def _is_ground(samples: Floats, plane: Floats) -> bool:
    """Whether enough of the sweep lies flat on the plane. A doubtful one needs much on it, or little under it."""
    height = plane[:3] @ samples[:3] + plane[3]
    on, under = np.array([samples[4] @ (np.abs(height) < BAND / 2), samples[3] @ (height < -BAND)]) / samples[3].sum()
    doubtful = abs(plane[3]) < 0.25  # beams crowd at the sensor's own level, whatever they hit
    return bool(on > max(0.035, min(0.25, 3 * under) if doubtful else 0))


def _best_plane(samples: Floats, up: Floats, min_cos: float, last: Floats | None) -> Floats | None:
    possible = _possible(samples)
    if possible.shape[1] < MIN_POINTS:
        return None
    guesses = _guess(possible, _DRAWS, up, min_cos)
    if last is not None:
        guesses = np.vstack([last, guesses])
    if not len(guesses):
        return None
    scores = _score(samples, guesses.astype(np.float32))
    scores *= np.minimum(guesses[:, :3] @ up, np.cos(FREE_TILT)) ** 2  # of a road and its bank, take the more level
    if last is not None:
        scores[0] *= LOYALTY
    plane = guesses[scores.argmax()].copy()
    count, spread = _refine(possible, plane)
    return plane if count >= MIN_POINTS and spread >= MIN_SPREAD and plane[:3] @ up >= min_cos else None


def axes_about(up: Floats) -> Floats:
    """Rows of forward, left and up. Forward is x laid flat or, where x is vertical, z."""
    x, y, z = up.tolist()  # numpy's cross product alone takes ten times as long as all this
    forward = (1 - x * x, -x * y, -x * z) if abs(x) < 0.99 else (-z * x, -z * y, 1 - z * z)
    a, b, c = (part / math.hypot(*forward) for part in forward)
    return np.array([(a, b, c), (y * c - z * b, z * a - x * c, x * b - y * a), (x, y, z)])


@njit(cache=True, nogil=True, error_model="numpy")
def _sample(xyz: Floats, places: Floats) -> tuple[Floats, Floats]:
    """Rows of x, y, z, weight, weight as possible ground, and dip; and the samples' ranges."""
    picked, count = np.empty((min(len(xyz), SAMPLES), 4), np.float32), 0
    for n in range(len(picked)):
        i = int(places[n] * len(xyz)) if len(xyz) > SAMPLES else n
        picked[n, 0], picked[n, 1], picked[n, 2] = xyz[i, 0], xyz[i, 1], xyz[i, 2]
    for n in range(len(picked)):
        x, y, z = picked[n, 0], picked[n, 1], picked[n, 2]
        distance = np.sqrt(x * x + y * y + z * z)
        picked[count, 0], picked[count, 1], picked[count, 2], picked[count, 3] = x, y, z, distance
        count += distance < RANGE
    samples, ranges = np.empty((6, count), np.float32), np.empty(count, np.float32)
    for n in range(count):
        ranges[n] = distance = picked[n, 3]
        # Returns crowd around the sensor, so weight grows with range at first; it then fades, to keep the plane local.
        rising = max(0.01 + 0.02 * distance, 0.03 + 0.194 * (distance - 1))
        samples[0, n], samples[1, n], samples[2, n] = picked[n, 0], picked[n, 1], picked[n, 2]
        samples[3, n] = samples[4, n] = min(rising, 1.0, (RANGE - distance) / (RANGE - 12))
        samples[5, n] = BAND + DIP * distance
    return samples, ranges


@njit(cache=True, nogil=True, error_model="numpy")
def _weigh_by_area(samples: Floats, ranges: Floats, level: Floats) -> None:
    """Beams may crowd onto a bank, so the ground counts by its area, and the more the nearer it is to the robot."""
    (column, columns), (tile, tiles) = _columns(level, COLUMN), _columns(level, TILE)
    stacked, crowd = _stacked(column, level[2], columns), np.zeros(tiles)
    for n in range(len(tile)):
        crowd[tile[n]] += 1
    for n in range(len(tile)):
        root = np.sqrt(crowd[tile[n]])
        samples[3, n] = 1 / (root * np.sqrt(root) * (1 + (ranges[n] / NEAR) ** 2))
        samples[4, n] = 0 if stacked[n] else samples[3, n]


@njit(cache=True, nogil=True, error_model="numpy")
def _columns(level: Floats, size: float) -> tuple[Ints, int]:
    """Each sample's column, and how many there are."""
    column, side = np.empty(level.shape[1], np.int64), round(2 * RANGE / size + 1)
    reach, width = np.float32(RANGE), np.float32(size)
    for n in range(len(column)):
        column[n] = int((level[0, n] + reach) / width) * side + int((level[1, n] + reach) / width)
    return column, side * side


@njit(cache=True, nogil=True)
def _possible(samples: Floats) -> Floats:
    """The first four rows of the samples that may be ground."""
    which, count = np.empty(samples.shape[1], np.uint32), 0
    for n in range(len(which)):
        which[count] = n
        count += samples[4, n] > 0
    kept = np.empty((4, count), np.float32)
    for row in range(4):
        for n in range(count):
            kept[row, n] = samples[row, which[n]]
    return kept


@njit(cache=True, nogil=True)
def _stacked(column: Ints, z: Floats, columns: int) -> Mask:
    """Which samples have another straight above or below them."""
    latest, earlier = np.full(columns, -1, np.int16), np.empty(len(z), np.int16)  # a linked list for each column
    stacked = np.zeros(len(z), np.bool_)
    for i in range(len(z)):
        earlier[i], latest[column[i]] = latest[column[i]], i
    for i in range(len(z)):
        j = latest[column[i]]
        while j >= 0 and not stacked[i]:
            stacked[i] = BAND < abs(z[i] - z[j]) < 0.6
            j = earlier[j]
    return stacked


@njit(cache=True, nogil=True)
def _guess(samples: Floats, draws: Floats, up: Floats, min_cos: float) -> Floats:
    """Planes through three samples. Two are drawn near the first, so that a floor is hit however little of it shows."""
    x, y, z = samples[0], samples[1], samples[2]
    planes, count = np.empty((GUESSES, 4)), 0
    for draw in draws:
        a = int(draw[0, 0] * (len(x) - 1))
        b, c = _nearest_drawn(samples, a, draw[1]), _nearest_drawn(samples, a, draw[2])
        ux, uy, uz = x[b] - x[a], y[b] - y[a], z[b] - z[a]
        vx, vy, vz = x[c] - x[a], y[c] - y[a], z[c] - z[a]
        nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        length, lean = np.sqrt(nx * nx + ny * ny + nz * nz), nx * up[0] + ny * up[1] + nz * up[2]
        if length < 0.01 or abs(lean) < min_cos * length:
            continue
        scale = np.sign(lean) / length
        planes[count, 0], planes[count, 1], planes[count, 2] = nx * scale, ny * scale, nz * scale
        planes[count, 3] = -(nx * x[a] + ny * y[a] + nz * z[a]) * scale
        count += 1
        if count == GUESSES:
            break
    return planes[:count]


@njit(cache=True, nogil=True)
def _nearest_drawn(samples: Floats, a: int, draw: Floats) -> int:
    best, least = a, np.inf
    for place in draw:
        b = int(place * (samples.shape[1] - 1))
        distance = abs(samples[0, b] - samples[0, a]) + abs(samples[1, b] - samples[1, a])
        distance += abs(samples[2, b] - samples[2, a])
        if distance < least:
            best, least = b, distance
    return best


@njit(cache=True, nogil=True, fastmath=True)
def _score(samples: Floats, planes: Floats) -> Floats:
    """Ground has many points on it and, unlike a table or a ceiling, few below it."""
    x, y, z, weight, possible, dip = samples[0], samples[1], samples[2], samples[3], samples[4], samples[5]
    scores = np.empty(len(planes))
    for p in range(len(planes)):
        nx, ny, nz, origin = planes[p, 0], planes[p, 1], planes[p, 2], planes[p, 3]
        on = below = zero = np.float32(0)
        for i in range(len(x)):
            height = nx * x[i] + ny * y[i] + nz * z[i] + origin
            on += possible[i] * max(zero, np.float32(1) - height * height * np.float32(BAND**-2))
            below += weight[i] * np.float32(height < -dip[i])
        overhead = origin < -0.5  # a ceiling, unless next to nothing is under it
        scores[p] = on - (4.0 if overhead else 0.4) * below
    return scores


@njit(cache=True, nogil=True, fastmath=True)
def _refine(samples: Floats, plane: Floats) -> tuple[int, float]:
    """Fits `plane` in place, with Tukey's weights in a narrowing band. Returns its points' count and spread."""
    x, y, z, weight = samples[0], samples[1], samples[2], samples[3]
    count, spread = 0, 0.0
    for step in range(REFITS):
        band = max(3.0 - 0.1 * step, 1.5)
        nx, ny, nz, origin, scale = plane[0], plane[1], plane[2], plane[3], (band * BAND) ** -2
        total = mx = my = mz = xx = xy = xz = yy = yz = zz = 0.0
        count = 0
        for i in range(len(x)):
            height = nx * x[i] + ny * y[i] + nz * z[i] + origin
            w = weight[i] * max(0.0, 1 - height * height * scale) ** 2
            wx, wy, wz = w * x[i], w * y[i], w * z[i]
            count += w > 0
            total, mx, my, mz = total + w, mx + wx, my + wy, mz + wz
            xx, xy, xz = xx + wx * x[i], xy + wx * y[i], xz + wx * z[i]
            yy, yz, zz = yy + wy * y[i], yz + wy * z[i], zz + wz * z[i]
        if count < 3:
            return count, 0.0
        mx, my, mz = mx / total, my / total, mz / total
        xx, xy, xz = xx / total - mx * mx, xy / total - mx * my, xz / total - mx * mz
        yy, yz, zz = yy / total - my * my, yz / total - my * mz, zz / total - mz * mz
        # The covariance's adjugate takes the old normal to the new: one step of inverse iteration.
        cxx, cxy, cxz = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
        cyy, cyz, czz = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
        nx, ny, nz = cxx * nx + cxy * ny + cxz * nz, cxy * nx + cyy * ny + cyz * nz, cxz * nx + cyz * ny + czz * nz
        length = np.sqrt(nx * nx + ny * ny + nz * nz)  # the product of the two variances within the plane
        if length < 1e-9:
            return count, 0.0
        plane[0], plane[1], plane[2] = nx / length, ny / length, nz / length
        plane[3] = -(nx * mx + ny * my + nz * mz) / length
        spread = np.sqrt(length / (xx + yy + zz))
    return count, spread
