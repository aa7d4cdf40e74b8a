"""A* over cells with costs.

It runs from the goal to the start. All eight steps of an expansion then enter the expanded cell, so they
need one cost, and that is read straight from the caller's array.
"""

from typing import Annotated

import numpy as np

from .astar_frontier import (
    BATCH,
    COLUMN,
    DIAGONAL,
    FULL_CREDIT,
    MOST_FOUND,
    QUEUED,
    ROW,
    SOURCE,
    STRAIGHT,
    TARGET,
    WIDTH,
    Cell,
    Frontier,
    Heads,
    Longs,
    cell_at,
    has_room,
    put,
    row_and_column,
    signed,
    take,
    unsigned,
)
from .astar_lanes import add_eight, nonzero_block, raise_three
from .jit import Vector, array, inlined, kernel

# A set of neighbours is nine bits: a 3 × 3 block of cells, row after row. Such sets index these tables.
_CENTRE = 2**4
_SETS = (np.arange(512)[:, None] >> np.arange(9) & 1).astype(bool)
_BLOCKS = _SETS.reshape(-1, 3, 3)
_UNCUT = _BLOCKS & _BLOCKS[:, 1:2] & _BLOCKS[:, :, 1:2]  # a corner needs the two cells beside it
_ALLOWED = (_UNCUT.reshape(-1, 9) @ 2 ** np.arange(9) & ~_CENTRE).astype(np.int16)
_SIZES = _SETS.sum(axis=1).astype(np.int8)
_OFFSETS = np.add.outer((-ROW, 0, ROW), (-COLUMN, 0, COLUMN)).ravel()
_STEPS = _OFFSETS[np.argsort(~_SETS, kind="stable")[:, :8]].ravel()  # eight for each set, its members first

_NO_SINGLES, _NO_DOUBLES = np.empty(0, np.float32), np.empty(0)

_Weights = Annotated[np.ndarray, array(np.uint8, 1)]
_Singles = Annotated[np.ndarray, array(np.float32, 1)]


class Search:
    """A search that runs in slices, so that its caller can do other work between them.

    `weights` is the grid with a border of zeros round it. 0 blocks a cell, and any other value is its
    cost, unless `costs` gives those: float32 or float64, without a border. `start` and `goal` count from
    inside the border. No open cell may cost less than `cheapest` or more than `dearest`.
    """

    def __init__(
        self,
        weights: np.ndarray,
        start: Cell,
        goal: Cell,
        cheapest: float,
        dearest: float,
        costs: np.ndarray = _NO_SINGLES,
    ) -> None:
        flat = costs.ravel()
        singles, doubles = (flat, _NO_DOUBLES) if flat.dtype == np.float32 else (_NO_SINGLES, flat)
        self._grid = (weights.ravel(), singles, doubles, float(cheapest))
        self._frontier = Frontier(weights.shape, goal, start, dearest / cheapest)

    def advance(self, cells: int) -> bool:
        """Expand about this many cells at most. True: the search is over."""
        _search(*self._grid, *self._frontier.arrays(), cells)
        return not self._frontier.state[QUEUED]

    def route(self) -> np.ndarray:
        return _trace(*self._grid, self._frontier.state, self._frontier.credits)


@inlined
def _cost(weights: _Weights, singles: _Singles, doubles: Vector, place: int, width: int) -> float:
    row, column = row_and_column(place)
    inner = unsigned((row - 1) * (width - 2) + column - 1)
    if len(singles):
        return singles[inner]
    return doubles[inner] if len(doubles) else weights[cell_at(place, width)]


@inlined
def _even(cost: float) -> int:
    return (int(cost) + 1) & -2


@kernel
def _search(
    weights: _Weights,
    singles: _Singles,
    doubles: Vector,
    cheapest: float,
    state: Longs,
    credits: Longs,
    heads: Heads,
    entries: Longs,
    budget: int,
) -> None:
    width, origin = state[WIDTH], cell_at(state[SOURCE], state[WIDTH])
    batch, found = np.empty(BATCH, np.int64), np.empty(MOST_FOUND, np.int64)
    if weights[origin] and weights[cell_at(state[TARGET], width)] and not credits[origin]:
        credits[origin], found[0] = FULL_CREDIT, state[SOURCE]
        put(state, credits, heads, entries, found, signed(1))
    straight_step, diagonal_step = float(state[STRAIGHT]), float(state[DIAGONAL])
    while state[QUEUED] and budget > 0 and has_room(state, entries):
        taken, count = take(state, credits, heads, entries, batch), 0
        for index in range(taken):
            place = batch[index]
            cell = signed(cell_at(place, width))
            cost = _cost(weights, singles, doubles, place, width) / cheapest
            credit, moves = (
                credits[unsigned(cell)] & -2,
                _ALLOWED[unsigned(nonzero_block(weights, cell, width))],
            )
            straight, diagonal = credit - _even(cost * straight_step), credit - _even(cost * diagonal_step)
            raised = raise_three(credits, cell - width - 1, diagonal, straight, moves & 7)
            raised |= raise_three(credits, cell - 1, straight, straight, moves >> 3 & 7) << 3
            raised |= raise_three(credits, cell + width - 1, diagonal, straight, moves >> 6) << 6
            add_eight(found, count, _STEPS, 8 * raised, place)
            count += _SIZES[unsigned(raised)]
        put(state, credits, heads, entries, found, count)
        budget -= taken


@kernel
def _trace(
    weights: _Weights, singles: _Singles, doubles: Vector, cheapest: float, state: Longs, credits: Longs
) -> np.ndarray:
    """Walk from the start, each time to the neighbour that leaves the most credit."""
    width, place = state[WIDTH], state[TARGET]
    if not credits[cell_at(place, width)]:
        return np.empty((0, 2), np.int64)
    places = [place]
    while place != state[SOURCE]:
        best, most = place, 0
        for down in (0, -ROW, ROW):
            for across in (0, -COLUMN, COLUMN):
                near = place + down + across
                credit = credits[cell_at(near, width)] & -2
                beside = weights[cell_at(place + down, width)] and weights[cell_at(place + across, width)]
                if credit > most and beside and near != place:
                    cost = _cost(weights, singles, doubles, near, width) / cheapest
                    credit -= _even(cost * state[DIAGONAL if down and across else STRAIGHT])
                    if credit > most:
                        best, most = near, credit
        place = best
        places.append(place)
    route = np.empty((len(places), 2), np.int64)
    for index, place in enumerate(places):
        row, column = row_and_column(place)
        route[index, 0], route[index, 1] = row - 1, column - 1
    return route
