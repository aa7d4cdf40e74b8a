"""Sorting 2D or 3D points into cells so small that any two points of one cell are neighbours.

Such a cell's neighbours lie up to two cells away. So a row along x is two cells wide and two high, and then
all neighbours are in three rows, or nine in 3D. A cell's key is its row, its x, and two bits for its place
across the row. Only occupied cells are stored, by key, so the part of a row near a cell is one short run.
"""

import math
from typing import Annotated

import numpy as np

from ..errors import ConfigError
from .dbscan_lanes import LANES, below, count_bits
from .jit import Matrix, Vector, array, helper, inlined, kernel

Ints = Annotated[np.ndarray, array(np.int32, 1, writable=True)]
Longs = Annotated[np.ndarray, array(np.int64, 1, writable=True)]

_REACH = 2
_SLACK = 1 - 1e-6  # covers the rounding of a cell's number, up to _MAX_SPAN
_MAX_SPAN = 2.0**28
_MAX_KEY = 2.0**62
_BULK_SPAN = 2**15
_LAST_KEY = 2**63 - 1
_BLOCK = 48  # whole points and whole vectors, in both 2D and 3D
# Steps in (y, z) to the rows round a row. 2D has the first three.
_ROWS = np.array(((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1)))


def number_cells(points: np.ndarray, eps: float, keys: np.ndarray) -> tuple[np.ndarray, int]:
    """Write the key of each point's cell. Gives the rows, and the bits in a key.

    The rows are what to add to a key to reach its own row and each row round it, nearest first.
    """
    side = _SLACK * eps / math.sqrt(points.shape[1])
    rows, key_bits = _number_cells(points, side, keys)
    if not key_bits:
        if not np.isfinite(points).all():
            raise ConfigError("points must be finite, but hold NaN or inf")
        rows, key_bits = _number_cells(_squeeze(points, side), 1.0, keys)
    if not key_bits:
        raise ConfigError(f"points fill over 2^62 cells of eps {eps:g}; raise eps or pass fewer points")
    return rows, key_bits


@inlined
def find_run(keys: np.ndarray, cursors: np.ndarray, row: int, middle: int) -> tuple[int, int]:
    """The range of cells in the row of the key `middle` and near it in x. For a row, `middle` never falls."""
    low = (middle & -4) - 4 * _REACH
    high, first = low + 4 * (2 * _REACH + 1), cursors[np.uint64(row)]
    passed, reached = count_bits(below(keys, first, low)), count_bits(below(keys, first, high))
    end = first + reached
    first += passed
    while reached == LANES:
        first += count_bits(below(keys, end, low))
        reached = count_bits(below(keys, end, high))
        end += reached
    cursors[np.uint64(row)] = first
    return first, end


@inlined
def points_of(starts: np.ndarray, first_cell: int, end_cell: int) -> tuple[int, int]:
    return starts[np.uint64(first_cell)], starts[np.uint64(end_cell)]


def _squeeze(points: np.ndarray, side: float) -> np.ndarray:
    """Each point's cell on each axis, with the empty space beyond the bulk of the points left out."""
    cells = np.empty_like(points)
    for values, numbers in zip(points.T, cells.T, strict=True):
        sample = np.sort(values[:: len(values) // 64 + 1])
        with np.errstate(over="ignore"):
            steps = np.floor((values - sample[len(sample) // 2]) / side)
        numbers[:] = steps
        for sign, far in ((1, steps > _BULK_SPAN), (-1, steps < -_BULK_SPAN)):
            distinct, which = np.unique(sign * values[far], return_inverse=True)
            numbers[far] = sign * (_BULK_SPAN + _pack(distinct, side)[which])
    return cells


@kernel
def _pack(rising: Vector, side: float) -> np.ndarray:
    """Count cells from 1, and begin each at the first value that the last one can't hold."""
    numbers, number, begin = np.empty(len(rising)), 0, -math.inf
    for index in range(len(rising)):
        if rising[index] - begin > side:
            number, begin = number + 1, rising[index]
        numbers[index] = number
    return numbers


@inlined
def _bound(values: np.ndarray, axes: int, low: np.ndarray, high: np.ndarray) -> bool:
    """Put each axis's range at the front of `low` and `high`, and say if all is finite."""
    finite = True
    for lane in range(_BLOCK):
        low[lane], high[lane] = math.inf, -math.inf
    for first in range(0, len(values), _BLOCK):
        for lane in range(min(_BLOCK, len(values) - first)):
            value = values[np.uint64(first + lane)]
            low[lane] = value if value < low[lane] else low[lane]
            high[lane] = value if value > high[lane] else high[lane]
            finite &= abs(value) < math.inf
    for lane in range(_BLOCK - 1, axes - 1, -1):
        low[lane - axes] = min(low[lane - axes], low[lane])
        high[lane - axes] = max(high[lane - axes], high[lane])
    return finite


@kernel
def _number_cells(points: Matrix, side: float, keys: Longs) -> tuple[np.ndarray, int]:
    """Write each point's key. Gives the rows and the bits in a key, which are 0 if the box is too big."""
    count, axes = points.shape
    values, scale = points.reshape(points.size), 1 / side
    low, high, rows = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(3 if axes == 2 else 9, np.int64)
    finite = _bound(values, axes, low, high)
    x, y, z = low[0], low[1], low[2]
    # A margin keeps the runs of different rows apart.
    width = np.floor((high[0] - x) * scale) + 1 + _REACH
    depth = np.floor((high[1] - y) * scale / 2) + 2
    height = np.floor((high[2] - z) * scale / 2) + 1 if axes == 3 else 1.0
    if not finite or width + depth + height > _MAX_SPAN or 4 * width * depth * height > _MAX_KEY:
        return rows, 0
    per_y, per_z = 4 * int(width), 4 * int(width) * int(depth)
    if axes == 2:
        for i in range(count):
            along, across = int((values[2 * i] - x) * scale), int((values[2 * i + 1] - y) * scale)
            keys[i] = (across >> 1) * per_y + 4 * along + (across & 1)
    else:
        for i in range(count):
            along, across = int((values[3 * i] - x) * scale), int((values[3 * i + 1] - y) * scale)
            up = int((values[3 * i + 2] - z) * scale)
            keys[i] = (up >> 1) * per_z + (across >> 1) * per_y + 4 * along + 2 * (up & 1) + (across & 1)
    for row in range(len(rows)):
        rows[row] = _ROWS[row, 0] * per_y + _ROWS[row, 1] * per_z
    return rows, math.frexp(4 * width * depth * height)[1]


@inlined
def mark(words: np.ndarray, value: int) -> None:
    """`words` ranks whole numbers without sorting. Column 0 has a bit for each, and column 1 is the tally."""
    words[np.uint32(value) >> 6, 0] |= 1 << (value & 63)


@inlined
def tally(words: np.ndarray) -> int:
    """Count the bits before each word, and give the total."""
    marked = 0
    for word in range(len(words)):
        words[word, 1] = marked
        marked += count_bits(words[word, 0])
    return marked


@inlined
def rank(words: np.ndarray, value: int) -> int:
    """How many marked numbers are less than `value`."""
    word = np.uint32(value) >> 6
    return words[word, 1] + count_bits(words[word, 0] & ((1 << (value & 63)) - 1))


@inlined
def _refine(keys: np.ndarray, shift: int, bits: int, ranks: np.ndarray, words: np.ndarray) -> int:
    """Append `bits` more bits of each key to its rank, and rank the results. Gives how many differ."""
    for i in range(len(keys)):
        ranks[i] = (ranks[i] << bits) | ((keys[i] >> shift) & ((1 << bits) - 1))
    for i in range(len(keys)):
        mark(words, ranks[i])
    distinct = tally(words)
    for i in range(len(keys)):
        ranks[i] = rank(words, ranks[i])
    return distinct


@helper
def sort_into_cells(points: Matrix, point_keys: Longs, key_bits: int) -> tuple[np.ndarray, ...]:
    """A counting sort by the key's rank. Ranking takes as many bits a pass as fit in two words a point.

    keys: one for each occupied cell, rising.
    starts: where each cell's points begin, and where the last one's end.
    coordinates: (axis, point), by cell and then in the caller's order.
    order: each point's index in the caller's array.
    """
    count, axes = points.shape
    ranks, cells = np.zeros(count, np.int32), 1
    while key_bits:
        room = math.frexp(min(128 * count, 2**31) / cells)[1] - 1
        bits = key_bits if key_bits <= room else max(room - 4, 4)  # a smaller table stays in the cache
        key_bits -= bits
        words = np.zeros(((cells << bits) // 64 + 1, 2), np.int64)
        cells = _refine(point_keys, key_bits, bits, ranks, words)

    keys, starts = np.empty(cells + LANES, np.int64), np.zeros(cells + 2, np.int32)
    for i in range(count):
        starts[np.uint32(ranks[i]) + 2] += 1
    for cell in range(cells):
        starts[cell + 2] += starts[cell + 1]
    order = np.empty(count, np.int32)
    for i in range(count):
        slot = np.uint32(ranks[i]) + 1
        order[np.uint32(starts[slot])] = i
        starts[slot] += 1
    for cell in range(cells):
        keys[cell] = point_keys[np.uint32(order[np.uint32(starts[cell])])]
    coordinates = np.empty((axes, count + LANES))
    for point in range(count):
        source = np.uint32(order[point])
        coordinates[0, point], coordinates[1, point] = points[source, 0], points[source, 1]
        if axes == 3:
            coordinates[2, point] = points[source, 2]
    for spare in range(LANES):
        keys[cells + spare] = _LAST_KEY
        for axis in range(axes):
            coordinates[axis, count + spare] = math.nan
    return keys, starts[:-1], coordinates, order
