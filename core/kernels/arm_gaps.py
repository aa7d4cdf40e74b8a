"""Gaps between solids. A solid is a row: three axes, a centre, three half sides, and a radius round them.

A capsule has only its first half side, and a box has no radius. A gap is negative in an overlap.
"""

import math

import numpy as np

from .arm_algebra import Triple, cross, dot, plus, triple
from .jit import inlined, routine

CENTRE, HALVES, RADIUS, BOUND, FRAME, CLEARS_TABLE = 9, 12, 15, 16, 17, 18  # BOUND: of a sphere round it all
SOLID_COLUMNS = 19
FAR_M = 0.03  # a gap above this may be understated


@inlined
def half_extent(solids: np.ndarray, row: int, direction: Triple) -> float:
    extent = 0.0
    for axis in range(3):
        extent += solids[row, HALVES + axis] * abs(dot(triple(solids, row, 3 * axis), direction))
    return extent


@inlined
def _local(solids: np.ndarray, row: int, vector: Triple) -> Triple:
    x, y, z = triple(solids, row, 0), triple(solids, row, 3), triple(solids, row, 6)
    return dot(x, vector), dot(y, vector), dot(z, vector)


@inlined
def _point_to_box(point: Triple, halves: Triple) -> float:
    x, y, z = abs(point[0]) - halves[0], abs(point[1]) - halves[1], abs(point[2]) - halves[2]
    outside = max(x, 0.0), max(y, 0.0), max(z, 0.0)
    return math.sqrt(dot(outside, outside)) + min(max(x, y, z), 0.0)


@inlined
def _segment_to_box(middle: Triple, along: Triple, half_m: float, radius_m: float, halves: Triple) -> float:
    """The signed distance to a box is convex, so a search by thirds finds its least value on a line."""
    low, high, nearest_m = -half_m, half_m, _point_to_box(middle, halves)
    while high - low > 1e-5:
        third = (high - low) / 3
        left_m = _point_to_box(plus(middle, along, low + third), halves)
        right_m = _point_to_box(plus(middle, along, high - third), halves)
        nearest_m = min(left_m, right_m)
        if nearest_m - third > FAR_M + max(FAR_M + half_m / 4, radius_m):
            return nearest_m - third
        low, high = (low, high - third) if left_m < right_m else (low + third, high)
    return nearest_m


@inlined
def _segment_to_segment(apart: Triple, u: Triple, half_u: float, v: Triple, half_v: float) -> float:
    cosine, on_u, on_v = dot(u, v), dot(u, apart), dot(v, apart)
    s = min(max((cosine * on_v - on_u) / max(1 - cosine * cosine, 1e-12), -half_u), half_u)
    t = min(max(on_v + s * cosine, -half_v), half_v)
    s = min(max(t * cosine - on_u, -half_u), half_u)
    between = plus(plus(apart, u, s), v, -t)
    return math.sqrt(dot(between, between))


@routine
def _box_to_box(these: np.ndarray, a: int, those: np.ndarray, b: int, apart: Triple) -> float:
    """The widest gap along the 15 separating axes. It has the true gap's sign, and never exceeds it."""
    widest_m = -math.inf
    for index in range(15):
        if index < 6:
            axis = triple(those, b, 3 * index) if index < 3 else triple(these, a, 3 * index - 9)
        else:
            axis = cross(triple(these, a, 3 * (index % 3)), triple(those, b, 3 * (index // 3 - 2)))
        length = math.sqrt(dot(axis, axis))
        if length > 1e-6:
            span_m = abs(dot(apart, axis)) - half_extent(these, a, axis) - half_extent(those, b, axis)
            widest_m = max(widest_m, span_m / length)
        if widest_m > FAR_M:
            break
    return widest_m


@routine
def gap(these: np.ndarray, a: int, those: np.ndarray, b: int) -> float:
    """Between two solids. If only one is a capsule, it comes first."""
    apart = plus(triple(these, a, CENTRE), triple(those, b, CENTRE), -1.0)
    rough_m = math.sqrt(dot(apart, apart)) - these[a, BOUND] - those[b, BOUND]
    if rough_m > FAR_M:
        return rough_m
    along, half_m = triple(these, a, 0), these[a, HALVES]
    if these[a, HALVES + 1]:
        core_m = _box_to_box(these, a, those, b, apart)
    elif those[b, HALVES + 1]:
        middle, halves = _local(those, b, apart), triple(those, b, HALVES)
        core_m = _segment_to_box(middle, _local(those, b, along), half_m, these[a, RADIUS], halves)
    else:
        core_m = _segment_to_segment(apart, along, half_m, triple(those, b, 0), those[b, HALVES])
    return core_m - these[a, RADIUS] - those[b, RADIUS]
