"""The open list and the bookkeeping that both grid searches share.

Costs are integers, so equally good routes tie exactly and few of them are explored. Entries are sorted
into buckets by their estimate, half a step wide. Estimates beyond the current block of buckets
wait in a radix heap, so the time does not grow with the costs.

A bucket is not sorted, so a cell is expanded again when a cheaper way to it turns up; that keeps the result
exact. While its estimates tie, the newest go first, which dives for the target. Otherwise it is emptied in
waves, since a dive would then correct the same cells over and over.

Cells go in and out in batches. That lets the loops do without branches on the data, whose mispredictions
are most of what a search would cost.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, cast

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from .jit import array, inlined

BATCH = 64
MOST_FOUND = 8 * BATCH  # from one batch
# A cell's credit is this less its cost so far. So 0 means unvisited, and fresh zero pages need no filling.
# Credits are even, and 1 is added while a cell stands expanded at its credit.
FULL_CREDIT = 2**62
# A place is a cell of the bordered grid in one number: its row, its column, and a tag in the low bits.
ROW, COLUMN = 2**32, 2**4

_PLACE, _ESTIMATE, _NEXT, _ENTRY = range(4)  # the fields of an entry, and its size; entry 0 ends a stack
# The fields of a search's state. It runs from SOURCE to TARGET, and the first two are the lengths of steps.
STRAIGHT, DIAGONAL, SOURCE, TARGET, WIDTH, QUEUED, _USED, _SPARE, _WAVE, _BUCKET, _BUCKET_BITS = range(11)
_ROOM = MOST_FOUND * _ENTRY
_BLOCK = 2**10  # buckets; the stack after theirs takes all later entries, and then come the radix heap's

Cell = tuple[int, int]
Longs = Annotated[np.ndarray, array(np.int64, 1, writable=True)]
Table = Annotated[np.ndarray, array(np.int64, 2, writable=True)]
Heads = Annotated[np.ndarray, array(np.int32, 1, writable=True)]

unsigned = cast(Callable[[Any], int], np.uint64)  # numba tests every signed index for being negative
signed = cast(Callable[[Any], int], np.int64)
_leading_zeros = cast(Callable[[int], int], leading_zeros)


class Frontier:
    """`shape` includes the border, and the cells count from inside it. `dearest` is the highest cost."""

    def __init__(self, shape: tuple[int, int], source: Cell, target: Cell, dearest: float) -> None:
        # Steps are as fine as they can be while the dearest possible route still fits in a credit.
        step_bits = min(30, 60 - math.ceil(math.log2(shape[0] * shape[1] * dearest)))
        ends = [(row + 1) * ROW + (column + 1) * COLUMN for row, column in (source, target)]
        steps = 2**step_bits, 2 * round(2**step_bits / math.sqrt(2))
        self.state = np.array((*steps, *ends, shape[1], 0, _ENTRY, 0, 0, 0, step_bits - 1), np.int64)
        self.credits = np.zeros(shape[0] * shape[1] + 1, np.int64)  # vector steps touch one more
        self.heads = np.zeros(_BLOCK + 64, np.int32)
        self.entries = np.zeros(2 * _ROOM, np.int64)

    def arrays(self) -> tuple[Longs, Longs, Heads, Longs]:
        """What a kernel takes, grown so that `has_room` holds."""
        if self.state[_USED] + _ROOM > len(self.entries):
            self.entries = np.concatenate((self.entries, np.zeros(3 * len(self.entries), np.int64)))
        return self.state, self.credits, self.heads, self.entries


@inlined
def row_and_column(place: int) -> Cell:
    return place >> 32, (place & (ROW - 1)) >> 4


@inlined
def cell_at(place: int, width: int) -> int:
    row, column = row_and_column(place)
    return unsigned(row * width + column)


@inlined
def has_room(state: Longs, entries: Longs) -> bool:
    return state[_USED] + _ROOM <= len(entries)


@inlined
def _spread(heads: Heads, entries: Longs, stack: int, lowest: int, bucket_bits: int) -> None:
    """Sort a stack into the block of bucket `lowest`, and past that by the highest differing bit."""
    entry, heads[stack] = signed(heads[stack]), 0
    while entry:
        bucket = entries[entry + _ESTIMATE] >> bucket_bits
        into = bucket % _BLOCK if bucket ^ lowest < _BLOCK else _BLOCK + 63 - _leading_zeros(bucket ^ lowest)
        entries[entry + _NEXT], heads[into], entry = heads[into], entry, entries[entry + _NEXT]


@inlined
def _open_next_block(heads: Heads, entries: Longs, bucket: int, bucket_bits: int) -> int:
    """Fill the buckets from the radix heap, once all are empty. Gives the lowest."""
    _spread(heads, entries, _BLOCK, bucket, bucket_bits)
    stack = _BLOCK
    while not heads[stack]:
        stack += 1
    lowest, entry = FULL_CREDIT, signed(heads[stack])
    while entry:
        lowest, entry = min(lowest, entries[entry + _ESTIMATE] >> bucket_bits), entries[entry + _NEXT]
    _spread(heads, entries, stack, lowest, bucket_bits)
    return lowest


@inlined
def put(state: Longs, credits: Longs, heads: Heads, entries: Longs, places: Longs, count: int) -> None:
    """Queue the first `count` places, by their cost so far plus the octile distance to the target."""
    straight, bend, width = state[STRAIGHT], state[DIAGONAL] - state[STRAIGHT], state[WIDTH]
    spare, used = state[_SPARE], state[_USED]
    first, bucket_bits = state[_BUCKET] & -_BLOCK, state[_BUCKET_BITS]
    target_row, target_column = row_and_column(state[TARGET])
    for index in range(count):
        place = places[index]
        row, column = row_and_column(place)
        rows, columns = abs(row - target_row), abs(column - target_column)
        left = straight * max(rows, columns) + bend * min(rows, columns)
        estimate = FULL_CREDIT - credits[cell_at(place, width)] + left
        if spare:
            entry, spare = spare, entries[unsigned(spare + _NEXT)]
        else:
            entry, used = used, used + _ENTRY
        stack = unsigned(min((estimate >> bucket_bits) - first, _BLOCK))
        entries[unsigned(entry + _PLACE)], entries[unsigned(entry + _ESTIMATE)] = place, estimate
        entries[unsigned(entry + _NEXT)], heads[stack] = heads[stack], entry
    state[_SPARE], state[_USED] = spare, used
    state[QUEUED] += count


@inlined
def take(state: Longs, credits: Longs, heads: Heads, entries: Longs, batch: Longs) -> int:
    """Fill `batch` with places to expand, and count them. The search is over once QUEUED is 0."""
    width, bucket, spare, wave = state[WIDTH], state[_BUCKET], state[_SPARE], state[_WAVE]
    while not (wave or heads[unsigned(bucket % _BLOCK)]):
        if (bucket + 1) % _BLOCK:
            bucket += 1
        else:
            bucket = _open_next_block(heads, entries, bucket, state[_BUCKET_BITS])
    stack, best = unsigned(bucket % _BLOCK), FULL_CREDIT - credits[cell_at(state[TARGET], width)]
    entry, taken, count = wave or signed(heads[stack]), 0, 0
    first, unequal = entries[entry + _ESTIMATE], 0
    while entry and taken < BATCH:
        place, estimate = entries[unsigned(entry + _PLACE)], entries[unsigned(entry + _ESTIMATE)]
        cell, below = cell_at(place, width), unsigned(entry + _NEXT)
        wanted = ~credits[cell] & (estimate < best)
        credits[cell] |= wanted
        batch[unsigned(count)] = place
        entry, entries[below], spare = entries[below], spare, entry
        taken, count, unequal = taken + 1, count + wanted, unequal | (estimate ^ first)
    if not wave:
        heads[stack], entry = (0, entry) if unequal else (entry, 0)
    state[_WAVE], state[_BUCKET], state[_SPARE] = entry, bucket, spare
    state[QUEUED] = state[QUEUED] - taken if bucket <= best >> state[_BUCKET_BITS] else 0
    return count
