"""Positions along a path. `along_m` gives each point's distance from the first; it rises strictly."""

import math

from .jit import Matrix, Vector, helper, kernel


@helper
def _segment_at(along_m: Vector, at_m: float) -> int:
    low, high = 0, len(along_m) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if along_m[middle] <= at_m else (low, middle)
    return low


@kernel
def point_at(points_m: Matrix, along_m: Vector, at_m: float) -> tuple[float, float]:
    i = _segment_at(along_m, at_m)
    share = (at_m - along_m[i]) / (along_m[i + 1] - along_m[i])
    x_m, y_m = points_m[i, 0], points_m[i, 1]
    return x_m + share * (points_m[i + 1, 0] - x_m), y_m + share * (points_m[i + 1, 1] - y_m)


@kernel
def project(points_m: Matrix, along_m: Vector, x_m: float, y_m: float, from_m: float, to_m: float) -> float:
    """Where between `from_m` and `to_m` the path comes nearest to a point."""
    best_m, least_m = from_m, math.inf
    for i in range(_segment_at(along_m, from_m), _segment_at(along_m, to_m) + 1):
        length_m = along_m[i + 1] - along_m[i]
        cos, sin = (
            (points_m[i + 1, 0] - points_m[i, 0]) / length_m,
            (points_m[i + 1, 1] - points_m[i, 1]) / length_m,
        )
        dx_m, dy_m = x_m - points_m[i, 0], y_m - points_m[i, 1]
        at_m = min(max(along_m[i] + dx_m * cos + dy_m * sin, along_m[i], from_m), along_m[i + 1], to_m)
        distance_m = math.hypot(dx_m - (at_m - along_m[i]) * cos, dy_m - (at_m - along_m[i]) * sin)
        if distance_m < least_m:
            best_m, least_m = at_m, distance_m
    return best_m
