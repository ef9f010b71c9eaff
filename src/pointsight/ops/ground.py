"""Each point's height above the local ground.

The ground is a height map whose cells grow with range, as the gaps between returns do. Flat cells that adjoin form
patches. Starting under the robot, the ground takes in each patch that it could plausibly reach, and is interpolated
wherever it is hidden. A car's roof or a reflection under the road is a small patch, far from the ground's level.
"""

import numpy as np
from numba import njit

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints, Mask

# A point at range r lies SCALE × r / (r + KNEE) cells from the map's centre, so cells are 0.33 m wide at the robot,
# 0.6 × 1.1 m at 20 m and 1 × 3 m at 50 m. Points past EDGE share the outermost cells.
SIZE, SCALE, KNEE, EDGE = 128, 72.0, 24.0, 120.0

STEP = 0.12  # m: what the ground may rise at once. With SLOPE over a cell, this takes in a kerb
SLOPE = 0.35  # the steepest that is followed from cell to cell
MAX_STEP = 0.45  # m, however large the cells are
HIDDEN_RISE, HIDDEN_FALL = 0.12, 0.25  # slopes that are believed across a gap
MAX_GAP = 10.0  # m: a longer gap excuses no more
TRUST = 0.04  # m: how much further from the ground's level a patch may lie for each of its cells
SKIN = 0.06  # m: a cell's level is the mean of the points this near its lowest
BUMP = 2  # cells: ground that is raised over no more than 2 × BUMP of them is an object
SMOOTHING = 16  # rounds of averaging where the ground is hidden


def _cell_table() -> Floats:
    """Rows of x, y, the largest step within or out of the cell, and its headroom; NaN for cells off the map."""
    u, v = np.mgrid[:SIZE, :SIZE].reshape(2, -1) + 0.5 - SIZE / 2
    radius = np.hypot(u, v)
    stretch = KNEE / np.where(radius < SCALE * EDGE / (EDGE + KNEE) + 2, SCALE - radius, np.nan)
    step = np.minimum(STEP + SLOPE * stretch**2 * SCALE / KNEE, MAX_STEP)
    headroom = 1.0 + 0.05 * radius * stretch  # higher points, such as a ceiling's, leave a cell flat
    return np.column_stack([u * stretch, v * stretch, step, headroom]).astype(np.float32)


CELLS = _cell_table()


def heights(level_xyz: Floats) -> Floats:
    """Heights (N,) float32 of finite points (N, 3) in the level frame."""
    xyz = np.ascontiguousarray(level_xyz, np.float32)
    if not np.isfinite(xyz).all():
        raise PointsightError("heights need finite points; drop missing returns first")
    u, v, cell = _locate(xyz.reshape(-1))
    return _above(xyz, u, v, ground_map(_survey(xyz, cell, CELLS)))


def ground_map(survey: Floats) -> Floats:
    """The ground's level in each cell, from what `_survey` or its twin on the GPU found there."""
    level, cluttered = _flat_levels(survey, CELLS)
    ground, gap = _grow(level, *_patches(level, cluttered, CELLS), CELLS)
    return _smooth(_dilate(-_dilate(-ground)), gap)  # an opening takes off bumps, and leaves slopes and kerbs


@njit(cache=True, nogil=True, error_model="numpy")  # exact arithmetic, so that every CPU and GPU picks the same cell
def _locate(flat: Floats) -> tuple[Floats, Floats, Ints]:
    """Each point's place on the map, in cells, and its cell."""
    count = len(flat) // 3
    u, v, cell = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.uint16)
    far, middle = np.float32(1e6), np.float32(SIZE / 2)
    for i in range(count):
        x, y = min(max(flat[3 * i], -far), far), min(max(flat[3 * i + 1], -far), far)
        distance = np.sqrt(x * x + y * y)
        shrink = np.float32(SCALE) / max(distance + np.float32(KNEE), distance * np.float32(1 + KNEE / EDGE))
        u[i], v[i] = x * shrink + middle, y * shrink + middle
        cell[i] = np.int32(u[i]) * SIZE + np.int32(v[i])
    return u, v, cell


@njit(cache=True, nogil=True, error_model="numpy")
def _survey(xyz: Floats, cell: Ints, cells: Floats) -> Floats:
    """Rows of each cell's lowest z; the summed rise of the points near that, and their count; and 1 for clutter."""
    survey = np.zeros((4, len(cells)), np.float32)
    lowest, total, count, cluttered = survey[0], survey[1], survey[2], survey[3]
    lowest[:] = np.inf
    for i in range(len(xyz)):
        lowest[cell[i]] = min(lowest[cell[i]], xyz[i, 2])
    for i in range(len(xyz)):
        c = cell[i]
        rise = xyz[i, 2] - lowest[c]
        if rise < SKIN:
            total[c] += rise
            count[c] += 1
        elif cells[c, 2] < rise < cells[c, 3]:
            cluttered[c] = 1
    return survey


@njit(cache=True, nogil=True, error_model="numpy")
def _flat_levels(survey: Floats, cells: Floats) -> tuple[Floats, Mask]:
    """The level of each flat cell, or NaN; and the cells in which something stands."""
    levels, cluttered = np.empty(len(cells), np.float32), np.empty(len(cells), np.bool_)
    for c in range(len(cells)):
        level, cluttered[c] = survey[0, c] + survey[1, c] / survey[2, c], survey[3, c] > 0
        reachable = abs(level) < STEP + SLOPE * np.sqrt(cells[c, 0] ** 2 + cells[c, 1] ** 2)  # from under the robot
        levels[c] = level if reachable and not cluttered[c] else np.nan
    return levels, cluttered


@njit(cache=True, nogil=True)
def _patches(level: Floats, cluttered: Mask, cells: Floats) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    """Each cell's patch, or -1; and each patch's cells (`members[starts[p] : starts[p + 1]]`), trust and top.

    Cells beside clutter earn no trust, since they may hold the edge of the same object.
    """
    patch, members = np.full(len(level), -1, np.int32), np.empty(len(level), np.int32)
    starts = np.zeros(len(level) + 1, np.int32)
    trust, top = np.zeros(len(level), np.float32), np.full(len(level), -np.inf, np.float32)
    p = done = found = 0
    for seed in range(len(level)):
        if patch[seed] >= 0 or np.isnan(level[seed]):
            continue
        patch[seed], members[found] = p, seed
        found += 1
        while done < found:
            c, clear = members[done], True
            for n in (c - SIZE - 1, c - SIZE, c - SIZE + 1, c - 1, c + 1, c + SIZE - 1, c + SIZE, c + SIZE + 1):
                clear &= not cluttered[n]
                if patch[n] < 0 and abs(level[n] - level[c]) < cells[c, 2]:
                    patch[n], members[found] = p, n
                    found += 1
            trust[p], top[p] = trust[p] + TRUST * clear, max(top[p], level[c])
            done += 1
        p += 1
        starts[p] = found
    return patch, members, starts, trust, top


@njit(cache=True, nogil=True)
def _grow(
    level: Floats, patch: Ints, members: Ints, starts: Ints, trust: Floats, top: Floats, cells: Floats
) -> tuple[Floats, Floats]:
    """For each cell, the level of the nearest cell of ground, and the squared distance to it.

    A breadth-first wave spreads from the ground. Each patch that it reaches at a plausible level joins the ground,
    and starts a wave of its own.
    """
    ground, gap = np.zeros(len(level), np.float32), np.full(len(level), np.inf, np.float32)
    source = np.empty(len(level), np.int32)
    queue, waiting = np.empty(len(level), np.int32), np.zeros(len(level), np.bool_)  # a ring; no cell is in it twice
    head = tail = 0

    def reach(c: int, origin: int, z: float, distance: float, tail: int) -> int:
        source[c], ground[c], gap[c] = origin, z, distance
        if waiting[c]:
            return tail
        queue[tail % SIZE**2], waiting[c] = c, True
        return tail + 1

    def adopt(p: int, tail: int) -> int:
        for c in members[starts[p] : starts[p + 1]]:
            tail = reach(c, c, level[c], 0.0, tail)
        return tail

    centre = SIZE // 2 * (SIZE + 1)
    tail = reach(centre, centre, 0.0, 1e-3, tail)  # the robot stands at z = 0
    for c in range(len(level)):
        near = cells[c, 0] ** 2 + cells[c, 1] ** 2 < MAX_GAP**2
        if near and gap[c] > 0 and abs(level[c]) < SKIN and top[patch[c]] < STEP + trust[patch[c]]:
            tail = adopt(patch[c], tail)

    while head < tail:
        c = queue[head % SIZE**2]
        head, waiting[c], origin = head + 1, False, source[c]
        for n in (c - SIZE, c - 1, c + 1, c + SIZE):
            distance = (cells[n, 0] - cells[origin, 0]) ** 2 + (cells[n, 1] - cells[origin, 1]) ** 2
            if not distance < gap[n] * np.float32(0.8):  # a wave that is barely nearer is not worth spreading
                continue
            tail = reach(n, origin, ground[c], distance, tail)
            p = patch[n]
            if p >= 0 and top[p] - ground[c] < SKIN + trust[p]:  # not a slanting scan line that climbs a car
                rise = level[n] - ground[c]
                excuse = min(np.sqrt(distance), MAX_GAP) * (HIDDEN_RISE if rise > 0 else HIDDEN_FALL)
                if abs(rise) < STEP + min(excuse, trust[p]):
                    tail = adopt(p, tail)
    return ground, gap


@njit(cache=True, nogil=True, fastmath=True)
def _dilate(ground: Floats) -> Floats:
    """The highest value within BUMP cells."""
    for stride in (1, SIZE):
        for _ in range(BUMP):
            wider = ground.copy()
            before, after, middle = ground[: -2 * stride], ground[2 * stride :], wider[stride:-stride]
            for c in range(len(middle)):
                middle[c] = max(middle[c], before[c], after[c])
            ground = wider
    return ground


@njit(cache=True, nogil=True, fastmath=True)
def _smooth(ground: Floats, gap: Floats) -> Floats:
    """Turns the terraces between cells of ground into slopes."""
    other, hidden = ground.copy(), gap[SIZE:-SIZE]
    for _ in range(SMOOTHING):
        north, west, here, east, south = (
            ground,
            ground[SIZE - 1 :],
            ground[SIZE:],
            ground[SIZE + 1 :],
            ground[2 * SIZE :],
        )
        out = other[SIZE:-SIZE]
        for c in range(len(out)):
            mean = (north[c] + west[c] + east[c] + south[c]) * np.float32(0.25)
            out[c] = mean if hidden[c] > 0 else here[c]
        ground, other = other, ground
    return ground


@njit(cache=True, nogil=True, fastmath=True)
def _above(xyz: Floats, u: Floats, v: Floats, ground: Floats) -> Floats:
    """Heights over the map, which is read bilinearly."""
    height, half = np.empty(len(xyz), np.float32), np.float32(0.5)
    for i in range(len(xyz)):
        row, column = np.int32(u[i] - half), np.int32(v[i] - half)
        a, b = u[i] - half - np.float32(row), v[i] - half - np.float32(column)
        c = row * SIZE + column
        near, near_next = ground[np.uint32(c)], ground[np.uint32(c + 1)]
        far, far_next = ground[np.uint32(c + SIZE)], ground[np.uint32(c + SIZE + 1)]
        near, far = near + b * (near_next - near), far + b * (far_next - far)
        height[i] = xyz[i, 2] - near - a * (far - near)
    return height
