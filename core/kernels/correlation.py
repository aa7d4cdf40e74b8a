"""Correlative scan matching: every pose of a lattice is scored, so a search sees its rivals too.

A cell of the raster has a bit for each of seven directions that a surface may face, and one for clutter.
"""

import math
from typing import Annotated

import numpy as np

from .jit import Field, Vector, array, inlined, kernel

OutVolume = Annotated[np.ndarray, array(np.uint8, 3, writable=True)]

DIRECTIONS = 7
MAX_SURFELS = 255  # a score is a byte


@inlined
def _direction(nx: float, ny: float) -> float:
    return (math.atan2(ny, nx) / math.tau + 1) * DIRECTIONS


@inlined
def _add_row(scores: np.ndarray, cells: np.ndarray, bit: np.uint8) -> None:
    for index in range(len(scores)):
        scores[index] += np.uint8(np.uint8(cells[index] & bit) != 0)


@kernel
def correlate(
    targets: Field, surfels: Field, centre: Vector, cell_m: float, yaws_rad: Vector, scores: OutVolume
) -> None:
    """Count the surfels that land on like targets, by yaw, row and column. The middle cell is at `centre`."""
    _, rows, columns = scores.shape
    radius_m = 0.0
    for index in range(len(surfels)):
        radius_m = max(radius_m, math.hypot(surfels[index, 0], surfels[index, 1]))
    border = int(radius_m / cell_m) + 2
    raster = np.zeros((rows + 2 * border, columns + 2 * border), np.uint8)
    for index in range(len(targets)):
        x = (targets[index, 0] - centre[0]) / cell_m + border + (columns - 1) / 2
        y = (targets[index, 1] - centre[1]) / cell_m + border + (rows - 1) / 2
        if 0 <= x < raster.shape[1] - 1 and 0 <= y < raster.shape[0] - 1:
            bits = 1 << DIRECTIONS
            if targets[index, 2] != 0 or targets[index, 3] != 0:
                direction = int(_direction(targets[index, 2], targets[index, 3]))
                bits = (1 << direction % DIRECTIONS) | (1 << (direction + 1) % DIRECTIONS)
            for corner in range(4):
                raster[int(y) + corner // 2, int(x) + corner % 2] |= bits
    scores[:] = 0
    for index in range(min(len(surfels), MAX_SURFELS)):
        x, y, nx, ny = surfels[index, 0], surfels[index, 1], surfels[index, 2], surfels[index, 3]
        direction = _direction(nx, ny) + 0.5
        for turn in range(len(yaws_rad)):
            cos, sin = math.cos(yaws_rad[turn]), math.sin(yaws_rad[turn])
            left, low = (
                int((cos * x - sin * y) / cell_m + border + 0.5),
                int((sin * x + cos * y) / cell_m + border + 0.5),
            )
            turned = math.floor(direction + yaws_rad[turn] / math.tau * DIRECTIONS) % DIRECTIONS
            bit = np.uint8(1 << (turned if nx != 0 or ny != 0 else DIRECTIONS))
            for row in range(rows):
                _add_row(scores[turn, row], raster[low + row, left : left + columns], bit)
