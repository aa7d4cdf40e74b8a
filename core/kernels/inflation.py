"""From obstacles to room, and from room to weights, in the tiles that have changed. See routes.py."""

import math
from typing import Annotated

import numpy as np

from .jit import Field, Matrix, array, inlined, kernel
from .routes import Weights
from .tiles import TILE, Indices, OutBytes

_CENTRES = np.indices((TILE, TILE), np.float32).reshape(2, -1) + np.float32(0.5)

_OutField = Annotated[np.ndarray, array(np.float32, 2, writable=True)]
_Table = Annotated[np.ndarray, array(np.uint8, 1)]


@inlined
def _tiles_near(at: float, reach: float, count: int) -> range:
    return range(int(max(at - reach, 0.0)) // TILE, min(int(max(at + reach, 0.0)) // TILE + 1, count))


@inlined
def _cells_of(tile: int, count: int) -> range:
    return range(tile * TILE, min(tile * TILE + TILE, count))


@kernel
def touch_tiles(points: Matrix, reach: float, dirty: OutBytes) -> None:
    for index in range(len(points)):
        for row in _tiles_near(points[index, 1], reach, dirty.shape[0]):
            for column in _tiles_near(points[index, 0], reach, dirty.shape[1]):
                dirty[row, column] = 1


@kernel
def inflate(
    static_m: Field, points: Matrix, reach: float, cell_m: float, tiles: Indices, room_m: _OutField
) -> None:
    """In some tiles, the room is the static one or the exact distance to a point, whichever is less.

    Each tile gathers squared distances in one row of its own, so that the inner loop runs in vectors.
    """
    rows, columns = room_m.shape
    slots = np.zeros(((rows + TILE - 1) // TILE, (columns + TILE - 1) // TILE), np.int32)
    least = np.full((len(tiles) + 1, TILE * TILE), np.inf, np.float32)
    for slot, tile in enumerate(tiles):
        slots[divmod(tile, slots.shape[1])] = slot + 1
    for index in range(len(points)):
        for up in _tiles_near(points[index, 1], reach, slots.shape[0]):
            for along in _tiles_near(points[index, 0], reach, slots.shape[1]):
                slot = slots[up, along]
                if slot:
                    x, y = (
                        np.float32(points[index, 0] - along * TILE),
                        np.float32(points[index, 1] - up * TILE),
                    )
                    for cell in range(TILE * TILE):
                        dx, dy = _CENTRES[1, cell] - x, _CENTRES[0, cell] - y
                        least[slot, cell] = min(least[slot, cell], dx * dx + dy * dy)
    for slot, tile in enumerate(tiles):
        up, along = divmod(tile, slots.shape[1])
        for row in _cells_of(up, rows):
            for column in _cells_of(along, columns):
                sensed_m = cell_m * math.sqrt(least[slot + 1, row % TILE * TILE + column % TILE])
                room_m[row, column] = min(static_m[row, column], sensed_m)


@inlined
def _crest_m(room_m: np.ndarray, row: int, column: int) -> float:
    """The most room between a cell and those beside it.

    The middle of a gap is a ridge of the field, and seldom lies on a cell's centre. Its height is where
    the slopes from its two sides meet.
    """
    own_m = crest_m = room_m[row, column]
    if 2 <= row < room_m.shape[0] - 2 and 2 <= column < room_m.shape[1] - 2:
        for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            next_m = room_m[row + down, column + across]
            rise_m = own_m - room_m[row - down, column - across]
            fall_m = next_m - room_m[row + 2 * down, column + 2 * across]
            if rise_m > 0 and fall_m > 0:
                share = min((next_m - own_m + fall_m) / (rise_m + fall_m), 1.0)
                crest_m = max(crest_m, next_m, own_m + rise_m * share)
    return crest_m


@kernel
def weigh_tiles(
    room_m: Field,
    surcharges: Weights,
    tiles: Indices,
    table: _Table,
    fit_m: float,
    roomy_m: float,
    cell_m: float,
    weights: OutBytes,
) -> None:
    """`table` gives the weights for the room from `fit_m` to `roomy_m`. `surcharges` has no border."""
    rows, columns = room_m.shape
    per_m = (len(table) - 1) / (roomy_m - fit_m)
    for tile in tiles:
        up, along = divmod(tile, (columns + TILE - 1) // TILE)
        for row in _cells_of(up, rows):
            for column in _cells_of(along, columns):
                own_m, weight = room_m[row, column], 0
                if own_m >= fit_m or (own_m > fit_m - cell_m and _crest_m(room_m, row, column) >= fit_m):
                    level = int(min(max(own_m - fit_m, 0.0) * per_m, len(table) - 1.0))
                    weight = min(np.int64(table[level]) + surcharges[row, column], 255)
                weights[row + 1, column + 1] = weight
