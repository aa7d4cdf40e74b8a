"""A* over a grid: 8-connected, with no corner cutting, and optimal.

Costs are integers, so equally good routes tie exactly and only one of them is explored. The open list
is a ring of buckets, each a sixteenth of a step wide. A bucket is a stack, not sorted, so a cell may be
expanded again when a cheaper way to it turns up; that keeps the result exact. A blocked border round
the grid saves every bounds test.
"""

import math
import operator
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ConfigError
from .jit import array, helper, kernel

MAX_CELLS = 100_000_000
MAX_COST_RATIO = 1e6  # with MAX_CELLS, this keeps the cost of any route within 63 bits

_STRAIGHT = 2**16
_DIAGONAL = round(_STRAIGHT * math.sqrt(2))
_BUCKET_BITS = 12
_ROWS, _COLUMNS = np.array((1, -1, 0, 0, 1, 1, -1, -1)), np.array((0, 0, 1, -1, 1, -1, 1, -1))
_BUCKET, _QUEUED, _SPARE, _USED = range(4)  # the counters of a search
_NO_COSTS = np.empty(0, np.float32)

Cell = tuple[int, int]
_Weights = Annotated[np.ndarray, array(np.uint8, 1)]
_Costs = Annotated[np.ndarray, array(np.float32, 1)]
_Longs = Annotated[np.ndarray, array(np.int64, 1, writable=True)]
_Heads = Annotated[np.ndarray, array(np.int32, 1, writable=True)]
_Entries = Annotated[np.ndarray, array(np.int32, 2, writable=True)]


def astar(
    blocked: ArrayLike, start: ArrayLike, goal: ArrayLike, costs: ArrayLike | None = None
) -> np.ndarray:
    """The cheapest route as (n, 2) rows and columns, both ends included; (0, 2) if there is none.

    A step costs its length, 1 or √2, times the entry of `costs` for the cell that it enters. Costs are
    positive, and an infinite one blocks its cell. A diagonal step needs both cells beside it open.
    """
    grid = _numbers(blocked, "blocked")
    if grid.ndim != 2 or not 0 < grid.size <= MAX_CELLS:
        raise ConfigError(f"blocked must be a 2D array of 1 to {MAX_CELLS:,} cells, not shape {grid.shape}")
    ends = _cell(start, "start", grid.shape), _cell(goal, "goal", grid.shape)
    passable = np.zeros((grid.shape[0] + 2, grid.shape[1] + 2), bool)
    np.logical_not(grid, out=passable[1:-1, 1:-1])
    scaled, dearest = (_NO_COSTS, 1.0) if costs is None else _scale(_numbers(costs, "costs"), passable)
    search = Search(passable.view(np.uint8), *ends, cheapest=1.0, dearest=dearest, costs=scaled)
    while not search.advance(MAX_CELLS):
        pass
    return search.route()


class Search:
    """A search that runs in slices, so that its caller can do other work between them.

    `weights` is the grid with a border of zeros round it. 0 blocks a cell, and any other value is its
    cost, unless `costs` gives those. `start` and `goal` count from inside the border.
    """

    def __init__(
        self,
        weights: np.ndarray,
        start: Cell,
        goal: Cell,
        cheapest: float,
        dearest: float,
        costs: np.ndarray = _NO_COSTS,
    ) -> None:
        width = weights.shape[1]
        self._start, self._goal = ((row + 1) * width + column + 1 for row, column in (start, goal))
        self._grid = (weights.ravel(), costs.ravel(), width, 1 / cheapest)
        # Twice the cost so far, plus 1 once the cell is expanded. 0 is unvisited: zero pages are free.
        self._reached = np.zeros(weights.size, np.int64)
        buckets = int((dearest / cheapest + 1) * _DIAGONAL) // 2**_BUCKET_BITS + 2
        self._heads = np.zeros(2 ** buckets.bit_length(), np.int32)
        self._entries = np.zeros((4096, 2), np.int32)  # a cell, and the entry under it; entry 0 ends a stack
        self._counters = np.zeros(4, np.int64)
        if weights.flat[self._start] and weights.flat[self._goal]:
            rows, columns = abs(start[0] - goal[0]), abs(start[1] - goal[1])
            bucket = (1 + _octile.py_func(rows, columns)) >> _BUCKET_BITS  # pyright: ignore[reportFunctionMemberAccess]
            self._reached[self._start], self._entries[1, 0] = 2, self._start
            self._heads[bucket % len(self._heads)] = 1
            self._counters[:] = bucket, 1, 0, 2

    def advance(self, cells: int) -> bool:
        """Expand up to this many cells. True: the search is over."""
        if self._counters[_USED] + 8 > len(self._entries):
            self._entries = np.concatenate((self._entries, np.zeros((3 * len(self._entries), 2), np.int32)))
        _expand(*self._grid, self._goal, self._reached, self._heads, self._entries, self._counters, cells)
        return not self._counters[_QUEUED]

    def route(self) -> np.ndarray:
        if not self._reached[self._goal]:
            return np.empty((0, 2), np.int64)
        cells = np.array(_trace(*self._grid, self._start, self._goal, self._reached)[::-1])
        return np.column_stack(np.divmod(cells, self._grid[2])) - 1


def _numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        numbers = np.asarray(values)
    except ValueError:
        raise ConfigError(f"{name} must be a rectangular array") from None
    if numbers.dtype.kind not in "biuf" or (numbers.dtype.kind == "f" and np.isnan(numbers).any()):
        raise ConfigError(f"{name} must hold only numbers, and no NaN")
    return numbers


def _cell(cell: ArrayLike, name: str, shape: tuple[int, ...]) -> Cell:
    try:
        row, column = map(operator.index, np.asarray(cell))
    except (TypeError, ValueError):
        raise ConfigError(f"{name} must be two whole numbers, (row, column), not {cell!r:.60}") from None
    if not (0 <= row < shape[0] and 0 <= column < shape[1]):
        raise ConfigError(f"{name} ({row}, {column}) lies outside the grid of shape {shape}")
    return row, column


def _scale(costs: np.ndarray, passable: np.ndarray) -> tuple[np.ndarray, float]:
    """Bordered costs whose least is 1, and their greatest. Infinite ones are cleared from `passable`."""
    inner = passable[1:-1, 1:-1]
    if costs.shape != inner.shape:
        raise ConfigError(f"costs has shape {costs.shape}, but blocked has {inner.shape}")
    least, greatest = float(costs.min()), float(costs.max())
    if not 0 < greatest <= least * MAX_COST_RATIO < math.inf:  # only then do the blocked cells' costs matter
        inner &= costs != math.inf
        used = costs[inner] if inner.any() else np.ones(1)
        least, greatest = float(used.min()), float(used.max())
    if least <= 0 or greatest > least * MAX_COST_RATIO:
        span = f"they span {least:g} to {greatest:g}"
        raise ConfigError(f"costs must be positive and within a factor of {MAX_COST_RATIO:g}; {span}")
    scaled = np.zeros(passable.shape, np.float32)
    with np.errstate(over="ignore"):
        np.divide(costs, least, out=scaled[1:-1, 1:-1], casting="unsafe")
    return scaled, greatest / least


@helper
def _octile(rows: int, columns: int) -> int:
    return _STRAIGHT * max(rows, columns) + (_DIAGONAL - _STRAIGHT) * min(rows, columns)


@kernel
def _expand(
    weights: _Weights,
    costs: _Costs,
    width: int,
    per_cost: float,
    goal: int,
    reached: _Longs,
    heads: _Heads,
    entries: _Entries,
    counters: _Longs,
    budget: int,
) -> None:
    bucket, queued, spare, used = counters[_BUCKET], counters[_QUEUED], counters[_SPARE], counters[_USED]
    ring, goal_row, goal_column = len(heads) - 1, goal // width, goal % width
    while queued and budget and used + 8 <= len(entries):
        entry = heads[bucket & ring]
        if not entry:
            bucket += 1
            if reached[goal] and reached[goal] >> (_BUCKET_BITS + 1) < bucket:
                queued = 0  # nothing that is left can beat the route in hand
            continue
        cell = entries[entry, 0]
        heads[bucket & ring], entries[entry, 1], spare = entries[entry, 1], spare, entry
        queued -= 1
        if reached[cell] & 1:
            continue
        reached[cell] |= 1
        so_far, row = reached[cell] >> 1, cell // width
        rows, columns = row - goal_row, cell - row * width - goal_column
        if reached[goal] and so_far + _octile(abs(rows), abs(columns)) >= reached[goal] >> 1:
            continue
        budget -= 1
        for move in range(8):
            down, across = _ROWS[move] * width, _COLUMNS[move]
            near = cell + down + across
            if not (weights[near] and weights[cell + down] and weights[cell + across]):
                continue
            cost = (costs[near] if len(costs) else weights[near]) * per_cost
            total = so_far + int(cost * (_STRAIGHT if move < 4 else _DIAGONAL) + 0.5)
            if reached[near] and total >= reached[near] >> 1:
                continue
            reached[near] = total << 1
            estimate = total + _octile(abs(rows + _ROWS[move]), abs(columns + across))
            slot = max(bucket, estimate >> _BUCKET_BITS) & ring
            if spare:
                entry, spare = spare, entries[spare, 1]
            else:
                entry, used = used, used + 1
            entries[entry, 0], entries[entry, 1], heads[slot] = near, heads[slot], entry
            queued += 1
    counters[_BUCKET], counters[_QUEUED], counters[_SPARE], counters[_USED] = bucket, queued, spare, used


@kernel
def _trace(
    weights: _Weights, costs: _Costs, width: int, per_cost: float, start: int, goal: int, reached: _Longs
) -> list[int]:
    """Walk back from the goal, each time to the neighbour from which the cell is cheapest to enter."""
    cells = [goal]
    while cells[-1] != start:
        cell, best, least = cells[-1], start, 2**63 - 1
        cost = (costs[cell] if len(costs) else weights[cell]) * per_cost
        for move in range(8):
            down, across = _ROWS[move] * width, _COLUMNS[move]
            near = cell + down + across
            total = (reached[near] >> 1) + int(cost * (_STRAIGHT if move < 4 else _DIAGONAL) + 0.5)
            if reached[near] and weights[cell + down] and weights[cell + across] and total < least:
                best, least = near, total
        cells.append(best)
    return cells
