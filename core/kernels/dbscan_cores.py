"""DBSCAN's first step: which points are core points."""

import numpy as np

from .dbscan_cells import Ints, Longs, find_run, points_of
from .dbscan_lanes import LANES, count_bits, first_lanes, near, point_at
from .jit import Matrix, helper

CORE, NOISE = 0, -1  # a point's kind

_SIDE_ROWS = 4  # the rows after these touch a cell's own only at an edge


@helper
def find_cores(
    keys: Longs, rows: Longs, starts: Ints, coordinates: Matrix, eps_squared: float, min_samples: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's kind, and the fringe: the points that have neighbours, but too few.

    A line of the fringe is a point, its cell, and a bit for each row that holds a neighbour.
    A full cell needs no distances, and in a crowd the points stored beside a point settle it.
    """
    kinds, cursors = np.zeros(starts[-1] + LANES, np.int32), np.zeros(len(rows), np.int64)
    fringe, doubtful = np.empty((starts[-1], 3), np.int32), 0
    for cell in range(len(starts) - 1):
        begin, end = points_of(starts, cell, cell + 1)
        if end - begin < min_samples:
            for point in range(begin, end):
                beside = near(
                    coordinates, max(point - LANES // 2, 0), point_at(coordinates, point), eps_squared
                )
                fringe[np.uint64(doubtful), 0], fringe[np.uint64(doubtful), 1] = point, cell
                doubtful += count_bits(beside) < min_samples
    kept = 0
    for entry in range(doubtful):
        point, cell = np.uint32(fringe[entry, 0]), np.uint32(fringe[entry, 1])
        centre, key, found, found_in = point_at(coordinates, point), keys[cell], 0, 0
        for row in range(len(rows)):
            first, last = find_run(keys, cursors, row, key + rows[row])
            other, stop = points_of(starts, first, last)
            before = found if row else 1  # the point itself is in row 0
            while True:
                found += count_bits(near(coordinates, other, centre, eps_squared) & first_lanes(stop - other))
                other += LANES
                if other >= stop or found >= min_samples:
                    break
            found_in |= (found > before) << row
            if row == _SIDE_ROWS and found >= min_samples:  # asking after every row costs more than it saves
                break
        kinds[point] = CORE if found >= min_samples else NOISE
        slot = np.uint64(kept)
        fringe[slot, 0], fringe[slot, 1], fringe[slot, 2] = point, cell, found_in
        kept += (found > 1) & (found < min_samples)
    return kinds, fringe[:kept]
