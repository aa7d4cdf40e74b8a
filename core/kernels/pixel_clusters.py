"""DBSCAN on the set pixels of a mask, with the labels that scikit-learn gives them in raster order.

It works on runs: stretches of a row, as (row, first column, end column, cluster). The disc round a pixel is
a stack of such stretches, so two runs of core pixels are linked if one overlaps the other once it is widened
by the disc's half-width at their distance in rows. The time grows with the plants' outlines, not their area.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, cast

import numpy as np

from .bit_images import Bits
from .dbscan_lanes import count_bits, lowest_bit
from .jit import array, helper, inlined, kernel, routine

ROW, FIRST, END, CLUSTER = range(4)
NOISE = -1

_signed = cast(Callable[[Any], int], np.int64)
_Longs = Annotated[np.ndarray, array(np.int64, 1)]
_Table = Annotated[np.ndarray, array(np.int32, 2)]
_OutTable = Annotated[np.ndarray, array(np.int32, 2, writable=True)]


def cluster_pixels(
    bits: np.ndarray, eps_px: float, min_samples: int, min_area_px: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The runs in raster order, and each cluster's box and area. Smaller clusters become noise."""
    runs = _cluster(bits, _half_widths(eps_px), min_samples)
    table = _measure(runs, min_area_px)
    return runs, table[:, :4].copy(), table[:, 4].copy()


@kernel
def paint(runs: _Table, image: _OutTable) -> None:
    for index in range(len(runs)):
        image[runs[index, ROW], runs[index, FIRST] : runs[index, END]] = runs[index, CLUSTER]


@lru_cache(16)
def _half_widths(eps_px: float) -> np.ndarray:
    """Of the disc, at 0, 1, 2... rows from its centre."""
    return np.array([math.isqrt(int(eps_px * eps_px) - rise * rise) for rise in range(int(eps_px) + 1)])


@inlined
def _changes(bits: np.ndarray, row: int, word: int) -> int:
    """The pixels that differ from their left neighbour."""
    here = bits[row, word]
    return _signed(here ^ (here << np.uint64(1) | bits[row, word - 1] >> np.uint64(63)))


@helper
def _find_runs(bits: np.ndarray) -> np.ndarray:
    """As (row, first column, end column)."""
    count = 0
    for row in range(len(bits)):
        for word in range(1, bits.shape[1]):
            count += count_bits(_changes(bits, row, word))
    runs, count = np.empty((count // 2, 3), np.int32), 0
    for row in range(len(bits)):
        for word in range(1, bits.shape[1]):
            changes = _changes(bits, row, word)
            while changes:
                runs[count >> 1, ROW] = row
                runs[count >> 1, FIRST + (count & 1)] = 64 * (word - 1) + lowest_bit(changes)
                changes &= changes - 1
                count += 1
    return runs


@routine
def _is_core(bits: np.ndarray, row: int, column: int, half_widths: np.ndarray, min_samples: int) -> bool:
    count = 0
    for turn in range(2 * len(half_widths) - 1):  # the widest rows first
        rise = (turn + 1) >> 1
        other = row + rise if turn & 1 else row - rise
        if 0 <= other < len(bits):
            first, end = 64 + column - half_widths[rise], 65 + column + half_widths[rise]
            while first < end:
                taken = min(end - first, 64 - (first & 63))
                word = bits[other, first >> 6] >> np.uint64(first & 63) << np.uint64(64 - taken)
                count += count_bits(_signed(word))
                first += taken
            if count >= min_samples:
                return True
    return False


@helper
def _split_cores(bits: np.ndarray, half_widths: np.ndarray, min_samples: int) -> np.ndarray:
    """Runs of core pixels, each its own cluster, and the other pixels one by one as noise."""
    whole = _find_runs(bits)
    # In a run this long, every pixel has enough neighbours in the run itself.
    long_enough = min_samples if min_samples <= half_widths[0] + 1 else 2**31
    room = 0
    for index in range(len(whole)):
        length = whole[index, END] - whole[index, FIRST]
        room += 1 if length >= long_enough else length
    runs, count = np.empty((room, 4), np.int32), 0
    for index in range(len(whole)):
        row, first, end = whole[index, ROW], whole[index, FIRST], whole[index, END]
        sure, column, extending = end - first >= long_enough, _signed(first), False
        while column < end:
            core = sure or _is_core(bits, row, column, half_widths, min_samples)
            if not (core and extending):
                runs[count, ROW], runs[count, FIRST] = row, column
                runs[count, CLUSTER] = count if core else NOISE
                count += 1
            column, extending = end if sure else column + 1, core
            runs[count - 1, END] = column
    return runs[:count]


@inlined
def _root(runs: np.ndarray, index: int) -> int:
    while runs[np.uint32(index), CLUSTER] != index:
        parent = runs[np.uint32(runs[np.uint32(index), CLUSTER]), CLUSTER]
        runs[np.uint32(index), CLUSTER] = parent
        index = parent
    return index


@routine
def _link_rows(runs: np.ndarray, first: int, end: int, other: int, other_end: int, half_width: int) -> None:
    """Union-find, with the earliest run of a cluster as its root."""
    for index in range(first, end):
        own = np.uint32(index)
        if runs[own, CLUSTER] == NOISE:
            continue
        while other < other_end and runs[np.uint32(other), END] + half_width <= runs[own, FIRST]:
            other += 1
        near = np.uint32(other)
        while near < min(other_end, index) and runs[near, FIRST] < runs[own, END] + half_width:
            if runs[near, CLUSTER] != runs[own, CLUSTER] and runs[near, CLUSTER] != NOISE:
                one, two = _root(runs, index), _root(runs, _signed(near))
                runs[max(one, two), CLUSTER] = runs[own, CLUSTER] = min(one, two)
            near = np.uint32(near + 1)


@routine
def _lowest_near(runs: np.ndarray, starts: np.ndarray, index: int, half_widths: np.ndarray) -> int:
    """The lowest cluster with a core pixel in reach of this lone pixel."""
    row, column, lowest = runs[index, ROW], runs[index, FIRST], len(runs)
    for other in range(max(row - len(half_widths) + 1, 0), min(row + len(half_widths), len(starts) - 1)):
        half_width, near, high = half_widths[abs(other - row)], starts[other], starts[other + 1]
        while near < high:
            middle = (near + high) >> 1
            near, high = (middle + 1, high) if runs[middle, END] + half_width <= column else (near, middle)
        while near < starts[other + 1] and runs[near, FIRST] <= column + half_width:
            if runs[near, CLUSTER] >= 0:
                lowest = min(lowest, runs[near, CLUSTER])
            near += 1
    return lowest if lowest < len(runs) else NOISE


@kernel
def _cluster(bits: Bits, half_widths: _Longs, min_samples: int) -> np.ndarray:
    runs = _split_cores(bits, half_widths, min_samples)
    starts = np.zeros(len(bits) + 1, np.int64)
    for index in range(len(runs)):
        starts[runs[index, ROW] + 1] = index + 1
    for row in range(len(bits)):
        starts[row + 1] = max(starts[row + 1], starts[row])
        for rise in range(min(len(half_widths), row + 1)):
            other = row - rise
            _link_rows(
                runs, starts[row], starts[row + 1], starts[other], starts[other + 1], half_widths[rise]
            )
    count = 0
    for index in range(len(runs)):  # a run's parent comes before it, and so has its number already
        parent = runs[index, CLUSTER]
        if parent != NOISE:
            runs[index, CLUSTER] = count if parent == index else runs[parent, CLUSTER]
            count += parent == index
    for index in range(len(runs)):  # border pixels stay negative for now, so that they pass nothing on
        if runs[index, CLUSTER] == NOISE:
            runs[index, CLUSTER] = -2 - _lowest_near(runs, starts, index, half_widths)
    for index in range(len(runs)):
        runs[index, CLUSTER] = max(runs[index, CLUSTER], -2 - runs[index, CLUSTER])
    return runs


@kernel
def _measure(runs: _OutTable, min_area_px: int) -> np.ndarray:
    """Left, top, right, bottom and area of the clusters that are large enough, which it numbers anew."""
    count = 0
    for index in range(len(runs)):
        count = max(count, runs[index, CLUSTER] + 1)
    table, numbers, kept = np.zeros((count, 5), np.int64), np.empty(count, np.int32), 0
    for index in range(len(runs)):
        if runs[index, CLUSTER] != NOISE:
            entry, row, first, end = (
                table[runs[index, CLUSTER]],
                runs[index, 0],
                runs[index, 1],
                runs[index, 2],
            )
            if not entry[4]:
                entry[0], entry[1] = first, row
            entry[0], entry[2], entry[3] = min(entry[0], first), max(entry[2], end), row + 1
            entry[4] += end - first
    for cluster in range(count):
        numbers[cluster] = kept if table[cluster, 4] >= min_area_px else NOISE
        for column in range(5):
            table[kept, column] = table[cluster, column]
        kept += numbers[cluster] != NOISE
    for index in range(len(runs)):
        if runs[index, CLUSTER] != NOISE:
            runs[index, CLUSTER] = numbers[runs[index, CLUSTER]]
    return table[:kept]
