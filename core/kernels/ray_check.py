"""How well a pose explains a scan, judged along whole rays rather than at their ends."""

import math
from typing import Annotated

import numpy as np

from .jit import Field, Matrix, Vector, array, helper, kernel
from .scan_match import sample

Mask = Annotated[np.ndarray, array(np.bool_, 2)]
Ranges = Annotated[np.ndarray, array(np.float32, 1)]

MAX_RAYS = 120
NEAR_M, FAR_M = 0.5, 3.0  # a ray's weight grows with its length between these: near things fill many beams
OPEN_WEIGHT = 0.4  # no return, and the map agrees
MISSING_WEIGHT = 0.1  # no return from a wall, as from glass or black paint
END_MARGIN_M = 0.3


@helper
def _march(
    distance_m: np.ndarray,
    occupied: np.ndarray,
    per_m: float,
    ray: tuple[float, ...],
    length_m: float,
    hit: bool,
) -> tuple[bool, bool]:
    """Whether a ray (x, y, dx, dy) leaves free space and, for a hit, whether it enters an occupied cell."""
    rows, columns = distance_m.shape
    x, y = ray[0] * per_m + 0.5, ray[1] * per_m + 0.5
    along, left_free = 0.0, False
    while along < length_m * per_m:
        column, row = x + along * ray[2], y + along * ray[3]
        if not (0 <= row < rows and 0 <= column < columns):
            return True, False
        clearance = distance_m[int(row), int(column)] * per_m
        if clearance < 0:
            left_free = True
            if not hit or occupied[int(row), int(column)]:
                return True, hit
        along += max(clearance - 0.5, 0.95)
    return left_free, False


@helper
def _beside_wall(occupied: np.ndarray, column: float, row: float) -> bool:
    if 2 <= row < occupied.shape[0] - 3 and 2 <= column < occupied.shape[1] - 3:
        for near_row in range(round(row) - 2, round(row) + 3):
            for near_column in range(round(column) - 2, round(column) + 3):
                if occupied[near_row, near_column]:
                    return True
    return False


@kernel
def check_rays(
    distance_m: Field,
    occupied: Mask,
    cell_m: float,
    depth_m: float,
    lidar_pose: Vector,
    directions: Matrix,
    ranges_m: Ranges,
    range_min_m: float,
    range_max_m: float,
) -> float:
    """The fit, from -1 to 1; NaN if the scan says nothing.

    A ray that ends on a surface counts for the pose, and one that goes through a wall against it. One that
    ends early counts as neither, since people and furniture are on no map.
    """
    cos, sin, per_m = math.cos(lidar_pose[2]), math.sin(lidar_pose[2]), 1 / cell_m
    total = weights = 0.0
    rays = 0
    for index in range(0, len(ranges_m), 1 + max(len(ranges_m) - 1, 0) // MAX_RAYS):
        range_m = float(ranges_m[index])
        if not range_m >= range_min_m:
            continue
        dx = cos * directions[index, 0] - sin * directions[index, 1]
        dy = sin * directions[index, 0] + cos * directions[index, 1]
        ray, rays = (lidar_pose[0], lidar_pose[1], dx, dy), rays + 1
        hit, length_m = range_m < range_max_m, min(range_m, range_max_m) - END_MARGIN_M
        left_free, pierced = _march(distance_m, occupied, per_m, ray, length_m, hit)
        if not hit:
            total += 0.0 if left_free else OPEN_WEIGHT
            weights += MISSING_WEIGHT if left_free else OPEN_WEIGHT
            continue
        x_m, y_m = ray[0] + range_m * dx, ray[1] + range_m * dy
        miss_m = sample(distance_m, per_m, x_m, y_m)[0] + depth_m
        tolerance_m = max(0.1, 1.5 * cell_m) + 0.005 * range_m
        match = 1 / (1 + (miss_m / tolerance_m) ** 4)
        # Where unknown cells let a ray through, they are not solid, and only a wall can have stopped it.
        if left_free and not _beside_wall(occupied, x_m * per_m, y_m * per_m):
            match = 0.0
        weight = min(max(range_m, NEAR_M), FAR_M) / FAR_M
        # A ray that clips a wall and still ends on a surface may only have grazed it.
        total += weight * (1.3 * match - 1 if pierced else match)
        weights += weight
    return total / weights if rays >= 8 else math.nan
