"""Exact geometry for the simulator: rays and a body against solid cells and discs.

All of it is in the grid frame and in cells. A cell is solid unless it is 0, and so is all beyond the edge.
"""

import math
from typing import Annotated

import numpy as np

from .body import CORNERS, gap
from .jit import Matrix, OutVector, Vector, array, helper, kernel

Cells = Annotated[np.ndarray, array(np.int8, 2)]


@helper
def _to_solid_cell(cells: np.ndarray, x: float, y: float, dx: float, dy: float, reach: float) -> float:
    """Step from one cell boundary to the next (Amanatides and Woo's traversal)."""
    rows, columns = cells.shape
    if not (0 <= x < columns and 0 <= y < rows):
        return 0.0
    row, column = int(y), int(x)
    column_step, row_step = 1 if dx > 0 else -1, 1 if dy > 0 else -1
    per_column, per_row = 1 / max(abs(dx), 1e-30), 1 / max(abs(dy), 1e-30)
    next_column = (column + 1 - x if dx > 0 else x - column) * per_column if dx else math.inf
    next_row = (row + 1 - y if dy > 0 else y - row) * per_row if dy else math.inf
    distance = 0.0
    while distance < reach:
        if not (0 <= column < columns and 0 <= row < rows) or cells[row, column]:
            return distance
        if next_column < next_row:
            distance = next_column
            next_column += per_column
            column += column_step
        else:
            distance = next_row
            next_row += per_row
            row += row_step
    return math.inf


@helper
def _to_disc(ahead: float, aside: float, radius: float) -> float:
    """Along a ray to a disc whose centre lies `ahead` along it and `aside` of it."""
    if abs(aside) > radius:
        return math.inf
    half_chord = math.sqrt(radius * radius - aside * aside)
    return max(ahead - half_chord, 0.0) if ahead + half_chord >= 0 else math.inf


@kernel
def cast_fan(
    cells: Cells,
    discs: Matrix,
    x: float,
    y: float,
    first_rad: float,
    step_rad: float,
    reach: float,
    ranges: OutVector,
) -> None:
    """The range of each ray of a fan from (x, y); inf from `reach` on. A disc is (x, y, radius)."""
    dx, dy = math.cos(first_rad), math.sin(first_rad)
    cos, sin = math.cos(step_rad), math.sin(step_rad)
    for ray in range(len(ranges)):
        nearest = _to_solid_cell(cells, x, y, dx, dy, reach)
        for disc in range(len(discs)):
            east, north = discs[disc, 0] - x, discs[disc, 1] - y
            nearest = min(nearest, _to_disc(east * dx + north * dy, north * dx - east * dy, discs[disc, 2]))
        ranges[ray] = nearest if nearest < reach else math.inf
        dx, dy = cos * dx - sin * dy, sin * dx + cos * dy


@kernel
def body_gap(
    cells: Cells, cell_m: float, x: float, y: float, yaw_rad: float, shape: Vector, reach_m: float
) -> float:
    """Metres from a body to the solid cells, up to `reach_m`; negative if they overlap.

    Two polygons that are apart come nearest at a corner of one of them. A thin tip can cross a cell with
    no corner inside the other shape, but on its way there it was inside.
    """
    rows, columns = cells.shape
    cos, sin, reach = math.cos(yaw_rad), math.sin(yaw_rad), reach_m / cell_m
    corners = np.empty(((len(shape) - CORNERS) // 2, 2))
    left, right, low, high = x, x, y, y
    for i in range(len(corners)):
        ahead, aside = shape[CORNERS + 2 * i] / cell_m, shape[CORNERS + 2 * i + 1] / cell_m
        corners[i, 0], corners[i, 1] = x + cos * ahead - sin * aside, y + sin * ahead + cos * aside
        left, right = min(left, corners[i, 0]), max(right, corners[i, 0])
        low, high = min(low, corners[i, 1]), max(high, corners[i, 1])
    least_m = cell_m * min(reach, left, columns - right, low, rows - high)
    for row in range(max(int(low - reach), 0), min(int(high + reach) + 1, rows)):
        for column in range(max(int(left - reach), 0), min(int(right + reach) + 1, columns)):
            if not cells[row, column]:
                continue
            for corner in range(4):
                east_m, north_m = (column + corner % 2 - x) * cell_m, (row + corner // 2 - y) * cell_m
                ahead_m, aside_m = cos * east_m + sin * north_m, cos * north_m - sin * east_m
                least_m = min(least_m, gap(ahead_m, aside_m, shape, least_m))
            for i in range(len(corners)):
                east, north = abs(corners[i, 0] - column - 0.5) - 0.5, abs(corners[i, 1] - row - 0.5) - 0.5
                apart = math.sqrt(east * east + north * north) if min(east, north) > 0 else max(east, north)
                least_m = min(least_m, apart * cell_m)
    return least_m


@kernel
def disc_gap(shape: Vector, x_m: float, y_m: float, radius_m: float) -> float:
    """Metres from a body to a disc, which is given in its own frame; negative if they overlap."""
    return gap(x_m, y_m, shape, math.inf) - radius_m
