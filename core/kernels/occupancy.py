"""Counting, for each cell, the scans that hit it and those that passed through it."""

import math
from typing import Annotated

import numpy as np

from .jit import Matrix, array, kernel

HITS, PASSES, STAMP = range(3)
Counts = Annotated[np.ndarray, array(np.uint16, 3, writable=True)]
Flags = Annotated[np.ndarray, array(np.bool_, 1)]
Cells = Annotated[np.ndarray, array(np.int8, 2, writable=True)]

HIT_WORTH = 2  # passes; rays that graze a wall pass through its cells too
OVERRULING_SCANS = 3  # what fewer saw leaves a cell of an earlier map as it was


@kernel
def count_rays(
    counts: Counts, rays: Matrix, hits: Flags, left: int, low: int, stamp: int, change: int
) -> None:
    """Add `change` for one scan, once to a cell, where a hit outranks a pass. `stamp` is new with each call.

    A ray is x, y of its start and of its end, in cells. `left` and `low` place cell (0, 0), and are
    taken off after rounding: so the same call with a change of -1 undoes it, even after the grid has grown.
    """
    rows, columns, _ = counts.shape
    for ray in range(len(rays)):
        column, row = math.floor(rays[ray, 2]) - left, math.floor(rays[ray, 3]) - low
        if hits[ray] and 0 <= row < rows and 0 <= column < columns and counts[row, column, STAMP] != stamp:
            counts[row, column, STAMP] = stamp
            counts[row, column, HITS] += change
    for ray in range(len(rays)):
        x, y = rays[ray, 0], rays[ray, 1]
        dx, dy = rays[ray, 2] - x, rays[ray, 3] - y
        steps = max(abs(dx), abs(dy), 1e-9)
        dx, dy = dx / steps, dy / steps
        for step in range(int(steps)):  # short of the last cell, where noise in the range would eat the wall
            column, row = math.floor(x + step * dx) - left, math.floor(y + step * dy) - low
            if 0 <= row < rows and 0 <= column < columns and counts[row, column, STAMP] != stamp:
                counts[row, column, STAMP] = stamp
                counts[row, column, PASSES] += change


@kernel
def classify(counts: Counts, cells: Cells, low: int, high: int, left: int, right: int) -> None:
    """In a box, overwrite the cells that the counts decide with 0 for free or 100 for occupied."""
    for row in range(low, high):
        for column in range(left, right):
            hits, passes = int(counts[row, column, HITS]), int(counts[row, column, PASSES])
            if hits + passes >= (1 if cells[row, column] < 0 else OVERRULING_SCANS):
                cells[row, column] = 100 if HIT_WORTH * hits > passes else 0
