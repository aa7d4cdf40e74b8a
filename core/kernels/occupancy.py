"""Counting, for each cell, the scans that hit it and those that passed through it.

The counts lie in square tiles, which are handed out as rays reach them, so that a large and empty map takes
little memory. `tiles` has each one's first row in `counts`. It wraps round, and its zeros point to a tile
that stays blank. A ray is a row of x, y at its start and x, y at its end, in cells.
"""

import math
from typing import Annotated

import numpy as np

from .jit import Matrix, OutMatrix, OutVector, Vector, array, inlined, kernel

HITS, PASSES, STAMP = range(3)
Counts = Annotated[np.ndarray, array(np.uint16, 2, writable=True)]
Tiles = Annotated[np.ndarray, array(np.int32, 1, writable=True)]
Ranges = Annotated[np.ndarray, array(np.float32, 1)]
Box = Annotated[np.ndarray, array(np.int64, 2)]
Cells = Annotated[np.ndarray, array(np.int8, 2, writable=True)]

_TILE_BITS = 6
TILE_SIDE, TILES_ACROSS = 1 << _TILE_BITS, 256
_BITS = 16  # after the point, in a ray's coordinates
_ONE = 1 << _BITS
HIT_WORTH, GRAZED_HIT_WORTH = 2, 10  # in passes; rays that graze a wall pass through its cells too
MAX_SPARED_CELLS = 12
WALL_HITS = 3  # more than someone walking by leaves
OVERRULING_SCANS = 3  # what fewer saw leaves a cell of an earlier map as it was


@kernel
def fan_out(
    directions: Matrix,
    lengths_m: Ranges,
    eye: Vector,
    motion: Vector,
    pose: Vector,
    cell_m: float,
    rays: OutMatrix,
    box: OutVector,
) -> None:
    """Each beam's ray. The base is at `pose` for the first beam, and has moved by `motion` for the last.

    A length of NaN gives a ray of NaN. `box` is widened to hold the others: least x and y, then greatest.
    """
    first_cos, first_sin, last = math.cos(pose[2]), math.sin(pose[2]), max(len(lengths_m) - 1, 1)
    step_cos, step_sin, cos, sin = (
        math.cos(motion[2] / last),
        math.sin(motion[2] / last),
        first_cos,
        first_sin,
    )
    for beam in range(len(lengths_m)):
        x = (
            pose[0]
            + (first_cos * motion[0] - first_sin * motion[1]) * beam / last
            + cos * eye[0]
            - sin * eye[1]
        )
        y = (
            pose[1]
            + (first_sin * motion[0] + first_cos * motion[1]) * beam / last
            + sin * eye[0]
            + cos * eye[1]
        )
        rays[beam, 0], rays[beam, 1] = x / cell_m, y / cell_m
        rays[beam, 2] = (
            x + lengths_m[beam] * (cos * directions[beam, 0] - sin * directions[beam, 1])
        ) / cell_m
        rays[beam, 3] = (
            y + lengths_m[beam] * (sin * directions[beam, 0] + cos * directions[beam, 1])
        ) / cell_m
        for column in range(0 if math.isnan(lengths_m[beam]) else 4):
            box[column % 2] = min(box[column % 2], rays[beam, column])
            box[2 + column % 2] = max(box[2 + column % 2], rays[beam, column])
        cos, sin = cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin


@inlined
def _tile(row: int, column: int) -> np.uint64:
    last = TILES_ACROSS - 1
    return np.uint64((row >> _TILE_BITS & last) * TILES_ACROSS + (column >> _TILE_BITS & last))


@inlined
def _index(tiles: np.ndarray, row: int, column: int) -> np.uint64:
    return np.uint64(tiles[_tile(row, column)] + (row & TILE_SIDE - 1) * TILE_SIDE + (column & TILE_SIDE - 1))


@inlined
def _tally(counts: np.ndarray, tiles: np.ndarray, row: int, column: int) -> tuple[int, int]:
    index = _index(tiles, row, column)
    return int(counts[index, HITS]), int(counts[index, PASSES])


@inlined
def _walk(x: float, y: float, to_x: float, to_y: float) -> tuple[int, int, int, int, int]:
    """A line's start and step in fixed point, and its number of steps of one cell. NaN gives it none."""
    steps = max(abs(to_x - x), abs(to_y - y))
    if not steps >= 1:
        return 0, 0, 0, 0, 0
    return (
        int(x * _ONE),
        int(y * _ONE),
        int((to_x - x) / steps * _ONE),
        int((to_y - y) / steps * _ONE),
        int(steps),
    )


@inlined
def _count(counts: np.ndarray, tiles: np.ndarray, used: int, row: int, column: int, what: tuple) -> int:
    kind, stamp, change = what
    if tiles[_tile(row, column)] == 0:
        tiles[_tile(row, column)], used = used, used + TILE_SIDE**2
    index = _index(tiles, row, column)
    counts[index, kind] += change * (counts[index, STAMP] != stamp)
    counts[index, STAMP] = stamp
    return used


@inlined
def _slant(rays: np.ndarray, ray: int) -> float:
    """The tangent of the angle of incidence, where the ends of both neighbours show one wall; else 0."""
    if not 0 < ray < len(rays) - 1:
        return 0.0
    dx, dy = rays[ray, 2] - rays[ray, 0], rays[ray, 3] - rays[ray, 1]
    x, y = rays[ray, 2] - rays[ray - 1, 2], rays[ray, 3] - rays[ray - 1, 3]
    before, across = x * dx + y * dy, abs(x * dy - y * dx)
    after = (rays[ray + 1, 2] - rays[ray, 2]) * dx + (rays[ray + 1, 3] - rays[ray, 3]) * dy
    return abs(before) / across if across > 0 and 0.4 < before / after < 2.5 else 0.0


@kernel
def count_rays(
    counts: Counts, tiles: Tiles, used: int, rays: Matrix, hit: bool, gap: float, stamp: int, change: int
) -> int:
    """Add `change` for one scan, once to a cell, where a hit outranks a pass. `stamp` is new with each call.

    Hits of neighbouring rays that lie within `gap` cells are joined, so that far walls aren't dotted. `used`
    is the number of rows in `counts` that are taken, and the new one is returned.
    """
    a_hit, a_pass = (HITS, stamp, change), (PASSES, stamp, change)
    for ray in range(len(rays) if hit else 0):
        end_x, end_y = rays[ray, 2], rays[ray, 3]
        if math.isnan(end_x):
            continue
        used = _count(counts, tiles, used, math.floor(end_y), math.floor(end_x), a_hit)
        widest = 3 * gap if _slant(rays, ray) > 2 else gap
        if ray and (rays[ray - 1, 2] - end_x) ** 2 + (rays[ray - 1, 3] - end_y) ** 2 < widest * widest:
            x, y, dx, dy, steps = _walk(end_x, end_y, rays[ray - 1, 2], rays[ray - 1, 3])
            for step in range(1, steps + 1):
                used = _count(counts, tiles, used, (y + step * dy) >> _BITS, (x + step * dx) >> _BITS, a_hit)
    for ray in range(len(rays)):
        x, y, dx, dy, steps = _walk(rays[ray, 0], rays[ray, 1], rays[ray, 2], rays[ray, 3])
        # It ends short of the wall's cells, which noise in the range, or a grazing angle, would wear away.
        for step in range(steps - int(min(0.8 * _slant(rays, ray), MAX_SPARED_CELLS))):
            used = _count(counts, tiles, used, (y + step * dy) >> _BITS, (x + step * dx) >> _BITS, a_pass)
    return used


@kernel
def stop_at_walls(counts: Counts, tiles: Tiles, rays: Matrix, shares: OutVector) -> None:
    """The share of each ray that lies before the first wall in or beside its cells."""
    for ray in range(len(rays)):
        x, y, dx, dy, steps = _walk(rays[ray, 0], rays[ray, 1], rays[ray, 2], rays[ray, 3])
        shares[ray], aside_x, aside_y = 1.0, int(abs(dx) < abs(dy)), int(abs(dx) >= abs(dy))
        for step in range(steps):
            column, row = (x + step * dx) >> _BITS, (y + step * dy) >> _BITS
            for aside in range(
                -1 - step % 2, 2 + step % 2, 1 + step % 2
            ):  # a lattice, two cells to each side
                hits, passes = _tally(counts, tiles, row + aside * aside_y, column + aside * aside_x)
                if hits >= WALL_HITS and 2 * HIT_WORTH * hits > passes:
                    shares[ray] = step / steps
            if shares[ray] < 1:
                break


@inlined
def _is_in_wall(counts: np.ndarray, tiles: np.ndarray, row: int, column: int) -> bool:
    """Whether it borders on a cell that nobody has seen, or has solid cells on several sides."""
    solid = 0
    for near in range(9):
        hits, passes = _tally(counts, tiles, row - 1 + near // 3, column - 1 + near % 3)
        if hits + passes == 0:
            return True
        solid += HIT_WORTH * hits > passes
    return solid >= 4


@kernel
def classify(counts: Counts, tiles: Tiles, cells: Cells, left: int, low: int, box: Box) -> None:
    """In a box, overwrite the cells that the counts decide with 0 for free or 100 for occupied.

    `left` and `low` place `cells`. Within a wall, hits count for more: the passes there only grazed it.
    """
    for row in range(box[0, 1], box[1, 1]):
        for column in range(box[0, 0], box[1, 0]):
            hits, passes = _tally(counts, tiles, row, column)
            if hits + passes >= (1 if cells[row - low, column - left] < 0 else OVERRULING_SCANS):
                grazed = GRAZED_HIT_WORTH * hits > passes and _is_in_wall(counts, tiles, row, column)
                cells[row - low, column - left] = 100 if grazed or HIT_WORTH * hits > passes else 0
