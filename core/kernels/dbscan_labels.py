"""DBSCAN's last step: the labels that a search through the points in the caller's order would give."""

import numpy as np

from .dbscan_cells import Ints, Longs, find_run, mark, points_of, rank, tally
from .dbscan_cores import NOISE
from .dbscan_lanes import LANES, NO_LEAST, first_lanes, least, lowest_bit, near, point_at
from .dbscan_links import NO_CORE
from .jit import Matrix, helper


@helper
def label_cores(starts: Ints, kinds: Ints, parents: Ints, leaders: Ints, order: Ints, labels: Longs) -> None:
    """A cluster's number is the rank of its first core point among those of all clusters.

    It becomes the kind of each core point, and every point is labelled with its kind.
    """
    firsts, words = np.empty(len(leaders), np.int32), np.zeros((len(order) // 64 + 1, 2), np.int64)
    for cell in range(len(leaders)):
        root = np.uint64(cell if parents[cell] == NO_CORE else parents[cell])
        firsts[cell] = order[np.uint32(leaders[cell])]
        firsts[root] = min(firsts[root], firsts[cell])
    for cell in range(len(leaders)):
        if parents[cell] == cell:
            mark(words, firsts[cell])
    tally(words)
    for cell in range(len(leaders)):
        number = rank(words, firsts[np.uint32(max(parents[cell], 0))])
        point, end = points_of(starts, cell, cell + 1)
        while point < end:
            slot = np.uint64(point)
            kinds[slot] |= number  # NOISE has every bit set already
            labels[np.uint32(order[slot])] = kinds[slot]
            point += 1


@helper
def label_fringe(
    keys: Longs,
    rows: Longs,
    starts: Ints,
    coordinates: Matrix,
    eps_squared: float,
    kinds: Ints,
    fringe: np.ndarray,
    order: Ints,
    labels: Longs,
) -> None:
    """A point of the fringe takes the lowest number among the core points in its reach."""
    cursors = np.zeros(len(rows), np.int64)
    for entry in range(len(fringe)):
        point, cell, found_in = np.uint32(fringe[entry, 0]), np.uint32(fringe[entry, 1]), fringe[entry, 2]
        centre, best = point_at(coordinates, point), NO_LEAST
        while found_in:
            row = lowest_bit(found_in)
            found_in &= found_in - 1
            first, last = find_run(keys, cursors, row, keys[cell] + rows[row])
            other, stop = points_of(starts, first, last)
            while other < stop:
                hits = near(coordinates, other, centre, eps_squared) & first_lanes(stop - other)
                best = min(best, least(kinds, other, hits))
                other += LANES
        labels[np.uint32(order[point])] = NOISE if best == NO_LEAST else best
