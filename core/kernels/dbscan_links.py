"""DBSCAN's second step: which cells form a cluster.

All core points of a cell share a cluster, so the clusters are a union-find forest over cells.
"""

import math

import numpy as np

from .dbscan_cells import Ints, Longs, find_run, points_of
from .dbscan_contact import in_contact
from .dbscan_cores import CORE
from .dbscan_lanes import LANES, below, count_bits, differs, first_lanes, lowest_bit, near, point_at
from .jit import Matrix, helper, inlined

NO_CORE = -1  # the parent of a cell without core points

_FEW_PAIRS = 2**12  # up to here, trying them all beats `in_contact`


@inlined
def _root(parents: np.ndarray, cell: int) -> int:
    """It writes only when it must, since a write stalls the next read of many lanes."""
    root = parents[np.uint64(cell)]
    while parents[np.uint32(root)] != root:
        next_up = parents[np.uint32(root)]
        parents[np.uint32(root)] = parents[np.uint32(next_up)]
        root = parents[np.uint64(cell)] = parents[np.uint32(next_up)]
    return root


@inlined
def _unite(parents: np.ndarray, root: int, other_root: int) -> int:
    """The earlier cell stays a root, so a parent always comes before its child."""
    earlier = min(root, other_root)
    parents[np.uint64(max(root, other_root))] = earlier
    return earlier


@inlined
def _flatten(parents: np.ndarray, cells: int) -> None:
    for cell in range(cells):
        parent = parents[cell]
        parents[cell] = min(parent, parents[np.uint64(cell if parent < 0 else parent)])


@helper
def _earlier(rows: np.ndarray) -> np.ndarray:
    """Joining is mutual, so a cell looks only at its own row and those before it, its own last."""
    earlier, count = np.zeros(len(rows) // 2 + 1, np.int64), 0
    for row in rows:
        if row < 0:
            earlier[count] = row
            count += 1
    return earlier


@inlined
def _leader(kinds: np.ndarray, span: tuple[int, int]) -> tuple[int, int]:
    """A cell's first core point, else any point; and 0, 1 or more if it has none, one or perhaps more."""
    point, end = span
    while True:
        cores = ~below(kinds, point, CORE) & first_lanes(end - point)
        if cores or point + LANES >= end:
            return point + (lowest_bit(cores) if cores else 0), count_bits(cores) + (point + LANES < end)
        point += LANES


@helper
def join_leaders(
    keys: Longs, rows: Longs, starts: Ints, coordinates: Matrix, eps_squared: float, kinds: Ints
) -> tuple[np.ndarray, ...]:
    """Join the cells whose leaders, their first core points, are neighbours. That does most of the work.

    Gives the forest, the leaders, and the cells whose other core points might join something more.
    """
    cells = len(starts) - 1
    parents, leaders = np.empty(cells + 2 * LANES, np.int32), np.empty(cells, np.int32)
    places, sizes = np.empty((len(coordinates), cells + LANES)), np.empty(cells + LANES, np.int8)
    for cell in range(cells):
        leaders[cell], sizes[cell] = _leader(kinds, points_of(starts, cell, cell + 1))
        parents[cell] = cell if sizes[cell] else NO_CORE
        x, y, z = point_at(coordinates, leaders[cell])
        places[len(places) - 1, cell] = z
        places[0, cell], places[1, cell] = x if sizes[cell] else math.nan, y
    earlier, cursors = _earlier(rows), np.zeros(len(rows), np.int64)
    unsure, listed = np.empty(cells, np.int32), 0
    for cell in range(cells):
        if sizes[cell] == 0:
            continue
        centre, root, open_cells = point_at(places, cell), cell, 0
        settled_below = 2 if sizes[cell] == 1 else 1  # two lone leaders leave no pair untried
        for row in range(len(earlier)):
            first, last = find_run(keys, cursors, row, keys[cell] + earlier[row])
            last = min(last, cell)
            while True:
                apart = first_lanes(last - first)
                hits = near(places, first, centre, eps_squared) & apart
                apart &= ~hits & ~below(sizes, first, settled_below)
                if root == cell and hits:
                    root = _root(parents, first + lowest_bit(hits))
                    hits &= hits - 1
                others = differs(parents, first, root)
                hits &= others
                while hits:
                    root = _unite(parents, root, _root(parents, first + lowest_bit(hits)))
                    hits &= hits - 1
                open_cells |= apart & others
                first += LANES
                if first >= last:
                    break
        parents[cell], unsure[listed] = root, cell
        listed += open_cells != 0
    _flatten(parents, cells)
    return parents, leaders, unsure[:listed]


@inlined
def _apart(parents: np.ndarray, first: int, root: int) -> int:
    return differs(parents, first, root) & differs(parents, first, NO_CORE)


@inlined
def _any_pair(
    coordinates: np.ndarray, kinds: np.ndarray, ours: tuple[int, int], theirs: tuple[int, int], limit: float
) -> bool:
    for other in range(theirs[0], theirs[1], LANES):
        cores = ~below(kinds, other, CORE) & first_lanes(theirs[1] - other)
        for point in range(ours[0], ours[1]):
            hits = near(coordinates, other, point_at(coordinates, point), limit) & cores
            if hits and kinds[np.uint64(point)] == CORE:
                return True
    return False


@inlined
def _copy_cores(
    coordinates: np.ndarray, kinds: np.ndarray, span: tuple[int, int], places: np.ndarray, count: int
) -> int:
    for point in range(span[0], span[1]):
        for axis in range(len(places)):
            places[axis, count] = coordinates[axis, point]
        count += kinds[point] == CORE
    return count


@helper
def join_rest(
    keys: Longs,
    rows: Longs,
    starts: Ints,
    coordinates: Matrix,
    eps_squared: float,
    kinds: Ints,
    parents: Ints,
    unsure: Ints,
) -> None:
    """Try all core points of the nearby cells that are still apart. Leaves each cell's root as its parent."""
    cursors, earlier = np.zeros(len(rows), np.int64), _earlier(rows)
    for cell in unsure:
        root, ours = _root(parents, cell), points_of(starts, cell, cell + 1)
        for row in range(len(earlier)):
            first, last = find_run(keys, cursors, row, keys[cell] + earlier[row])
            apart = _apart(parents, first, root) | _apart(parents, first + LANES, root) << LANES
            apart &= (1 << (min(last, cell) - first)) - 1  # a run has 20 cells at most
            while apart:
                other = first + lowest_bit(apart)
                apart &= apart - 1
                other_root, theirs = _root(parents, other), points_of(starts, other, other + 1)
                if other_root == root:
                    continue
                size, other_size = ours[1] - ours[0], theirs[1] - theirs[0]
                if size * other_size <= _FEW_PAIRS:
                    touching = _any_pair(coordinates, kinds, ours, theirs, eps_squared)
                else:
                    places = np.empty((len(coordinates), size + other_size + LANES))
                    split = _copy_cores(coordinates, kinds, ours, places, 0)
                    count = _copy_cores(coordinates, kinds, theirs, places, split)
                    touching = in_contact(places, split, count, eps_squared)
                if touching:
                    root = _unite(parents, root, other_root)
    _flatten(parents, len(starts) - 1)
