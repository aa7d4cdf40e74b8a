"""A coarse graph over the planner's weights, which finds the way through a large map in milliseconds.

The grid is cut into square tiles. A node is a part of a tile: cells that connect within it. A link joins
parts of neighbouring tiles, and holds the least weight at which their border can be crossed. So the graph
connects just what the cells connect, and a change of cells is mended locally.
"""

from typing import Annotated

import numpy as np

from .jit import array, helper, inlined, kernel, routine
from .routes import Weights

TILE = 8  # cells along a side
PARTS = 4  # further parts of a tile count as the last, so a route through those may prove closed
_BUCKETS = 4096  # more than an estimate can rise by in one step
_STRAIGHT, _DIAGONAL = 10, 14

Indices = Annotated[np.ndarray, array(np.int64, 1)]
OutBytes = Annotated[np.ndarray, array(np.uint8, 2, writable=True)]
# [row, column, 0 towards the next column or 1 towards the next row, own part, the neighbour's part]
_Links = Annotated[np.ndarray, array(np.uint8, 5, writable=True)]


@routine
def _label(weights: np.ndarray, parts: np.ndarray, top: int, left: int, stack: np.ndarray) -> int:
    """Flood each part of one tile with its number, from 1 on, and count them."""
    bottom, right = min(top + TILE, parts.shape[0]), min(left + TILE, parts.shape[1])
    passable = 0
    for row in range(top, bottom):
        for column in range(left, right):
            parts[row, column] = weights[row + 1, column + 1] > 0
            passable += parts[row, column]
    if passable in (0, TILE * TILE):
        return min(passable, 1)
    count = 0
    for row in range(top, bottom):
        for column in range(left, right):
            parts[row, column] *= 255
    for row in range(top, bottom):
        for column in range(left, right):
            if parts[row, column] != 255:
                continue
            count, size = min(count + 1, PARTS), 1
            parts[row, column], stack[0, 0], stack[0, 1] = count, row, column
            while size:
                size -= 1
                y, x = stack[size, 0], stack[size, 1]
                for v, u in ((y, x + 1), (y + 1, x), (y, x - 1), (y - 1, x)):
                    if top <= v < bottom and left <= u < right and parts[v, u] == 255:
                        parts[v, u], stack[size, 0], stack[size, 1] = count, v, u
                        size += 1
    return count


@routine
def _join(weights: np.ndarray, parts: np.ndarray, links: np.ndarray, row: int, column: int, up: int) -> None:
    for own in range(PARTS):
        for other in range(PARTS):
            links[row, column, up, own, other] = 0
    for step in range(TILE):
        y, x = row * TILE + (TILE - 1 if up else step), column * TILE + (step if up else TILE - 1)
        v, u = y + up, x + 1 - up
        if v < parts.shape[0] and u < parts.shape[1] and parts[y, x] and parts[v, u]:
            link = (row, column, up, parts[y, x] - 1, parts[v, u] - 1)
            weight = max(weights[y + 1, x + 1], weights[v + 1, u + 1])
            if not 0 < links[link] < weight:
                links[link] = weight


@kernel
def link_tiles(weights: Weights, tiles: Indices, parts: OutBytes, counts: OutBytes, links: _Links) -> None:
    """Find the parts and links of some tiles anew. They are given as indices into the flattened `counts`."""
    stack = np.empty((TILE * TILE, 2), np.int64)
    for tile in tiles:
        row, column = divmod(tile, counts.shape[1])
        counts[row, column] = _label(weights, parts, row * TILE, column * TILE, stack)
    for tile in tiles:
        row, column = divmod(tile, counts.shape[1])
        for side in range(4):
            up, back = side & 1, side >> 1
            _join(weights, parts, links, max(row - back * up, 0), max(column - back * (1 - up), 0), up)


@inlined
def _crossing(links: np.ndarray, row: int, column: int, part: int, down: int, across: int, other: int) -> int:
    if down + across > 0:
        return links[row, column, down, part, other]
    return links[row + down, column + across, -down, other, part]


@inlined
def _count(counts: np.ndarray, row: int, column: int) -> int:
    return counts[row, column] if 0 <= row < counts.shape[0] and 0 <= column < counts.shape[1] else 0


@inlined
def _octile(rows: int, columns: int) -> int:
    return _STRAIGHT * max(abs(rows), abs(columns)) + (_DIAGONAL - _STRAIGHT) * min(abs(rows), abs(columns))


@inlined
def _step(down: int, across: int, part: int) -> int:
    """A step to a neighbouring node, packed into a byte."""
    return (down + 1) << 4 | (across + 1) << 2 | part


@helper
def _trace(trail: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    row, column, part = start[0], start[1], start[2]
    nodes = [(row, column, part)]
    while row != goal[0] or column != goal[1] or part != goal[2]:
        for step in (trail[part, row, column, 1], trail[part, row, column, 0]):
            down, across, part = (step >> 4) - 1, (step >> 2 & 3) - 1, step & 3
            if down or across:
                row, column = row + down, column + across
                nodes.append((row, column, part))
    route = np.empty((len(nodes), 3), np.int64)
    for index, node in enumerate(nodes):
        route[index, 0], route[index, 1], route[index, 2] = node
    return route


@kernel
def tile_route(counts: OutBytes, links: _Links, start: Indices, goal: Indices, cheapest: int) -> np.ndarray:
    """A* between two nodes (row, column, part). Gives the nodes on the way, or none.

    A diagonal step is two links at a right angle, for the price of the short cut. The search runs from the
    goal, so the trail of parents is the route.
    """
    nodes = (PARTS, *counts.shape)
    spent, trail = np.zeros(nodes, np.int64), np.empty((*nodes, 2), np.int8)
    heads, entries = np.zeros(_BUCKETS, np.int64), [(0, 0, 0, 0), (goal[0], goal[1], goal[2], 0)]
    estimate, queued = 1 + cheapest * _octile(goal[0] - start[0], goal[1] - start[1]), 1
    spent[goal[2], goal[0], goal[1]], heads[estimate % _BUCKETS] = 1, 1
    while queued:
        while not heads[estimate % _BUCKETS]:
            estimate += 1
        row, column, part, heads[estimate % _BUCKETS] = entries[heads[estimate % _BUCKETS]]
        queued, so_far = queued - 1, spent[part, row, column]
        if row == start[0] and column == start[1] and part == start[2]:
            return _trace(trail, start, goal)
        if so_far + cheapest * _octile(row - start[0], column - start[1]) < estimate:
            continue
        for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            y, x = row + down, column + across
            for via in range(_count(counts, y, x)):
                if 0 < spent[via, y, x] <= so_far:  # it lies behind, and leads on more cheaply itself
                    continue
                first = np.int64(_crossing(links, row, column, part, down, across, via))
                for turn in range(-1, 2 if first else -1):
                    v, u = y + turn * across, x + turn * down
                    for other in range(_count(counts, v, u)):
                        if turn:
                            second = _crossing(links, y, x, via, turn * across, turn * down, other)
                            cost = so_far + _DIAGONAL // 2 * (first + np.int64(second))
                        else:
                            second, cost = np.uint8(other == via), so_far + _STRAIGHT * first
                        if second and not 0 < spent[other, v, u] <= cost:
                            spent[other, v, u] = cost
                            trail[other, v, u, 0] = _step(-down, -across, part)
                            trail[other, v, u, 1] = _step(y - v, x - u, via)
                            bucket = (cost + cheapest * _octile(v - start[0], u - start[1])) % _BUCKETS
                            entries.append((v, u, other, heads[bucket]))
                            heads[bucket], queued = len(entries) - 1, queued + 1
    return np.empty((0, 3), np.int64)
