"""The route searches. Each joins two cells of one region, and gives corner points in cells.

They are generators that pause after each slice of work, so a node stays responsive on a large map.
"""

import math
from collections.abc import Callable, Generator
from typing import Literal

import numpy as np

from ..errors import GoalFailed
from ..kernels.astar_costs import Search
from ..kernels.astar_frontier import Cell
from ..kernels.rrt_star import X, Y, grow
from .costmap import OPEN_WEIGHT, TIGHTEST_WEIGHT, Costmap

Algorithm = Literal["astar", "rrt_star"]
Searching = Generator[None, None, np.ndarray]

CELLS_PER_SLICE = 1_000_000
SAMPLES_PER_SLICE = 2000
MAX_SLICES = 150
MAX_NODES = 40_000


def search_astar(costmap: Costmap, start: Cell, goal: Cell, _rng: np.random.Generator) -> Searching:
    search = Search(costmap.weights, start, goal, OPEN_WEIGHT, TIGHTEST_WEIGHT)
    while not search.advance(CELLS_PER_SLICE):
        yield
    return search.route()[:, ::-1] + 0.5


def search_rrt_star(costmap: Costmap, start: Cell, goal: Cell, rng: np.random.Generator) -> Searching:
    """Once the tree holds the goal, it gets a third as many samples again to improve the route."""
    if start == goal:
        return np.array([start[::-1]]) + 0.5
    tree, parents, size = np.zeros((3, MAX_NODES)), np.zeros(MAX_NODES, np.int64), 1
    tree[X, 0], tree[Y, 0] = start[1] + 0.5, start[0] + 0.5
    cells = np.flatnonzero(costmap.regions == costmap.regions[goal])
    reach = max(1.2 / costmap.grid.resolution_m, math.sqrt(len(cells)) / 40)
    goal_node, slices, done = 0, MAX_SLICES, 0
    while done < slices and size < MAX_NODES:
        samples = _draw(costmap, cells, reach, rng)
        if not goal_node:
            samples[::50] = goal[1] + 0.5, goal[0] + 0.5, 1e-6
        size, done = grow(costmap.weights, samples, reach, tree, parents, size), done + 1
        at_goal = (tree[X, :size] == goal[1] + 0.5) & (tree[Y, :size] == goal[0] + 0.5)
        if not goal_node and at_goal.any():
            goal_node, slices = int(at_goal.argmax()), done + done // 3 + 1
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
    rows, columns = np.divmod(drawn, costmap.regions.shape[1])
    room_m = costmap.room_m[rows, columns]
    pick = np.abs(room_m - costmap.turn_m).argmin(axis=1)
    pick[::2] = 0
    chosen = np.arange(SAMPLES_PER_SLICE), pick
    spacing = np.minimum((room_m[chosen] - costmap.fit_m) / costmap.grid.resolution_m + 2, reach / 3)
    return np.column_stack((columns[chosen] + 0.5, rows[chosen] + 0.5, spacing))


SEARCHES: dict[Algorithm, Callable[[Costmap, Cell, Cell, np.random.Generator], Searching]] = {
    "astar": search_astar,
    "rrt_star": search_rrt_star,
}
