"""Exact geometry for the simulator: rays and a rectangle against solid cells and discs.

All of it is in the grid frame and in cells. A cell is solid unless it is 0, and so is all beyond the edge.
"""

import math
from typing import Annotated

import numpy as np

from .jit import Matrix, OutVector, array, helper, kernel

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
def rectangle_gap(
    cells: Cells, x: float, y: float, yaw_rad: float, half_length: float, half_width: float, reach: float
) -> float:
    """From a rectangle centred on (x, y) to the solid cells, up to `reach`; negative if they overlap.

    A cell's gap is the widest along the four axes that can separate two rectangles. So the sign is
    exact, and the size is too small by at most √2, from corner to corner.
    """
    rows, columns = cells.shape
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    half_x = half_length * abs(cos) + half_width * abs(sin)
    half_y = half_length * abs(sin) + half_width * abs(cos)
    half_cell = (abs(cos) + abs(sin)) / 2
    gap = min(reach, x - half_x, columns - x - half_x, y - half_y, rows - y - half_y)
    for row in range(max(int(y - half_y - reach), 0), min(int(y + half_y + reach) + 1, rows)):
        for column in range(max(int(x - half_x - reach), 0), min(int(x + half_x + reach) + 1, columns)):
            if cells[row, column]:
                east, north = column + 0.5 - x, row + 0.5 - y
                along_grid = max(abs(east) - half_x, abs(north) - half_y) - 0.5
                ahead, aside = abs(cos * east + sin * north), abs(cos * north - sin * east)
                gap = min(gap, max(along_grid, max(ahead - half_length, aside - half_width) - half_cell))
    return gap
