"""A depth image as another pinhole camera would see it."""

from typing import Annotated

import numpy as np

from .jit import Field, Vector, array, kernel

SATURATED = 2**16 - 1

Counts = Annotated[np.ndarray, array(np.uint16, 2)]
OutCounts = Annotated[np.ndarray, array(np.uint16, 2, writable=True)]


@kernel
def nearest_in_view(counts: Counts, per_count: Field, shift: Vector, view: OutCounts) -> None:
    """Pixel `i` lands at `per_count[:, i] * count + shift`, in homogeneous pixels, and the nearest wins.

    `view` starts as zeros, which mean no depth. Its border stays so, and takes what lands outside.
    """
    height, width = view.shape
    shift_u, shift_v, shift_z = np.float32(shift[0]), np.float32(shift[1]), np.float32(shift[2])
    columns, flat = counts.shape[1], view.ravel()
    cells, depths = np.empty(columns, np.uint32), np.empty(columns, np.uint16)
    for row in range(counts.shape[0]):
        line, first = counts[row], row * columns
        along_u = per_count[0, first : first + columns]
        along_v = per_count[1, first : first + columns]
        along_z = per_count[2, first : first + columns]
        for i in range(columns):  # apart from the stores below, so that it runs in vector lanes
            count = np.float32(line[i])
            z = min(max(along_z[i] * count + shift_z, np.float32(1)), np.float32(SATURATED))
            u = min(max((along_u[i] * count + shift_u) / z, np.float32(0)), np.float32(width - 1))
            v = min(max((along_v[i] * count + shift_v) / z, np.float32(0)), np.float32(height - 1))
            seen = (count > 0) & (count < SATURATED) & (z > 1) & (z < SATURATED)
            cells[i] = (np.int32(v) * np.int32(width) + np.int32(u)) * seen
            depths[i] = np.int32(z + np.float32(0.5))
        for i in range(columns):  # less one, 0 wraps round to the farthest
            flat[cells[i]] = min(np.uint16(flat[cells[i]] - 1), np.uint16(depths[i] - 1)) + 1
    view[0] = view[-1] = 0
    view[:, 0] = view[:, -1] = 0
