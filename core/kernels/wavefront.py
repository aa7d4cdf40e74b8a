"""Distances along the floor from one cell to all others, by Dial's buckets.

A step costs 2 along a side and 3 along a diagonal, so only four distances are ever waiting.
"""

from typing import Annotated

import numpy as np

from .jit import array, kernel

_Mask = Annotated[np.ndarray, array(np.bool_, 2)]
_Costs = Annotated[np.ndarray, array(np.float32, 2, writable=True)]


def cells_from(passable: np.ndarray, start: tuple[int, int]) -> np.ndarray:
    """The length of the way to each cell, in cells; inf where there is none. No corner is cut."""
    if passable.ndim != 2 or not all(0 <= at < side for at, side in zip(start, passable.shape, strict=True)):
        raise ValueError(f"the start {start} is not a cell of a grid of shape {passable.shape}")
    lengths = np.full(passable.shape, np.inf, np.float32)
    _spread(np.ascontiguousarray(passable, bool), int(start[0]), int(start[1]), lengths)
    return lengths


@kernel
def _spread(passable: _Mask, start_row: int, start_column: int, lengths: _Costs) -> None:
    rows, columns = passable.shape
    buckets, sizes = np.empty((4, rows * columns), np.int32), np.zeros(4, np.int64)
    buckets[0, 0], sizes[0], lengths[start_row, start_column] = start_row * columns + start_column, 1, 0
    cost = 0
    while sizes[0] + sizes[1] + sizes[2] + sizes[3]:
        for index in range(sizes[cost % 4]):
            row, column = divmod(buckets[cost % 4, index], columns)
            if lengths[row, column] < cost / 2:
                continue
            for to_row in range(max(row - 1, 0), min(row + 2, rows)):
                for to_column in range(max(column - 1, 0), min(column + 2, columns)):
                    to_cost = cost + 2 + (to_row != row and to_column != column)
                    if (
                        to_cost / 2 < lengths[to_row, to_column]
                        and passable[to_row, to_column]
                        and passable[row, to_column]
                        and passable[to_row, column]
                    ):
                        lengths[to_row, to_column] = to_cost / 2
                        buckets[to_cost % 4, sizes[to_cost % 4]] = to_row * columns + to_column
                        sizes[to_cost % 4] += 1
        sizes[cost % 4] = 0
        cost += 1
