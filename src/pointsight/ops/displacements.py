"""A vote over displacements in the ground plane, which finds a match that is too far away for registration."""

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints

STEP = 0.2  # metres between the displacements that are tried
SIDE = 1024  # cells of that size
LAYER = 0.4  # metres of height for each of a cell's eight bits


def vote(
    target: Floats, points: Floats, offsets: Ints, reach: float, peaks: int, taken: Floats
) -> tuple[Floats, Floats]:
    """The shifts (G, peaks, 2) within `reach` that lay most of each group on the target, and the share that they lay.

    Rows are x, y and height above the ground. Group g is `points[offsets[g]:offsets[g + 1]]`. The
    target draws no votes where there are `taken` points.
    """
    target, points, taken = (np.ascontiguousarray(array, np.float32) for array in (target, points, taken))
    occupied = np.zeros((SIDE, SIDE), np.uint8)
    _mark(occupied, target, True)
    _mark(occupied, taken, False)
    return _vote(occupied, points, offsets, min(int(reach / STEP) + 2, SIDE // 8), peaks)


@njit(cache=True, nogil=True)
def _layer(height: float) -> int:
    return 1 << int(min(max(height / LAYER, 0.0), 7.0))


@njit(cache=True, nogil=True)
def _mark(occupied: Ints, points: Floats, present: bool) -> None:
    for i in range(len(points)):  # each marks its four nearest cells, so that a point between two still finds it
        column, row = int(points[i, 0] / STEP + SIDE / 2 - 0.5), int(points[i, 1] / STEP + SIDE / 2 - 0.5)
        if 0 <= column < SIDE - 1 and 0 <= row < SIDE - 1:
            for corner in range(4):
                cell = row + corner // 2, column + corner % 2
                occupied[cell] = occupied[cell] | _layer(points[i, 2]) if present else 0


@njit(cache=True, nogil=True)
def _vote(occupied: Ints, points: Floats, offsets: Ints, reach: int, peaks: int) -> tuple[Floats, Floats]:
    width = 2 * reach + 1
    votes = np.empty((width, width), np.int16)
    shifts, shares = np.zeros((len(offsets) - 1, peaks, 2)), np.zeros((len(offsets) - 1, peaks))
    for g in range(len(offsets) - 1):
        votes.fill(0)
        for i in range(offsets[g], offsets[g + 1]):
            left, top = int(points[i, 0] / STEP + SIDE / 2) - reach, int(points[i, 1] / STEP + SIDE / 2) - reach
            if 0 <= left <= SIDE - width and 0 <= top <= SIDE - width:
                layers = np.uint8(_layer(points[i, 2] - LAYER / 2) | _layer(points[i, 2] + LAYER / 2))
                for row in range(width):
                    cells = occupied[top + row, left : left + width]
                    for column in range(width):
                        votes[row, column] += (cells[column] & layers) != 0
        votes[0], votes[-1], votes[:, 0], votes[:, -1] = 0, 0, 0, 0
        for peak in range(peaks):
            most, best, best_row, best_column = votes.max(), 0, reach, reach
            for row in range(1, width - 1):
                for column in range(1, width - 1):
                    if votes[row, column] == most > 0:  # of equals, the middle of a plateau wins
                        around = votes[row - 1, column] + votes[row + 1, column]
                        around += votes[row, column - 1] + votes[row, column + 1] + most
                        if around > best:
                            best, best_row, best_column = around, row, column
            shifts[g, peak, 0], shifts[g, peak, 1] = (best_column - reach) * STEP, (best_row - reach) * STEP
            shares[g, peak] = most / max(offsets[g + 1] - offsets[g], 1)
            for row in range(max(best_row - 2, 0), min(best_row + 3, width)):
                for column in range(max(best_column - 2, 0), min(best_column + 3, width)):
                    votes[row, column] = 0
    return shifts, shares
