"""Distances along the floor from one cell to all others, by Dial's buckets.

A step costs 2 along a side and 3 along a diagonal, so only four distances are ever waiting.
"""

from collections.abc import Generator
from typing import Annotated

import numpy as np

from .jit import array, kernel

_Mask = Annotated[np.ndarray, array(np.bool_, 2)]
_Costs = Annotated[np.ndarray, array(np.float32, 2, writable=True)]
_Buckets = Annotated[np.ndarray, array(np.int32, 2, writable=True)]
_Sizes = Annotated[np.ndarray, array(np.int64, 1, writable=True)]

CELLS_PER_SLICE = 1_000_000


def cells_from(passable: np.ndarray, start: tuple[int, int]) -> Generator[None, None, np.ndarray]:
    """The length of the way to each cell, in cells; inf where there is none. No corner is cut.

    It yields between slices of the work.
    """
    if passable.ndim != 2 or not all(0 <= at < side for at, side in zip(start, passable.shape, strict=True)):
        raise ValueError(f"the start {start} is not a cell of a grid of shape {passable.shape}")
    lengths = np.full(passable.shape, np.inf, np.float32)
    buckets, sizes = np.zeros((4, passable.size), np.int32), np.array((1, 0, 0, 0), np.int64)
    buckets[0, 0], lengths[start] = start[0] * passable.shape[1] + start[1], 0
    passable, cost = np.ascontiguousarray(passable, bool), 0
    while sizes.any():
        cost = _spread(passable, lengths, buckets, sizes, cost, CELLS_PER_SLICE)
        yield
    return lengths


@kernel
def _spread(
    passable: _Mask, lengths: _Costs, buckets: _Buckets, sizes: _Sizes, cost: int, budget: int
) -> int:
    """Empty the buckets from `cost` on, for about `budget` cells. Returns the cost to go on with."""
    rows, columns = passable.shape
    while budget > 0 and sizes[0] + sizes[1] + sizes[2] + sizes[3]:
        budget -= sizes[cost % 4]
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
    return cost
