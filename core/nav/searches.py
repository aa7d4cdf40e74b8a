"""The route searches. Each joins two cells that connect, and gives corner points in cells.

They are generators that pause after each slice of work, so a node stays responsive on a large map.
"""

import math
from collections.abc import Callable, Generator
from typing import Literal

import cv2
import numpy as np

from ..errors import GoalFailed
from ..kernels.astar_costs import Search
from ..kernels.astar_frontier import Cell
from ..kernels.rrt_star import X, Y, grow
from ..kernels.tiles import TILE, tile_route
from .costmap import MAX_WEIGHT, OPEN_WEIGHT, Costmap, window

Algorithm = Literal["astar", "rrt_star"]
Searching = Generator[None, None, np.ndarray]

LEG_TILES, LEGS_PER_SLICE = 48, 100
NEAR_TILES, FAR_TILES = 8, 1  # how far the first leg, and the others, may stray from the coarse route
CELLS_PER_SLICE = 1_000_000
SAMPLES_PER_SLICE = 2000
MAX_SLICES = 150
MAX_NODES = 40_000


def coarse_route(costmap: Costmap, start: Cell, goal: Cell) -> np.ndarray:
    """The nodes of the tile graph that join two passable cells, or none."""
    parts, counts, links = costmap.tiles()
    first, last = (
        np.array((row // TILE, column // TILE, parts[row, column] - 1), np.int64)
        for row, column in (start, goal)
    )
    return tile_route(counts, links, first, last, OPEN_WEIGHT)


def search_astar(
    costmap: Costmap, start: Cell, goal: Cell, nodes: np.ndarray, _rng: np.random.Generator
) -> Searching:
    """A* over the cells along the coarse route, leg by leg. Near the robot it may stray far from that."""
    legs, cell, parts = [], start, costmap.tiles()[0]
    for first in range(0, max(len(nodes) - 1, 1), LEG_TILES):
        leg = nodes[first : first + LEG_TILES + 1]
        end = goal if first + len(leg) == len(nodes) else _cheapest_cell(costmap, parts, leg[-1])
        legs.append(search_along(costmap, leg[:, :2], cell, end, FAR_TILES if first else NEAR_TILES))
        if not len(legs[-1]):
            return (yield from _search_everywhere(costmap, start, goal))
        cell = end
        if len(legs) % LEGS_PER_SLICE == 0:
            yield
    return np.vstack(legs)[:, ::-1] + 0.5


def _cheapest_cell(costmap: Costmap, parts: np.ndarray, node: np.ndarray) -> Cell:
    corner = node[:2] * TILE
    cells = np.argwhere(parts[window(corner, corner + TILE)] == node[2] + 1) + corner
    row, column = cells[costmap.weights[tuple(cells.T + 1)].argmin()].tolist()
    return row, column


def search_along(costmap: Costmap, tiles: np.ndarray, start: Cell, goal: Cell, spread: int) -> np.ndarray:
    """The cheapest cells from start to goal within `spread` tiles of the given ones, or none."""
    low, high = np.maximum(tiles.min(axis=0) - spread, 0), tiles.max(axis=0) + spread + 1
    near = np.zeros(high - low, np.uint8)
    near[tuple((tiles - low).T)] = 255
    near = cv2.dilate(near, np.ones((2 * spread + 1,) * 2, np.uint8)).repeat(TILE, 1).repeat(TILE, 0)
    part = costmap.weights[1:-1, 1:-1][window(low * TILE, high * TILE)]
    weights = np.zeros(np.add(part.shape, 2), np.uint8)
    np.bitwise_and(part, near[: part.shape[0], : part.shape[1]], out=weights[1:-1, 1:-1])
    first, last = ((row - low[0] * TILE, column - low[1] * TILE) for row, column in (start, goal))
    search = Search(weights, first, last, OPEN_WEIGHT, MAX_WEIGHT)
    while not search.advance(CELLS_PER_SLICE):
        pass
    return search.route() + low * TILE


def _search_everywhere(costmap: Costmap, start: Cell, goal: Cell) -> Searching:
    search = Search(costmap.weights, start, goal, OPEN_WEIGHT, MAX_WEIGHT)
    while not search.advance(CELLS_PER_SLICE):
        yield
    if not len(cells := search.route()):
        raise GoalFailed("the goal is unreachable: no gap on the way is wide enough")
    return cells[:, ::-1] + 0.5


def search_rrt_star(
    costmap: Costmap, start: Cell, goal: Cell, _nodes: np.ndarray, rng: np.random.Generator
) -> Searching:
    """Once the tree holds the goal, it gets two thirds as many samples again to improve the route."""
    if start == goal:
        return np.array([start[::-1]]) + 0.5
    tree, parents, size = np.zeros((3, MAX_NODES)), np.zeros(MAX_NODES, np.int64), 1
    tree[X, 0], tree[Y, 0] = start[1] + 0.5, start[0] + 0.5
    regions = costmap.regions()
    cells = np.flatnonzero(regions == regions[goal])
    reach = max(1.2 / costmap.grid.resolution_m, math.sqrt(len(cells)) / 40)
    goal_node, slices, done = 0, MAX_SLICES, 0
    while done < slices and size < MAX_NODES:
        samples = _draw(costmap, cells, reach, rng)
        if not goal_node:
            samples[::50] = goal[1] + 0.5, goal[0] + 0.5, 1e-6
        size, done = grow(costmap.weights, samples, reach, tree, parents, size), done + 1
        at_goal = (tree[X, :size] == goal[1] + 0.5) & (tree[Y, :size] == goal[0] + 0.5)
        if not goal_node and at_goal.any():
            goal_node, slices = int(at_goal.argmax()), done + 2 * done // 3 + 2
        yield
    if not goal_node:
        raise GoalFailed(f"RRT* found no route in {done * SAMPLES_PER_SLICE:,} samples; A* would be sure to")
    nodes = [goal_node]
    while nodes[-1]:
        nodes.append(int(parents[nodes[-1]]))
    return tree[:2, nodes[::-1]].T


def _draw(costmap: Costmap, cells: np.ndarray, reach: float, rng: np.random.Generator) -> np.ndarray:
    """Samples (x, y, spacing). Half are the tightest of eight, since uniform ones seldom land in a door."""
    drawn = cells[rng.integers(len(cells), size=(SAMPLES_PER_SLICE, 8))]
    rows, columns = np.unravel_index(drawn, costmap.room_m.shape)
    room_m = costmap.room_m[rows, columns]
    pick = np.abs(room_m - costmap.turn_m).argmin(axis=1)
    pick[::2] = 0
    chosen = np.arange(SAMPLES_PER_SLICE), pick
    spacing = np.minimum((room_m[chosen] - costmap.fit_m) / costmap.grid.resolution_m + 2, reach / 3)
    return np.column_stack((columns[chosen] + 0.5, rows[chosen] + 0.5, spacing))


SEARCHES: dict[Algorithm, Callable[[Costmap, Cell, Cell, np.ndarray, np.random.Generator], Searching]] = {
    "astar": search_astar,
    "rrt_star": search_rrt_star,
}
