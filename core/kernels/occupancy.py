"""Counting, for each cell, the scans that hit it and those that passed through it.

A ray is a row of x, y at its start and x, y at its end, in cells. `left` and `low` place cell (0, 0). They are
taken off after rounding, so that a ray crosses the same cells after the grid has grown.
"""

import math
from typing import Annotated

import numpy as np

from .jit import Matrix, OutMatrix, OutVector, Vector, array, kernel

HITS, PASSES, STAMP = range(3)
Counts = Annotated[np.ndarray, array(np.uint16, 3, writable=True)]
Ranges = Annotated[np.ndarray, array(np.float32, 1)]
Cells = Annotated[np.ndarray, array(np.int8, 2, writable=True)]

HIT_WORTH = 2  # in passes; rays that graze a wall pass through its cells too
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


@kernel
def count_rays(counts: Counts, left: int, low: int, rays: Matrix, hit: bool, stamp: int, change: int) -> None:
    """Add `change` for one scan, once to a cell, where a hit outranks a pass. `stamp` is new with each call."""
    rows, columns, _ = counts.shape
    for kind in range(HITS if hit else PASSES, STAMP):
        for ray in range(len(rays)):
            x, y, dx, dy = (
                rays[ray, 0],
                rays[ray, 1],
                rays[ray, 2] - rays[ray, 0],
                rays[ray, 3] - rays[ray, 1],
            )
            if math.isnan(dx):
                continue
            if kind == HITS:
                x, y, count = rays[ray, 2], rays[ray, 3], 1
            else:  # short of the last cell, where noise in the range would eat the wall
                steps = max(abs(dx), abs(dy), 1e-9)
                dx, dy, count = dx / steps, dy / steps, int(steps)
            for step in range(count):
                column, row = math.floor(x + step * dx) - left, math.floor(y + step * dy) - low
                if 0 <= row < rows and 0 <= column < columns and counts[row, column, STAMP] != stamp:
                    counts[row, column, STAMP] = stamp
                    counts[row, column, kind] += change


@kernel
def stop_at_walls(counts: Counts, left: int, low: int, rays: Matrix, shares: OutVector) -> None:
    """The share of each ray that lies before the first wall in or beside its cells."""
    rows, columns, _ = counts.shape
    for ray in range(len(rays)):
        x, y, dx, dy = rays[ray, 0], rays[ray, 1], rays[ray, 2] - rays[ray, 0], rays[ray, 3] - rays[ray, 1]
        shares[ray], steps = 1.0, max(abs(dx), abs(dy), 1e-9)
        aside_x, aside_y = (0, 1) if abs(dx) > abs(dy) else (1, 0)
        for step in range(0 if math.isnan(dx) else int(steps)):
            for aside in range(-2, 3):
                column = math.floor(x + step * dx / steps) - left + aside * aside_x
                row = math.floor(y + step * dy / steps) - low + aside * aside_y
                if 0 <= row < rows and 0 <= column < columns:
                    hits = int(counts[row, column, HITS])
                    if hits >= WALL_HITS and 2 * HIT_WORTH * hits > counts[row, column, PASSES]:
                        shares[ray] = step / steps
            if shares[ray] < 1:
                break


@kernel
def classify(counts: Counts, cells: Cells, low: int, high: int, left: int, right: int) -> None:
    """In a box, overwrite the cells that the counts decide with 0 for free or 100 for occupied."""
    for row in range(low, high):
        for column in range(left, right):
            hits, passes = int(counts[row, column, HITS]), int(counts[row, column, PASSES])
            if hits + passes >= (1 if cells[row, column] < 0 else OVERRULING_SCANS):
                cells[row, column] = 100 if HIT_WORTH * hits > passes else 0
