"""Counting, for each cell, the scans that hit it and those that passed through it.

A ray is a row of x, y at its start and x, y at its end, in cells. `left` and `low` place cell (0, 0). They are
taken off after rounding, so that a ray crosses the same cells after the grid has grown.
"""

import math
from typing import Annotated

import numpy as np

from .jit import Matrix, OutMatrix, OutVector, Vector, array, inlined, kernel

HITS, PASSES, STAMP = range(3)
Counts = Annotated[np.ndarray, array(np.uint16, 3, writable=True)]
Ranges = Annotated[np.ndarray, array(np.float32, 1)]
Cells = Annotated[np.ndarray, array(np.int8, 2, writable=True)]

_BITS = 16
_ONE = 1 << _BITS
HIT_WORTH, GRAZED_HIT_WORTH = 2, 10  # in passes; rays that graze a wall pass through its cells too
MAX_SPARED_CELLS = 12
WALL_HITS = 3  # more than someone walking by leaves
OVERRULING_SCANS = 3  # what fewer saw leaves a cell of an earlier map as it was


@kernel
def fan_out(
    directions: Matrix,
    lengths_m: Ranges,
    eye: Vector,
    motion: Vector,
    pose: Vector,
    cell_m: float,
    rays: OutMatrix,
    box: OutVector,
) -> None:
    """Each beam's ray, from where the base was by then: at `pose` for the first, and moved by `motion` for the last.

    A length of NaN gives a ray of NaN. `box` is widened to hold the others: least x and y, then greatest.
    """
    first_cos, first_sin, last = math.cos(pose[2]), math.sin(pose[2]), max(len(lengths_m) - 1, 1)
    step_cos, step_sin, cos, sin = (
        math.cos(motion[2] / last),
        math.sin(motion[2] / last),
        first_cos,
        first_sin,
    )
    for beam in range(len(lengths_m)):
        x = (
            pose[0]
            + (first_cos * motion[0] - first_sin * motion[1]) * beam / last
            + cos * eye[0]
            - sin * eye[1]
        )
        y = (
            pose[1]
            + (first_sin * motion[0] + first_cos * motion[1]) * beam / last
            + sin * eye[0]
            + cos * eye[1]
        )
        rays[beam, 0], rays[beam, 1] = x / cell_m, y / cell_m
        rays[beam, 2] = (
            x + lengths_m[beam] * (cos * directions[beam, 0] - sin * directions[beam, 1])
        ) / cell_m
        rays[beam, 3] = (
            y + lengths_m[beam] * (sin * directions[beam, 0] + cos * directions[beam, 1])
        ) / cell_m
        for column in range(0 if math.isnan(lengths_m[beam]) else 4):
            box[column % 2] = min(box[column % 2], rays[beam, column])
            box[2 + column % 2] = max(box[2 + column % 2], rays[beam, column])
        cos, sin = cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin


@inlined
def _walk(
    x: float, y: float, to_x: float, to_y: float, left: int, low: int
) -> tuple[int, int, int, int, int]:
    """A line's start and step in fixed point, and how many steps of one cell it has. NaN gives it none."""
    steps = max(abs(to_x - x), abs(to_y - y))
    if not steps >= 1:
        return 0, 0, 0, 0, 0
    start_x, start_y = int(x * _ONE) - left * _ONE, int(y * _ONE) - low * _ONE
    return start_x, start_y, int((to_x - x) / steps * _ONE), int((to_y - y) / steps * _ONE), int(steps)


@inlined
def _count(counts: np.ndarray, row: int, column: int, kind: int, stamp: int, change: int) -> None:
    if np.uint64(row) < np.uint64(counts.shape[0]) and np.uint64(column) < np.uint64(counts.shape[1]):
        at = np.uint64(row), np.uint64(column)
        counts[at[0], at[1], kind] += change * (counts[at[0], at[1], STAMP] != stamp)
        counts[at[0], at[1], STAMP] = stamp


@inlined
def _slant(rays: np.ndarray, ray: int) -> float:
    """The tangent of the angle of incidence, where the ends of both neighbours show one wall; else 0."""
    if not 0 < ray < len(rays) - 1:
        return 0.0
    dx, dy = rays[ray, 2] - rays[ray, 0], rays[ray, 3] - rays[ray, 1]
    x, y = rays[ray, 2] - rays[ray - 1, 2], rays[ray, 3] - rays[ray - 1, 3]
    before, across = x * dx + y * dy, abs(x * dy - y * dx)
    after = (rays[ray + 1, 2] - rays[ray, 2]) * dx + (rays[ray + 1, 3] - rays[ray, 3]) * dy
    return abs(before) / across if across > 0 and 0.4 < before / after < 2.5 else 0.0


@kernel
def count_rays(
    counts: Counts, left: int, low: int, rays: Matrix, hit: bool, gap: float, stamp: int, change: int
) -> None:
    """Add `change` for one scan, once to a cell, where a hit outranks a pass. `stamp` is new with each call.

    Hits of neighbouring rays that lie within `gap` cells are joined, so that far walls aren't dotted.
    """
    for ray in range(len(rays) if hit else 0):
        end_x, end_y = rays[ray, 2], rays[ray, 3]
        if math.isnan(end_x):
            continue
        _count(counts, math.floor(end_y) - low, math.floor(end_x) - left, HITS, stamp, change)
        widest = 3 * gap if _slant(rays, ray) > 2 else gap
        if ray and (rays[ray - 1, 2] - end_x) ** 2 + (rays[ray - 1, 3] - end_y) ** 2 < widest * widest:
            x, y, dx, dy, steps = _walk(end_x, end_y, rays[ray - 1, 2], rays[ray - 1, 3], left, low)
            for step in range(1, steps + 1):
                _count(counts, (y + step * dy) >> _BITS, (x + step * dx) >> _BITS, HITS, stamp, change)
    for ray in range(len(rays)):
        x, y, dx, dy, steps = _walk(rays[ray, 0], rays[ray, 1], rays[ray, 2], rays[ray, 3], left, low)
        # It ends short of the wall's cells, which noise in the range, or a grazing angle, would wear away.
        for step in range(steps - int(min(0.8 * _slant(rays, ray), MAX_SPARED_CELLS))):
            _count(counts, (y + step * dy) >> _BITS, (x + step * dx) >> _BITS, PASSES, stamp, change)


@kernel
def stop_at_walls(counts: Counts, left: int, low: int, rays: Matrix, shares: OutVector) -> None:
    """The share of each ray that lies before the first wall in or beside its cells."""
    rows, columns, _ = counts.shape
    for ray in range(len(rays)):
        x, y, dx, dy, steps = _walk(rays[ray, 0], rays[ray, 1], rays[ray, 2], rays[ray, 3], left, low)
        shares[ray], aside_x, aside_y = 1.0, int(abs(dx) < abs(dy)), int(abs(dx) >= abs(dy))
        for step in range(steps):
            column, row = (x + step * dx) >> _BITS, (y + step * dy) >> _BITS
            for aside in range(-2, 3 if 2 <= row < rows - 2 and 2 <= column < columns - 2 else -2):
                at = np.uint64(row + aside * aside_y), np.uint64(column + aside * aside_x)
                hits = int(counts[at[0], at[1], HITS])
                if hits >= WALL_HITS and 2 * HIT_WORTH * hits > counts[at[0], at[1], PASSES]:
                    shares[ray] = step / steps
            if shares[ray] < 1:
                break


@inlined
def _is_in_wall(counts: np.ndarray, row: int, column: int) -> bool:
    """Whether it borders on a cell that nobody has seen, or has solid cells on several sides."""
    solid = 0
    for near_row in range(max(row - 1, 0), min(row + 2, counts.shape[0])):
        for near_column in range(max(column - 1, 0), min(column + 2, counts.shape[1])):
            hits, passes = (
                int(counts[near_row, near_column, HITS]),
                int(counts[near_row, near_column, PASSES]),
            )
            if hits + passes == 0:
                return True
            solid += HIT_WORTH * hits > passes
    return solid >= 4


@kernel
def classify(counts: Counts, cells: Cells, low: int, high: int, left: int, right: int) -> None:
    """In a box, overwrite the cells that the counts decide with 0 for free or 100 for occupied.

    Within a wall, hits count for more: the passes there only grazed it.
    """
    for row in range(low, high):
        for column in range(left, right):
            hits, passes = int(counts[row, column, HITS]), int(counts[row, column, PASSES])
            if hits + passes >= (1 if cells[row, column] < 0 else OVERRULING_SCANS):
                grazed = GRAZED_HIT_WORTH * hits > passes and _is_in_wall(counts, row, column)
                cells[row, column] = 100 if grazed or HIT_WORTH * hits > passes else 0
