"""A scan as surfels: rows of x, y and the unit normal that faces the lidar. Clutter has a zero normal."""

import math
from typing import Annotated

import numpy as np

from .jit import Field, Matrix, Vector, array, helper, kernel, routine

OutSurfels = Annotated[np.ndarray, array(np.float32, 2, writable=True)]
Horizon = Annotated[np.ndarray, array(np.float32, 1)]
OutHorizon = Annotated[np.ndarray, array(np.float32, 1, writable=True)]
OutFlags = Annotated[np.ndarray, array(np.bool_, 1, writable=True)]

MAX_RANGE_M = 40.0
SPACING_M = 0.05  # consecutive points closer than this are averaged
PATCH_M = 0.22  # a normal comes from the points within this
MAX_GAP_M = 1.5  # between the points of a wall that is seen from far, or at a grazing angle
FILL_M = 0.15
MIN_INCIDENCE = 0.06  # a cosine; a line that runs along the ray joins an edge to what lies behind it
SEEN_PAST_M = 0.25


@routine
def _gap(points: np.ndarray, a: int, b: int) -> float:
    return math.sqrt((points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2)


@routine
def _thin(points_m: np.ndarray, eye: np.ndarray, thinned: np.ndarray) -> int:
    """Points are grouped by bearing. By their distances, noise would choose the groups and bend the map."""
    count, first = 0, 0
    while first < len(points_m):
        last, x, y = first + 1, points_m[first, 0], points_m[first, 1]
        ray_x, ray_y = x - eye[0], y - eye[1]
        limit_m2 = SPACING_M * math.sqrt(ray_x * ray_x + ray_y * ray_y)
        while last < len(points_m) and _gap(points_m, first, last) < PATCH_M:
            if abs(ray_x * (points_m[last, 1] - eye[1]) - ray_y * (points_m[last, 0] - eye[0])) > limit_m2:
                break
            last, x, y = last + 1, x + points_m[last, 0], y + points_m[last, 1]
        x, y, first = x / (last - first), y / (last - first), last
        if (x - eye[0]) ** 2 + (y - eye[1]) ** 2 < MAX_RANGE_M**2:
            thinned[count, 0], thinned[count, 1] = x, y
            count += 1
    return count


@routine
def _line_normal(points: np.ndarray, first: int, last: int) -> tuple[float, float]:
    """The normal of the points from `first` to `last`, or zeros if they make no line."""
    if first < 0 or last >= len(points) or last - first < 2:
        return 0.0, 0.0
    x = y = xx = xy = yy = widest = 0.0
    for index in range(first + 1, last + 1):
        dx, dy = points[index, 0] - points[first, 0], points[index, 1] - points[first, 1]
        x, y, xx, xy, yy = x + dx, y + dy, xx + dx * dx, xy + dx * dy, yy + dy * dy
        widest = max(widest, _gap(points, index - 1, index))
    # Two close points and a far one always lie on a line.
    if widest > min(MAX_GAP_M, max(PATCH_M, 0.72 * _gap(points, first, last))):
        return 0.0, 0.0
    count = last - first + 1
    xx, xy, yy = (xx - x * x / count) / count, (xy - x * y / count) / count, (yy - y * y / count) / count
    half_spread = math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    across, along = (xx + yy) / 2 - half_spread, (xx + yy) / 2 + half_spread
    if not across < min(0.04 * along, 0.025**2):
        return 0.0, 0.0
    nx, ny = (xy, across - xx) if xx > yy else (across - yy, xy)
    length = math.sqrt(nx * nx + ny * ny)
    return nx / length, ny / length


@helper
def _normal(points: np.ndarray, index: int) -> tuple[float, float]:
    """From the points on both sides or, at a corner or an edge, from those on one."""
    first = last = index
    while first > max(index - 8, 0) and _gap(points, first - 1, index) < PATCH_M:
        first -= 1
    while last < min(index + 8, len(points) - 1) and _gap(points, last + 1, index) < PATCH_M:
        last += 1
    nx, ny = _line_normal(points, min(first, index - 1), max(last, index + 1))
    if nx == 0 and ny == 0:
        nx, ny = _line_normal(points, min(first - 1, index - 2), index)
    if nx == 0 and ny == 0:
        nx, ny = _line_normal(points, index, max(last + 1, index + 2))
    return nx, ny


@routine
def _is_in_front(points: np.ndarray, index: int, eye: np.ndarray) -> bool:
    """Whether no neighbour hides part of it. A shadow's edge moves with the lidar, so it is no landmark."""
    range_m = math.hypot(points[index, 0] - eye[0], points[index, 1] - eye[1])
    for other in range(max(index - 1, 0), min(index + 2, len(points))):
        if math.hypot(points[other, 0] - eye[0], points[other, 1] - eye[1]) < range_m - PATCH_M:
            return False
    return 0 < index < len(points) - 1


@kernel
def extract_surfels(points_m: Matrix, eye: Vector, surfels: OutSurfels) -> tuple[int, int]:
    """Write the measured surfels, then others that fill the gaps in walls, as far as there is room.

    The points are in beam order, and `surfels` has at least as many rows. Returns where each kind ends.
    """
    points = np.empty((len(points_m), 2))
    points = points[: _thin(points_m, eye, points)]
    count = 0
    for index in range(len(points)):
        nx, ny = _normal(points, index)
        x, y = eye[0] - points[index, 0], eye[1] - points[index, 1]
        facing = nx * x + ny * y
        if abs(facing) > MIN_INCIDENCE * math.sqrt(x * x + y * y):
            nx, ny = (nx, ny) if facing > 0 else (-nx, -ny)
        elif facing != 0 or not _is_in_front(points, index, eye):
            continue
        surfels[count, 0], surfels[count, 1] = points[index, 0], points[index, 1]
        surfels[count, 2], surfels[count, 3] = nx, ny
        count += 1
    measured = count
    for index in range(1, measured):
        x, y = surfels[index, 0] - surfels[index - 1, 0], surfels[index, 1] - surfels[index - 1, 1]
        nx, ny, gap_m = surfels[index, 2], surfels[index, 3], math.sqrt(x * x + y * y)
        parallel = nx * surfels[index - 1, 2] + ny * surfels[index - 1, 3] > 0.98
        if parallel and gap_m < MAX_GAP_M and abs(nx * x + ny * y) < 0.04:
            parts = int(gap_m / FILL_M) + 1
            for part in range(1, min(parts, len(surfels) - count)):
                surfels[count, 0] = surfels[index, 0] - x * part / parts
                surfels[count, 1] = surfels[index, 1] - y * part / parts
                surfels[count, 2], surfels[count, 3] = nx, ny
                count += 1
    return measured, count


@routine
def _sector(x: float, y: float, sectors: int) -> int:
    return int((math.atan2(y, x) / math.tau + 1) * sectors) % sectors


@kernel
def trace_horizon(points_m: Matrix, eye: Vector, horizon_m: OutHorizon) -> None:
    """The range of the nearest return in each sector round the lidar and in those beside it; 0 for none."""
    horizon_m[:] = 0.0
    for index in range(len(points_m)):
        x, y = points_m[index, 0] - eye[0], points_m[index, 1] - eye[1]
        middle, range_m = _sector(x, y, len(horizon_m)), math.sqrt(x * x + y * y)
        for offset in range(-1, 2):
            sector = (middle + offset) % len(horizon_m)
            if horizon_m[sector] == 0 or range_m < horizon_m[sector]:
                horizon_m[sector] = range_m


@kernel
def look_through(horizon_m: Horizon, eye: Vector, surfels: Field, pose: Vector, pierced: OutFlags) -> int:
    """Flag the surfels, placed by `pose`, that a scan saw past. Returns how many it saw, or saw past."""
    cos, sin, seen = math.cos(pose[2]), math.sin(pose[2]), 0
    for index in range(len(surfels)):
        x = pose[0] + cos * surfels[index, 0] - sin * surfels[index, 1] - eye[0]
        y = pose[1] + sin * surfels[index, 0] + cos * surfels[index, 1] - eye[1]
        nx = cos * surfels[index, 2] - sin * surfels[index, 3]
        ny = sin * surfels[index, 2] + cos * surfels[index, 3]
        range_m, reach_m = math.sqrt(x * x + y * y), horizon_m[_sector(x, y, len(horizon_m))]
        # Along a grazing ray, a small error across the wall is a large one in range.
        incidence = abs(nx * x + ny * y) / range_m if nx != 0 or ny != 0 else 1.0
        margin_m = SEEN_PAST_M + 0.08 / max(incidence, 0.01)
        pierced[index] = reach_m > range_m + margin_m
        seen += reach_m > 0 and reach_m > range_m - margin_m
    return seen
