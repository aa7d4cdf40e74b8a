"""Points round the base, thinned and sorted into square bins, so that those near a pose are found at once."""

import math

import numpy as np

from .body import BACK, FRONT, HALF_WIDTH, RADIUS, box_gap, gap
from .jit import Matrix, Vector, helper, routine

Frame = tuple[float, float, float, float]  # a pose as x, y, cosine and sine

BIN_M, BINS = 0.16, 64
SPLIT = 4  # small cells along a bin's side


@helper
def sort_into_bins(points: Matrix, shape: Vector) -> tuple[np.ndarray, np.ndarray]:
    """The points, row of bins after row, and where each bin's begin.

    Of neighbours in the list that share a small cell, only the one nearest to the body is kept.
    """
    kept, cells, count = np.empty(len(points), np.int64), np.empty(len(points), np.int64), 0
    starts, last_cell, least_m = np.zeros(BINS * BINS + 2, np.int32), -1, 0.0
    for i in range(len(points)):
        x, y = points[i, 0] / BIN_M + BINS / 2, points[i, 1] / BIN_M + BINS / 2
        if not (0 <= x < BINS and 0 <= y < BINS):
            continue
        cell, gap_m = (
            int(y * SPLIT) * BINS * SPLIT + int(x * SPLIT),
            box_gap(points[i, 0], points[i, 1], shape),
        )
        if cell != last_cell:
            last_cell, least_m, cells[count] = cell, math.inf, int(y) * BINS + int(x)
            starts[cells[count] + 2] += 1
            count += 1
        if gap_m < least_m:
            kept[count - 1], least_m = i, gap_m
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    binned = np.empty((count, 2))
    for i in range(count):
        row = starts[cells[i] + 1]
        binned[row, 0], binned[row, 1] = points[kept[i], 0], points[kept[i], 1]
        starts[cells[i] + 1] += 1
    return binned, starts


@routine
def clearance_at(
    binned: Matrix, starts: np.ndarray, shape: Vector, pose: Frame, up_to_m: float
) -> tuple[float, int]:
    """The body's clearance at a pose, negative if a point is inside, and how many points that took."""
    x_m, y_m, cos, sin = pose
    reach, least_m, looked_at = (shape[RADIUS] + up_to_m) / BIN_M, up_to_m, 0
    x, y = x_m / BIN_M + BINS / 2, y_m / BIN_M + BINS / 2
    if not (-reach < x < BINS + reach and -reach < y < BINS + reach):
        return least_m, 0
    first, last = max(int(x - reach), 0), min(int(x + reach) + 1, BINS)
    for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, BINS)):
        begin, end = starts[row * BINS + first], starts[row * BINS + last]
        looked_at += end - begin
        for i in range(np.uint32(begin), np.uint32(end)):
            dx_m, dy_m = binned[i, 0] - x_m, binned[i, 1] - y_m
            ahead_m, left_m = cos * dx_m + sin * dy_m, cos * dy_m - sin * dx_m
            if max(ahead_m - shape[FRONT], -ahead_m - shape[BACK], abs(left_m) - shape[HALF_WIDTH]) < least_m:
                least_m = min(least_m, gap(ahead_m, left_m, shape, least_m))
    return least_m, looked_at
