"""A grid as four planes of bits, one for each heading, in which a jump is a count of trailing zeros.

A plane holds the grid line after line, turned so that its heading runs up the bits. Every line ends in
blocked padding, and blocked lines surround the grid, so no scan needs a bounds test.
"""

from collections.abc import Callable
from typing import Annotated, cast

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .astar_frontier import Longs, Table, row_and_column, unsigned
from .astar_lanes import nonzero_word
from .jit import array, inlined, kernel

EAST, SOUTH, WEST, NORTH = range(4)
_GUARD_LINES = 2
# The layout has these for each heading: the bit of its plane's first place, that plane's bits per row and
# per column, and the east plane's bits per step that way.
_FIRST, _PER_ROW, _PER_COLUMN, _PER_STEP, _FIELDS = range(5)
# The lower of each pair of neighbouring groups of 32, 16, ... 1 bits.
_LOWER_GROUPS = tuple((2**64 - 1) // (2 ** (32 >> level) + 1) for level in range(6))

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]
_Bytes = Annotated[np.ndarray, array(np.uint8, 2)]
_trailing_zeros = cast(Callable[[int], int], trailing_zeros)


def pack(blocked: np.ndarray) -> Planes:
    """The open cells, each plane's stops, and the layout, for a C-ordered grid of 64 bytes or more.

    A stop is a blocked cell or a jump point: a cell beside which a wall has just ended.
    """
    rows, columns = blocked.shape
    down, across = rows // 64 + 1, columns // 64 + 1
    words = 64 * down * across + 2 * _GUARD_LINES * max(down, across)
    floor, stops = np.zeros((2, words), np.int64), np.empty((4, words), np.int64)
    layout = np.empty(4 * _FIELDS, np.int64)
    _fill(blocked, floor, stops, layout)
    return floor, stops, layout


@inlined
def _field(layout: Longs, heading: int, field: int) -> int:
    return layout[unsigned(heading * _FIELDS + field)]


@inlined
def bit_at(layout: Longs, heading: int, place: int) -> int:
    row, column = row_and_column(place)
    first, per_row = _field(layout, heading, _FIRST), _field(layout, heading, _PER_ROW)
    return first + row * per_row + column * _field(layout, heading, _PER_COLUMN)


@inlined
def bits_towards(layout: Longs, heading: int) -> int:
    """How far a step moves in the east plane."""
    return _field(layout, heading, _PER_STEP)


@inlined
def is_open(floor: Table, bit: int) -> int:
    """1 or 0, for a bit of the east plane."""
    return floor[EAST, unsigned(bit >> 6)] >> (bit & 63) & 1


@inlined
def steps_to_stop(stops: Table, heading: int, bit: int) -> int:
    plane, first = unsigned(heading), bit + 1
    word = first >> 6
    ahead = stops[plane, unsigned(word)] & (-1 << (first & 63))
    while not ahead:
        word += 1
        ahead = stops[plane, unsigned(word)]
    return 64 * word + _trailing_zeros(ahead) - bit


@inlined
def _mark_stops(floor: np.ndarray, stride: int, forwards: np.ndarray, backwards: np.ndarray) -> None:
    words = len(floor)
    for word in range(stride + 1):
        forwards[word] = forwards[words - 1 - word] = backwards[word] = backwards[words - 1 - word] = -1
    for index in range(words - 2 * stride - 2):
        word = index + stride + 1
        ahead = back = ~floor[unsigned(word)]
        for side in (word - stride, word + stride):
            beside = floor[unsigned(side)]
            ahead |= beside & ~(beside << 1 | floor[unsigned(side - 1)] >> 63 & 1)
            back |= beside & ~(beside >> 1 & (2**63 - 1) | floor[unsigned(side + 1)] << 63)
        forwards[unsigned(word)], backwards[unsigned(words - 1 - word)] = ahead, _mirror(back)


@inlined
def _mirror(word: int) -> int:
    for level in range(6):
        size, lower = 32 >> level, _LOWER_GROUPS[level]
        word = (word & lower) << size | word >> size & lower
    return word


@inlined
def _transpose(block: np.ndarray) -> None:
    """Transpose 64 × 64 bits, by swapping the off-diagonal quarters of ever smaller squares."""
    for level in range(6):
        size = 32 >> level
        for pair in range(32):
            upper = unsigned(pair + (pair & -size))
            lower = upper + unsigned(size)
            differing = (block[upper] >> size ^ block[lower]) & _LOWER_GROUPS[level]
            block[upper] ^= differing << size
            block[lower] ^= differing


@kernel
def _fill(blocked: _Bytes, floor: Table, stops: Table, layout: Longs) -> None:
    (rows, columns), words = blocked.shape, floor.shape[1]
    down, across = rows // 64 + 1, columns // 64 + 1
    for row in range(rows):
        first = (row + _GUARD_LINES) * across
        for word in range((columns + 63) // 64):
            cell = row * columns + 64 * word
            read = min(cell, blocked.size - 64)
            floor[EAST, unsigned(first + word)] = ~nonzero_word(blocked, read) >> (cell - read)
        floor[EAST, unsigned(first + across - 1)] &= (1 << columns % 64) - 1
    block = np.empty(64, np.int64)
    for tier in range(down):
        for word in range(across):
            for line in range(64):
                block[line] = floor[EAST, unsigned((64 * tier + line + _GUARD_LINES) * across + word)]
            _transpose(block)
            for line in range(64):
                floor[SOUTH, unsigned((64 * word + line + _GUARD_LINES) * down + tier)] = block[line]
    for heading, stride in ((EAST, across), (SOUTH, down)):
        _mark_stops(floor[heading], stride, stops[heading], stops[heading + 2])
        per_row, per_column = (64 * stride, 1) if heading == EAST else (1, 64 * stride)
        first = 64 * stride * _GUARD_LINES - per_row - per_column  # places count from the border
        per_step = 1 if heading == EAST else 64 * across
        for field, value in enumerate((first, per_row, per_column, per_step)):
            layout[heading * _FIELDS + field], layout[(heading + 2) * _FIELDS + field] = value, -value
        layout[(heading + 2) * _FIELDS + _FIRST] += 64 * words - 1  # the opposite plane is this one backwards
