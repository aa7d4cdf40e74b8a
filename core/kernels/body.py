"""A rectangular body among points: how near they are, and how far it can go along an arc."""

import math

from .jit import Matrix, helper, kernel

MIN_STEP_M = 0.004
ROUNDING_M = 1e-6  # so that a long step never ends within the margin
DIP_M = 0.008  # what a body may lose as it steers off something at its side, since its tail swings out
GAIN_M = 0.01  # what it must win for the motion to count as leaving


@helper
def gap(x_m: float, y_m: float, front_m: float, back_m: float, half_width_m: float) -> float:
    """The distance from the outline to a point; negative inside."""
    along_m, across_m = max(x_m - front_m, -x_m - back_m), abs(y_m) - half_width_m
    if along_m > 0 and across_m > 0:
        return math.sqrt(along_m * along_m + across_m * across_m)
    return max(along_m, across_m)


@kernel
def nearest(points: Matrix, front_m: float, back_m: float, half_width_m: float) -> tuple[float, int]:
    """The smallest gap and its point's index, or (inf, -1)."""
    least_m, index = math.inf, -1
    for i in range(len(points)):
        gap_m = gap(points[i, 0], points[i, 1], front_m, back_m, half_width_m)
        if gap_m < least_m:
            least_m, index = gap_m, i
    return least_m, index


@helper
def _clearance_after(
    points: Matrix, distance_m: float, turn_rad: float, front_m: float, back_m: float, half_width_m: float
) -> float:
    half_rad = turn_rad / 2
    chord_m = distance_m * (math.sin(half_rad) / half_rad if half_rad else 1.0)
    x_m, y_m = chord_m * math.cos(half_rad), chord_m * math.sin(half_rad)
    cos, sin = math.cos(turn_rad), math.sin(turn_rad)
    least_m = math.inf
    for i in range(len(points)):
        dx_m, dy_m = points[i, 0] - x_m, points[i, 1] - y_m
        gap_m = gap(cos * dx_m + sin * dy_m, cos * dy_m - sin * dx_m, front_m, back_m, half_width_m)
        least_m = min(least_m, gap_m)
    return least_m


@kernel
def free_travel(
    points: Matrix,
    front_m: float,
    back_m: float,
    half_width_m: float,
    forward_per_m: float,
    turn_per_m: float,
    margin_m: float,
    horizon_m: float,
) -> float:
    """How far the body's fastest corner goes before a point comes within the margin.

    No gap shrinks faster than that corner moves, so the body can advance by its spare clearance in one
    step. One that begins at or within the margin may go on if it is leaving: see DIP_M and GAIN_M.
    """
    start_m, index = nearest(points, front_m, back_m, half_width_m)
    # A dip towards something ahead or behind would let the body edge up to it, one scan at a time.
    dip_m = DIP_M if index >= 0 and -back_m < points[index, 0] < front_m else ROUNDING_M
    best_m = now_m = start_m
    travel_m, outside_m = 0.0, 0.0 if start_m < margin_m else horizon_m
    while travel_m < horizon_m:
        next_m = min(horizon_m, travel_m + max(MIN_STEP_M, now_m - margin_m - ROUNDING_M))
        now_m = _clearance_after(
            points, forward_per_m * next_m, turn_per_m * next_m, front_m, back_m, half_width_m
        )
        if now_m < margin_m:
            outside_m = min(outside_m, travel_m)
            if now_m < max(start_m - dip_m, best_m - DIP_M):
                break
        travel_m, best_m = next_m, max(best_m, now_m)
    return travel_m if best_m >= start_m + GAIN_M else outside_m
