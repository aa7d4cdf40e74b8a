"""Placing the outline of a dark square on light ground to a fraction of a pixel."""

import math
from typing import Annotated

import numpy as np

from .jit import OutMatrix, array, helper, kernel

Grey = Annotated[np.ndarray, array(np.uint8, 2)]

PROBES, STEPS = 16, 8  # along each side, and to either side of it


@helper
def _grey_at(image: np.ndarray, x: float, y: float) -> float:
    """Bilinear; the outermost pixels extend for ever."""
    x, y = min(max(x, 0.0), image.shape[1] - 1.001), min(max(y, 0.0), image.shape[0] - 1.001)
    column, row = int(x), int(y)
    right, down = x - column, y - row
    upper = (1 - right) * image[row, column] + right * image[row, column + 1]
    lower = (1 - right) * image[row + 1, column] + right * image[row + 1, column + 1]
    return (1 - down) * upper + down * lower


@helper
def _fit_side(
    image: np.ndarray, x0: float, y0: float, x1: float, y1: float, reach: float
) -> tuple[float, float, float, float]:
    """A point and the direction of the line near a side along which the image brightens outwards most.

    It is the least-squares line through probes across the side, weighted by their squared rise.
    """
    along_x, along_y = x1 - x0, y1 - y0
    length = math.hypot(along_x, along_y)
    out_x, out_y = along_y / length, -along_x / length
    total = sum_t = sum_tt = sum_d = sum_td = 0.0
    for probe in range(PROBES):
        t = 0.12 + 0.76 * probe / (PROBES - 1)
        for step in range(-STEPS, STEPS + 1):
            d = reach * step / STEPS
            x, y, half = x0 + t * along_x + d * out_x, y0 + t * along_y + d * out_y, max(0.5, reach / STEPS)
            outer = _grey_at(image, x + half * out_x, y + half * out_y)
            weight = max(outer - _grey_at(image, x - half * out_x, y - half * out_y), 1e-3) ** 2
            total, sum_t, sum_tt = total + weight, sum_t + weight * t, sum_tt + weight * t * t
            sum_d, sum_td = sum_d + weight * d, sum_td + weight * t * d
    slope = (total * sum_td - sum_t * sum_d) / (total * sum_tt - sum_t * sum_t)
    offset = (sum_d - slope * sum_t) / total
    return x0 + offset * out_x, y0 + offset * out_y, along_x + slope * out_x, along_y + slope * out_y


@kernel
def fit_quad(image: Grey, corners: OutMatrix, cells: int) -> bool:
    """Move four clockwise corners to where the fitted sides cross. False: they make no quadrilateral.

    The square is `cells` wide, and each side is sought within about one cell, short of the next edge.
    """
    sides = np.zeros((4, 4))
    for _ in range(3):
        for side in range(4):
            x0, y0 = corners[side, 0], corners[side, 1]
            x1, y1 = corners[(side + 1) % 4, 0], corners[(side + 1) % 4, 1]
            x2, y2 = corners[(side + 2) % 4, 0], corners[(side + 2) % 4, 1]
            depth = ((x1 - x0) * (y2 - y0) - (y1 - y0) * (x2 - x0)) / math.hypot(x1 - x0, y1 - y0)
            if not 2 < depth < 1e5:
                return False
            x, y, dx, dy = _fit_side(image, x0, y0, x1, y1, min(max(0.8 * depth / cells, 1.6), 6.0))
            sides[side, 0], sides[side, 1], sides[side, 2], sides[side, 3] = x, y, dx, dy
        for side in range(4):
            x, y, dx, dy = sides[side - 1, 0], sides[side - 1, 1], sides[side - 1, 2], sides[side - 1, 3]
            gap_x, gap_y = sides[side, 0] - x, sides[side, 1] - y
            t = (gap_x * sides[side, 3] - gap_y * sides[side, 2]) / (
                dx * sides[side, 3] - dy * sides[side, 2]
            )
            if not abs(t) < 4:
                return False
            corners[side, 0], corners[side, 1] = x + t * dx, y + t * dy
    return True
