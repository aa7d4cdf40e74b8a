"""Exact nearest neighbours, through a tree of boxes over runs of consecutive points.

Any order of points gives right answers, and one that keeps neighbours together gives them quickly.
Queries descend the tree 16 at a time. Points are float32, with one row for each of three axes.
"""

import numpy as np

from .jit import helper
from .neighbour_lanes import LANES, box_is_near, rank_points

LINE_NEIGHBOURS, PLANE_NEIGHBOURS = 4, 9
_LEAF = 32
_FAR = 1e15


@helper
def bound(points: np.ndarray, count: int) -> np.ndarray:
    """The boxes, as three rows of lows and three of highs. Node i has the children 2i and 2i + 1."""
    leaves = 1
    while leaves * _LEAF < count:
        leaves *= 2
    boxes = np.empty((6, 2 * leaves), np.float32)
    for axis in range(3):
        for leaf in range(leaves):
            low, high = np.float32(_FAR), np.float32(-_FAR)
            for index in range(leaf * _LEAF, min((leaf + 1) * _LEAF, count)):
                value = points[axis, np.uint64(index)]
                low, high = value if value < low else low, value if value > high else high
            boxes[axis, leaves + leaf], boxes[axis + 3, leaves + leaf] = low, high
        for node in range(leaves - 1, 0, -1):
            boxes[axis, node] = min(boxes[axis, 2 * node], boxes[axis, 2 * node + 1])
            boxes[axis + 3, node] = max(boxes[axis + 3, 2 * node], boxes[axis + 3, 2 * node + 1])
    return boxes


@helper
def search(
    points: np.ndarray,
    count: int,
    boxes: np.ndarray,
    queries: np.ndarray,
    axes: int,
    ranks: int | np.int64,
    reach: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The squared distances and indices of each query's neighbours, by rank; -1 where none is in reach.

    `ranks` is 1 or the *_NEIGHBOURS of that many axes, and the queries are a multiple of LANES.
    """
    squares = np.empty((ranks, queries.shape[1]), np.float32)
    nearest = np.empty((ranks, queries.shape[1]), np.int32)
    for rank in range(ranks):
        for index in range(queries.shape[1]):
            squares[rank, index], nearest[rank, index] = min(reach, _FAR / 10) ** 2, -1
    leaves = boxes.shape[1] // 2
    for block in range(0, queries.shape[1], LANES):
        node, pending = 1, 0  # one bit per level says whether the sibling is still to visit
        while True:
            if box_is_near(boxes, queries, squares, block, node, ranks - 1):  # pyright: ignore[reportCallIssue]
                if node < leaves:
                    left = right = np.float32(0)
                    for axis in range(axes):
                        at = queries[axis, block + LANES // 2]
                        left += (at - min(max(at, boxes[axis, 2 * node]), boxes[axis + 3, 2 * node])) ** 2
                        right += (
                            at - min(max(at, boxes[axis, 2 * node + 1]), boxes[axis + 3, 2 * node + 1])
                        ) ** 2
                    node, pending = 2 * node + (right < left), 2 * pending + 1
                    continue
                first = (node - leaves) * _LEAF
                last = min(first + _LEAF, count)
                if ranks == 1 and axes == 2:
                    rank_points(points, queries, squares, nearest, block, first, last, 2, 1)
                elif ranks == 1:
                    rank_points(points, queries, squares, nearest, block, first, last, 3, 1)
                elif axes == 2:
                    rank_points(points, queries, squares, nearest, block, first, last, 2, LINE_NEIGHBOURS)
                else:
                    rank_points(points, queries, squares, nearest, block, first, last, 3, PLANE_NEIGHBOURS)
            if not pending:
                break
            while not pending & 1:
                node, pending = node >> 1, pending >> 1
            node, pending = node ^ 1, pending ^ 1
    return squares, nearest


@helper
def searchable(cells: np.ndarray) -> np.ndarray:
    """The first three rows as float32, filled up to a multiple of LANES with the last point."""
    count = cells.shape[1]
    points = np.empty((3, (count + LANES - 1) // LANES * LANES), np.float32)
    for axis in range(3):
        for index in range(count):
            points[axis, index] = cells[axis, index]
        for index in range(count, points.shape[1]):
            points[axis, index] = cells[axis, count - 1]
    return points
