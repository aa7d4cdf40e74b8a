"""Shortest routes over a grid: 8-connected, with no corner cutting, and optimal."""

import math
import operator
from collections.abc import Iterable
from typing import Annotated, cast

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ConfigError
from .astar_costs import Search
from .astar_frontier import Cell, unsigned
from .astar_jumps import jump_route
from .jit import array, inlined, kernel

MAX_CELLS = 100_000_000
MAX_COST_RATIO = 1e6
_NARROWEST_PACKED = 8  # a narrower grid's bit planes would be mostly padding

_Blocked = Annotated[np.ndarray, array(np.uint8, 2)]
_Passable = Annotated[np.ndarray, array(np.uint8, 2, writable=True)]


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
    if grid.dtype.kind == "f" and not (math.isfinite(grid.min()) and math.isfinite(grid.max())):
        raise ConfigError("blocked must hold no NaN or infinity")
    grid = np.ascontiguousarray(grid, bool).view(np.uint8)
    first, last = _cell(start, "start", grid.shape), _cell(goal, "goal", grid.shape)
    terrain = None if costs is None else _terrain(grid, _numbers(costs, "costs"))
    if grid[first] or grid[last]:
        return np.empty((0, 2), np.int64)
    # A robot's map often lies in wide margins of unknown cells, which would take longer than the search.
    top, bottom = _open_rows(grid)
    grid, first, last = grid[top:bottom], (first[0] - top, first[1]), (last[0] - top, last[1])
    if terrain:
        passable, least, greatest, costs = terrain
        route = _finish(Search(passable[top : bottom + 2], first, last, least, greatest, costs[top:bottom]))
    elif min(grid.shape) >= _NARROWEST_PACKED:
        route = jump_route(grid, first, last)
    else:
        route = _finish(Search(np.pad(grid == 0, 1).view(np.uint8), first, last, cheapest=1, dearest=1))
    if top:
        route[:, 0] += top
    return route


def _finish(search: Search) -> np.ndarray:
    while not search.advance(MAX_CELLS):
        pass
    return search.route()


def _numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        numbers = np.asarray(values)
    except ValueError:
        raise ConfigError(f"{name} must be a rectangular array") from None
    if numbers.dtype.kind not in "biuf":
        raise ConfigError(f"{name} must hold only numbers")
    return numbers


def _cell(cell: ArrayLike, name: str, shape: tuple[int, ...]) -> Cell:
    try:
        row, column = map(operator.index, cast("Iterable[int]", cell))
    except (TypeError, ValueError):
        raise ConfigError(f"{name} must be two whole numbers, (row, column), not {cell!r:.60}") from None
    if not (0 <= row < shape[0] and 0 <= column < shape[1]):
        raise ConfigError(f"{name} ({row}, {column}) lies outside the grid of shape {shape}")
    return row, column


def _terrain(blocked: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, float, float, np.ndarray]:
    """The open cells inside a border, their least and greatest cost, and the costs as C-ordered floats."""
    if costs.shape != blocked.shape:
        raise ConfigError(f"costs has shape {costs.shape}, but blocked has {blocked.shape}")
    single = np.can_cast(costs.dtype, np.float32)
    costs = np.ascontiguousarray(costs, np.float32 if single else np.float64)
    costs = costs if costs.flags.aligned else costs.copy()
    bits = costs.view(np.int32 if single else np.int64)
    passable = np.zeros((blocked.shape[0] + 2, blocked.shape[1] + 2), np.uint8)
    survey = _survey_singles if single else _survey_doubles
    extremes = survey(blocked, bits, passable)
    least, greatest, largest = np.array(extremes, bits.dtype).view(costs.dtype).tolist()
    if math.isnan(largest):
        raise ConfigError("costs must hold no NaN")
    if least == math.inf:  # no cell is open
        least = greatest = 1.0
    if least <= 0 or greatest / least > MAX_COST_RATIO:
        used = costs[passable[1:-1, 1:-1] > 0]
        span = f"they span {used.min():g} to {used.max():g}"
        raise ConfigError(f"costs must be positive and within a factor of {MAX_COST_RATIO:g}; {span}")
    return passable, least, greatest, costs


@inlined
def _is_solid(blocked: _Blocked, row: int) -> bool:
    least = np.uint8(1)
    for column in range(blocked.shape[1]):
        least = min(least, blocked[row, column])
    return bool(least)


@kernel
def _open_rows(blocked: _Blocked) -> tuple[int, int]:
    """From the first row with an open cell to just past the last. There must be one."""
    top, bottom = 0, len(blocked)
    while _is_solid(blocked, top):
        top += 1
    while _is_solid(blocked, bottom - 1):
        bottom -= 1
    return top, bottom


@inlined
def _survey(
    blocked: _Blocked, bits: np.ndarray, passable: _Passable, infinity: int, signless: int
) -> tuple[int, int, int]:
    """Mark the open cells. Give their least and greatest cost, and the largest magnitude of any cell's.

    Floats are compared by their bits, which vectorises: positive ones keep their order, negative ones lie
    below them, and NaN lies above infinity.
    """
    word = bits.dtype.type
    least, greatest, largest = word(infinity), word(0), word(0)
    for row in range(bits.shape[0]):
        for column in range(bits.shape[1]):
            cost = bits[row, column]
            is_open = (blocked[row, column] == 0) & (cost != word(infinity))
            passable[unsigned(row + 1), unsigned(column + 1)] = is_open
            least = min(least, cost if is_open else word(infinity))
            greatest = max(greatest, cost if is_open else word(0))
            largest = max(largest, word(cost & signless))
    return least, greatest, largest


@kernel
def _survey_singles(
    blocked: _Blocked, bits: Annotated[np.ndarray, array(np.int32, 2)], passable: _Passable
) -> tuple[int, int, int]:
    return _survey(blocked, bits, passable, 0x7F80 << 16, 2**31 - 1)


@kernel
def _survey_doubles(
    blocked: _Blocked, bits: Annotated[np.ndarray, array(np.int64, 2)], passable: _Passable
) -> tuple[int, int, int]:
    return _survey(blocked, bits, passable, 0x7FF0 << 48, 2**63 - 1)
