"""A parallel gripper against a cloud. In a grasp's frame +z is the approach and y the closing axis.

Clouds are (C, 3, CHUNK): runs of points that lie close together, each inside a sphere, so most are passed over unread.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, prange

from pointsight.geometry.arrays import Floats, Ints

CHUNK = 16
BIN = 0.001  # m along y
FINGER_GAP, PALM_GAP, TABLE_GAP = 0.003, 0.006, 0.003  # m, the least clearances
SLACK = 0.02  # m, the most that a finger opens past the object
LEAST_BITE = 0.003  # m that the fingertips must pass the surface
DEPTHS = 2  # grasps for each frame, at most


class Chunks(NamedTuple):
    xyz: Floats  # (C, 3, CHUNK) float32; the last is padded with NaN
    spheres: Floats  # (C, 4) float32 centre and radius


def chunked(xyz: Floats) -> Chunks:
    """From points (N, 3) in an order that keeps neighbours together."""
    padded = np.concatenate([xyz, np.full((-len(xyz) % CHUNK, 3), np.nan)], dtype=np.float32)
    runs = np.ascontiguousarray(padded.reshape(-1, CHUNK, 3).transpose(0, 2, 1))
    low, high = np.fmin.reduce(runs, 2), np.fmax.reduce(runs, 2)
    return Chunks(runs, np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2]))


@njit(cache=True, nogil=True, fastmath={"contract"})
def within(cloud: Chunks, pose: Floats, x: float, y: float, back: float, front: float) -> tuple[Ints, Floats]:
    """Rows, and places (M, 3) in the pose's frame, of the points within ±x, ±y, and from `back` to `front` along z."""
    xyz, spheres, count = cloud.xyz, cloud.spheres, np.uint32(0)
    rows, places = np.empty(len(xyz) * CHUNK + 1, np.uint32), np.empty((len(xyz) * CHUNK + 1, 3), np.float32)
    across, along, ahead = _axis(pose, 0), _axis(pose, 1), _axis(pose, 2)
    half_x, half_y, low, high = np.float32(x), np.float32(y), np.float32(back), np.float32(front)
    for chunk in range(len(xyz)):
        a, b, c = spheres[chunk, 0], spheres[chunk, 1], spheres[chunk, 2]
        u, v, w = _dot(across, a, b, c), _dot(along, a, b, c), _dot(ahead, a, b, c)
        if max(abs(u) - half_x, abs(v) - half_y, low - w, w - high) > spheres[chunk, 3]:
            continue
        for i in range(CHUNK):  # every point is written, and kept by moving on: a branch would be mispredicted
            a, b, c = xyz[chunk, 0, i], xyz[chunk, 1, i], xyz[chunk, 2, i]
            u, v, w = _dot(across, a, b, c), _dot(along, a, b, c), _dot(ahead, a, b, c)
            rows[count], places[count, 0], places[count, 1], places[count, 2] = chunk * CHUNK + i, u, v, w
            count = np.uint32(count + ((abs(u) < half_x) & (abs(v) < half_y) & (w > low) & (w < high)))
    return rows[:count], places[:count]


@njit(cache=True, nogil=True)
def _axis(pose: Floats, column: int) -> tuple[float, ...]:
    """A row of the pose's inverse."""
    x, y, z = pose[0, column], pose[1, column], pose[2, column]
    return x, y, z, -(x * pose[0, 3] + y * pose[1, 3] + z * pose[2, 3])


@njit(cache=True, nogil=True, fastmath={"contract"})
def _dot(axis: tuple[float, ...], x: float, y: float, z: float) -> float:
    return axis[3] + axis[0] * x + axis[1] * y + axis[2] * z


@njit(cache=True, nogil=True, parallel=True)
def fit_hands(cloud: Chunks, frames: Floats, hand: tuple[float, ...], fits: Floats) -> None:
    """For frames (F, 4, 4) on a surface, fills `fits` (F, DEPTHS, 3) with the hand's y, its tips' z and its opening.

    No point is in the way of such a hand, from however far it comes, and it clears the plane z = 0. Fits that do not
    exist are left as they are. `hand` is the opening, the finger's length, width and thickness, and the palm's x and y.
    """
    for f in prange(len(frames)):
        _fit_hand(cloud, frames[f], hand, fits[f])


@njit(cache=True, nogil=True, error_model="numpy")
def _fit_hand(cloud: Chunks, frame: Floats, hand: tuple[float, ...], fits: Floats) -> None:
    widest, length, width, thickness, palm_width, palm_span = hand
    middle = int((widest + max(palm_span / 2, thickness + 2 * SLACK) + PALM_GAP) / BIN) + 4
    # For each y, the z at which a finger, or the palm, would first meet something.
    finger, palm = np.full(2 * middle + 1, np.float32(1)), np.full(2 * middle + 1, np.float32(1))
    places = within(cloud, frame, max(palm_width, width) / 2 + PALM_GAP, middle * BIN, -1.0, length + PALM_GAP)[1]
    for i in range(len(places)):
        at = np.uint32(places[i, 1] * (1 / BIN) + middle)
        palm[at] = min(palm[at], places[i, 2])
        finger[at] = min(finger[at], places[i, 2] + np.float32(abs(places[i, 0]) > width / 2 + FINGER_GAP))
    surface = _least(finger, middle - 4, middle + 4)
    tips, found = min(surface, 0.0) + length - PALM_GAP - 1e-5, 0
    for _ in range(8):
        if found == DEPTHS or tips < surface + LEAST_BITE:
            break
        left, left_slack = _finger_room(finger, middle, -1, tips, widest, thickness)
        right, right_slack = _finger_room(finger, middle, 1, tips, widest, thickness)
        spare = widest - left - right
        if spare < 0:
            tips -= 0.01
            continue
        shrink = min(1.0, spare / (left_slack + right_slack))
        low, high = -left - left_slack * shrink, right + right_slack * shrink
        y, reach = (low + high) / 2, palm_span / 2 + PALM_GAP
        behind = _least(palm, int((y - reach) / BIN + middle), int((y + reach) / BIN + middle) + 1)
        deepest = min(
            behind + length - PALM_GAP,
            _above_table(frame, y, width / 2, (high - low) / 2 + thickness, TABLE_GAP),
            _above_table(frame, y, palm_width / 2, palm_span / 2, PALM_GAP) + length,
        )
        if tips <= deepest:
            fits[found, 0], fits[found, 1], fits[found, 2] = y, tips, high - low
            found += 1
        tips = tips - 0.016 if tips <= deepest else deepest - 2e-4


@njit(cache=True, nogil=True)
def _finger_room(
    first_hit: Floats, middle: int, side: int, tips: float, widest: float, thickness: float
) -> tuple[float, float]:
    """How far to one side the object ends, where a finger first has room, and how much further the finger may be."""
    edge, free = 0, 0
    for step in range(1, middle):
        if first_hit[middle + side * step] > tips + FINGER_GAP:
            free += 1
            if free * BIN >= thickness + 2 * SLACK:
                break
        elif free * BIN >= thickness + 2 * FINGER_GAP:
            break
        else:
            edge, free = step + (side > 0), 0
            if edge * BIN > widest:
                break
    return edge * BIN, (free * BIN - thickness) / 2


@njit(cache=True, nogil=True)
def _least(values: Floats, start: int, end: int) -> float:
    least = 1.0
    for i in range(start, end):
        least = min(least, values[i])
    return least


@njit(cache=True, nogil=True)
def _above_table(frame: Floats, y: float, half_x: float, half_y: float, gap: float) -> float:
    """The greatest z in the frame at which a rectangle about (0, y) is still `gap` above the table."""
    lowest = frame[2, 3] + y * frame[2, 1] - half_x * abs(frame[2, 0]) - half_y * abs(frame[2, 1])
    return (lowest - gap) / max(-frame[2, 2], 1e-6)
