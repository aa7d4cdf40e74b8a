"""A body among points: how near they are, and how far it can go along an arc. `shape` is `Body.shape`."""

import math

from .jit import Matrix, Vector, inlined, kernel, routine

FRONT, BACK, HALF_WIDTH, RADIUS, IS_POLYGON, CORNERS = range(6)

MIN_STEP_M = 0.004
ROUNDING_M = 1e-6  # so that a long step never ends within the margin
DIP_M = 0.008  # what a body may lose as it steers off something at its side, since its tail swings out
GAIN_M = 0.01  # what it must win for the motion to count as leaving


@inlined
def box_gap(x_m: float, y_m: float, shape: Vector) -> float:
    """The gap to the rectangle round the body, which is never more than that to the body."""
    along_m, across_m = max(x_m - shape[FRONT], -x_m - shape[BACK]), abs(y_m) - shape[HALF_WIDTH]
    if along_m > 0 and across_m > 0:
        return math.sqrt(along_m * along_m + across_m * across_m)
    return max(along_m, across_m)


@routine
def _polygon_gap(x_m: float, y_m: float, shape: Vector) -> float:
    """The nearest edge gives the distance. A ray that crosses an odd number of edges began inside."""
    least_m2, inside = math.inf, False
    from_x_m, from_y_m = shape[-2] - x_m, shape[-1] - y_m
    for corner in range(CORNERS, len(shape), 2):
        to_x_m, to_y_m = shape[corner] - x_m, shape[corner + 1] - y_m
        dx_m, dy_m = to_x_m - from_x_m, to_y_m - from_y_m
        share = min(max(-(from_x_m * dx_m + from_y_m * dy_m) / (dx_m * dx_m + dy_m * dy_m), 0.0), 1.0)
        least_m2 = min(least_m2, (from_x_m + share * dx_m) ** 2 + (from_y_m + share * dy_m) ** 2)
        inside ^= (from_y_m > 0) != (to_y_m > 0) and (from_x_m * dy_m - from_y_m * dx_m) * dy_m > 0
        from_x_m, from_y_m = to_x_m, to_y_m
    return -math.sqrt(least_m2) if inside else math.sqrt(least_m2)


@inlined
def gap(x_m: float, y_m: float, shape: Vector, below_m: float) -> float:
    """The distance from the outline to a point, negative inside. From `below_m` on it may be too small."""
    gap_m = box_gap(x_m, y_m, shape)
    return _polygon_gap(x_m, y_m, shape) if gap_m < below_m and shape[IS_POLYGON] else gap_m


@kernel
def corner_speed(shape: Vector, linear: float, angular: float) -> float:
    """The speed of the body's fastest point."""
    fastest = 0.0
    for corner in range(CORNERS, len(shape), 2):
        fastest = max(fastest, (linear - angular * shape[corner + 1]) ** 2 + (angular * shape[corner]) ** 2)
    return math.sqrt(fastest)


@kernel
def nearest(points: Matrix, shape: Vector) -> tuple[float, int]:
    """The smallest gap and its point's index, or (inf, -1)."""
    least_m, index = math.inf, -1
    for i in range(len(points)):
        gap_m = gap(points[i, 0], points[i, 1], shape, least_m)
        if gap_m < least_m:
            least_m, index = gap_m, i
    return least_m, index


@routine
def _clearance_after(points: Matrix, distance_m: float, turn_rad: float, shape: Vector) -> float:
    half_rad = turn_rad / 2
    chord_m = distance_m * (math.sin(half_rad) / half_rad if half_rad else 1.0)
    x_m, y_m = chord_m * math.cos(half_rad), chord_m * math.sin(half_rad)
    cos, sin = math.cos(turn_rad), math.sin(turn_rad)
    least_m = math.inf
    for i in range(len(points)):
        dx_m, dy_m = points[i, 0] - x_m, points[i, 1] - y_m
        least_m = min(least_m, gap(cos * dx_m + sin * dy_m, cos * dy_m - sin * dx_m, shape, least_m))
    return least_m


@kernel
def free_travel(
    points: Matrix, shape: Vector, forward_per_m: float, turn_per_m: float, margin_m: float, horizon_m: float
) -> float:
    """How far the body's fastest corner goes before a point comes within the margin.

    No gap shrinks faster than that corner moves, so the body can advance by its spare clearance in one
    step. One that begins at or within the margin may go on if it is leaving: see DIP_M and GAIN_M.
    """
    start_m, index = nearest(points, shape)
    # A dip towards something ahead or behind would let the body edge up to it, one scan at a time.
    dip_m = DIP_M if index >= 0 and -shape[BACK] < points[index, 0] < shape[FRONT] else ROUNDING_M
    best_m = now_m = start_m
    travel_m, outside_m = 0.0, 0.0 if start_m < margin_m else horizon_m
    while travel_m < horizon_m:
        next_m = min(horizon_m, travel_m + max(MIN_STEP_M, now_m - margin_m - ROUNDING_M))
        now_m = _clearance_after(points, forward_per_m * next_m, turn_per_m * next_m, shape)
        if now_m < margin_m:
            outside_m = min(outside_m, travel_m)
            if now_m < max(start_m - dip_m, best_m - DIP_M):
                break
        travel_m, best_m = next_m, max(best_m, now_m)
    return travel_m if best_m >= start_m + GAIN_M else outside_m
