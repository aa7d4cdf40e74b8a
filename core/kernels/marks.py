"""Marks: the points of the map frame where the lidar has met something, kept up to date scan by scan.

A mark is a row of the fields below. `fan` is a scan's (x, y, first angle, step, least range, top range)
in the map frame. Each mark looks up the beams on either side of it, which costs far less than tracing rays.
"""

import math
from typing import Annotated

import numpy as np

from .jit import Field, Matrix, OutMatrix, Vector, array, inlined, kernel
from .routes import room_at

X, Y, HITS, MISSES, SEEN, THIN, FIELDS = range(7)
SETTLED_HITS = 8  # a mark is the mean of this many returns, and then stays put
SAME_M = 0.035  # a return this near to a mark is another sight of it
DEPTH_M = 0.04  # how far a beam must pass beyond a mark to clear it
STEP_M = 0.15  # a return this much nearer than those on both sides is from something thin
GRAZE_M = 0.008  # a beam that passes further from a mark may just have missed it
ASIDE_M, MAX_ASIDE = 0.02, 20.0  # beams this near beside a mark must pass too, or outlines would wear away
MAX_MISSES = 5  # grazing beams that clear a mark all the same
BLUR_PER_M = 0.015  # errors of the heading grow with the range

_Ranges = Annotated[np.ndarray, array(np.float32, 1)]


@inlined
def _reach_m(ranges_m: np.ndarray, fan: np.ndarray, beam: int) -> float:
    """How far a beam is clear; NaN if it says nothing."""
    if len(ranges_m) * abs(fan[3]) > math.tau - abs(fan[3]) / 2:
        beam %= len(ranges_m)
    if not (0 <= beam < len(ranges_m) and ranges_m[beam] >= fan[4]):
        return math.nan
    return min(ranges_m[beam], fan[5])


@inlined
def _is_moving(movers: np.ndarray, x_m: float, y_m: float) -> bool:
    moving = False
    for index in range(len(movers)):
        moving |= (x_m - movers[index, 0]) ** 2 + (y_m - movers[index, 1]) ** 2 < movers[index, 2] ** 2
    return moving


@kernel
def clear_marks(
    marks: OutMatrix, ranges_m: _Ranges, fan: Vector, movers: Matrix, brief_hits: int, brief_s: float
) -> int:
    """Drop the marks that the scan sees through, and move the rest to the front. Gives their count.

    Those on a mover (x, y, radius) go too, and so do those with few hits that were last seen by `brief_s`.
    """
    kept = 0
    for index in range(len(marks)):
        dx_m, dy_m = marks[index, X] - fan[0], marks[index, Y] - fan[1]
        range_m, gone = math.sqrt(dx_m * dx_m + dy_m * dy_m), False
        if 0 < range_m < fan[5]:
            turned_rad = ((math.atan2(dy_m, dx_m) - fan[2]) * math.copysign(1.0, fan[3])) % math.tau
            at = turned_rad / max(abs(fan[3]), 1e-9)
            beyond_m = range_m + DEPTH_M
            if _reach_m(ranges_m, fan, int(at)) > beyond_m < _reach_m(ranges_m, fan, int(at) + 1):
                marks[index, MISSES] += abs((at - round(at)) * fan[3]) * range_m < GRAZE_M
                aside = min((ASIDE_M / range_m + BLUR_PER_M) / max(abs(fan[3]), 1e-9), MAX_ASIDE)
                gone = not marks[index, THIN]
                for beam in range(math.floor(at - aside), math.ceil(at + aside) + 1):
                    gone &= not _reach_m(ranges_m, fan, beam) <= beyond_m
                gone |= marks[index, MISSES] >= MAX_MISSES
            gone |= _is_moving(movers, marks[index, X], marks[index, Y])
        if not (gone or (marks[index, HITS] < brief_hits and marks[index, SEEN] < brief_s)):
            for field in range(FIELDS):
                marks[kept, field] = marks[index, field]
            kept += 1
    return kept


@kernel
def find_returns(
    ranges_m: _Ranges,
    fan: Vector,
    sight_m: float,
    movers: Matrix,
    static_m: Field,
    cells_from_map: Vector,
    mapped_m: float,
    returns: OutMatrix,
) -> int:
    """Write the returns (x, y, thin) that are neither on a mover nor within `mapped_m` of a mapped wall.

    `cells_from_map` is (x, y, scaled cosine, scaled sine). Gives the count.
    """
    count, (x0, y0, cos, sin) = 0, cells_from_map
    for beam in range(len(ranges_m)):
        range_m = _reach_m(ranges_m, fan, beam)
        if not range_m < min(sight_m, fan[5]):
            continue
        angle_rad = fan[2] + beam * fan[3]
        x_m, y_m = fan[0] + range_m * math.cos(angle_rad), fan[1] + range_m * math.sin(angle_rad)
        room_m = room_at(static_m, x0 + cos * x_m - sin * y_m, y0 + sin * x_m + cos * y_m)
        if room_m > mapped_m + BLUR_PER_M * range_m and not _is_moving(movers, x_m, y_m):
            behind_m = range_m + STEP_M
            thin = _reach_m(ranges_m, fan, beam - 1) > behind_m < _reach_m(ranges_m, fan, beam + 1)
            thin |= _reach_m(ranges_m, fan, beam - 2) > behind_m < _reach_m(ranges_m, fan, beam + 2)
            returns[count, 0], returns[count, 1], returns[count, 2] = x_m, y_m, thin
            count += 1
    return count


@inlined
def _slot(column: int, row: int, slots: int) -> int:
    return (column * 73856093 + row * 19349663) & (slots - 1)


@kernel
def add_marks(marks: OutMatrix, count: int, returns: Matrix, now_s: float, hits: float) -> int:
    """Let each return strengthen the nearest mark, once a scan, or begin one with `hits`. Gives the count.

    `marks` must have room for all the returns.
    """
    heads, later, side_m = np.full(4096, -1), np.empty(len(marks), np.int64), 2 * SAME_M
    listed = 0
    for index in range(len(returns)):
        while listed < count:
            column, row = math.floor(marks[listed, X] / side_m), math.floor(marks[listed, Y] / side_m)
            slot = _slot(column, row, len(heads))
            later[listed], heads[slot], listed = heads[slot], listed, listed + 1
        x_m, y_m = returns[index, 0], returns[index, 1]
        column, row = math.floor(x_m / side_m - 0.5), math.floor(y_m / side_m - 0.5)
        nearest, least_m2 = count, SAME_M**2
        for corner in range(4):
            mark = heads[_slot(column + (corner & 1), row + (corner >> 1), len(heads))]
            while mark >= 0:
                squared_m2 = (marks[mark, X] - x_m) ** 2 + (marks[mark, Y] - y_m) ** 2
                if squared_m2 < least_m2:
                    nearest, least_m2 = mark, squared_m2
                mark = later[mark]
        if nearest == count:
            marks[count, X], marks[count, Y], marks[count, HITS] = x_m, y_m, hits
            count += 1
        elif marks[nearest, SEEN] != now_s:
            marks[nearest, HITS] += 1
            if marks[nearest, HITS] <= SETTLED_HITS:
                marks[nearest, X] += (x_m - marks[nearest, X]) / marks[nearest, HITS]
                marks[nearest, Y] += (y_m - marks[nearest, Y]) / marks[nearest, HITS]
        marks[nearest, MISSES], marks[nearest, SEEN], marks[nearest, THIN] = 0.0, now_s, returns[index, 2]
    return count
