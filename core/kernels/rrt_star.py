"""RRT* (Karaman and Frazzoli, 2011) over the planner's weights. Points are in cells, as in routes.py."""

import math
from typing import Annotated

import numpy as np

from .jit import Matrix, OutMatrix, array, helper, kernel
from .routes import Weights, line_cost

X, Y, EDGE_COST = range(3)  # the rows of a tree; a node's edge leads to its parent

_Indices = Annotated[np.ndarray, array(np.int64, 1, writable=True)]


@helper
def _cost_from_root(tree: np.ndarray, parents: np.ndarray, node: int) -> float:
    """Summed on demand, so a rewired node's descendants need no update."""
    total = 0.0
    while node:
        total, node = total + tree[EDGE_COST, node], parents[node]
    return total


@helper
def _gather(
    tree: np.ndarray, size: int, x: float, y: float, radius: float, near: np.ndarray
) -> tuple[int, int]:
    """The node nearest to a point, and how many lie within `radius`. Those go into `near`."""
    nearest, least, count = 0, math.inf, 0
    for node in range(size):
        squared = (tree[X, node] - x) ** 2 + (tree[Y, node] - y) ** 2
        if squared < least:
            nearest, least = node, squared
        if squared <= radius * radius:
            near[count] = node
            count += 1
    return nearest, count


@kernel
def grow(
    weights: Weights, samples: Matrix, reach: float, tree: OutMatrix, parents: _Indices, size: int
) -> int:
    """Extend the tree towards each sample (x, y, spacing), and give its new size.

    A new node takes the cheapest parent within `reach`, and adopts the neighbours that it makes cheaper.
    One within `spacing` of a node that sees it adds nothing, so the tree spends its nodes on new ground.
    """
    near, edges, totals = np.empty(len(parents), np.int64), np.empty(len(parents)), np.empty(len(parents))
    for sample in range(len(samples)):
        if size == len(parents):
            break
        x, y, spacing = samples[sample, 0], samples[sample, 1], samples[sample, 2]
        nearest, count = _gather(tree, size, x, y, reach, near)
        from_x, from_y = tree[X, nearest], tree[Y, nearest]
        distance = math.hypot(x - from_x, y - from_y)
        if not count:
            share = 0.9 * reach / distance
            x, y = from_x + share * (x - from_x), from_y + share * (y - from_y)
            if line_cost(weights, from_x, from_y, x, y) == math.inf:
                continue
            count = _gather(tree, size, x, y, reach, near)[1]
        elif distance < spacing and line_cost(weights, from_x, from_y, x, y) < math.inf:
            continue
        parent, least = -1, math.inf
        for slot in range(count):
            node = near[slot]
            edges[slot] = line_cost(weights, tree[X, node], tree[Y, node], x, y)
            if edges[slot] < math.inf:
                totals[slot] = _cost_from_root(tree, parents, node)
                if totals[slot] + edges[slot] < least:
                    parent, least, tree[EDGE_COST, size] = node, totals[slot] + edges[slot], edges[slot]
        if parent < 0:
            continue
        tree[X, size], tree[Y, size], parents[size] = x, y, parent
        for slot in range(count):
            node = near[slot]
            if least + edges[slot] + 1e-6 < totals[slot]:
                parents[node], tree[EDGE_COST, node] = size, edges[slot]
        size += 1
    return size
