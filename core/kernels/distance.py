"""The exact Euclidean distance transform, after Felzenszwalb and Huttenlocher.

OpenCV has one, but its last bit depends on where the arrays lie in memory, which breaks a replay.
"""

import math
from typing import Annotated

import numpy as np

from .jit import array, kernel

_Mask = Annotated[np.ndarray, array(np.bool_, 2)]
_Distances = Annotated[np.ndarray, array(np.float32, 2, writable=True)]


def cells_to_nearest(marked: np.ndarray) -> np.ndarray:
    """From each cell's centre to that of the nearest marked cell, as float32. With none marked, far away."""
    distances = np.empty(marked.shape, np.float32)
    if marked.size:
        _along_columns(np.ascontiguousarray(marked, bool), distances)
        _along_rows(distances)
    return distances


@kernel
def _along_columns(marked: _Mask, distances: _Distances) -> None:
    rows, columns = marked.shape
    far, zero, one = np.float32(rows + columns), np.float32(0), np.float32(1)
    for row in range(rows):
        for column in range(columns):
            above = distances[row - 1, column] + one if row else far
            distances[row, column] = zero if marked[row, column] else above
    for row in range(rows - 2, -1, -1):
        for column in range(columns):
            distances[row, column] = min(distances[row, column], distances[row + 1, column] + one)


@kernel
def _along_rows(distances: _Distances) -> None:
    """Each cell raises a parabola over its row, and the answer is their lower envelope."""
    columns = distances.shape[1]
    apexes, levels, begins = np.empty(columns), np.empty(columns), np.empty(columns + 1)
    for line in distances:
        top = -1
        for column in range(columns):
            level = np.float64(line[column]) ** 2 + column * column  # the parabola's value at column 0
            while top > 0 and level - levels[top] <= 2 * begins[top] * (column - apexes[top]):
                top -= 1
            begin = (level - levels[top]) / (2 * (column - apexes[top])) if top >= 0 else -math.inf
            top += 1
            apexes[top], levels[top], begins[top] = column, level, begin
        begins[top + 1], top = math.inf, 0
        for column in range(columns):
            while begins[top + 1] < column:
                top += 1
            line[column] = math.sqrt(levels[top] + column * (column - 2 * apexes[top]))
