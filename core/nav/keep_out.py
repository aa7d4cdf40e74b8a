"""The way out for a robot that finds itself in a keep-out zone."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from ..errors import GoalFailed
from ..geometry import Point2, Pose2
from .costmap import Costmap
from .planning import Planning, name_at, plan
from .zones import CLEAR_M, Fence

# What a way out may be longer by, to end on the goal's side of the zone and not in a pocket.
WRONG_SIDE_M, POCKET_M = 0.5, 3.0
POCKET_M2 = 1.0


def plan_way_out(
    fenced: Costmap, costmap: Costmap, fence: Fence, goal: Point2 | Pose2, rng: np.random.Generator
) -> Planning:
    """A short route out of the zones that the body is in, which enters no other. `costmap` has no zones."""
    start, grid = fence.start, costmap.grid
    reach_m = math.hypot(*grid.cells.shape) * grid.resolution_m
    others = [costmap.to_cells(area.posts(start[:2], reach_m, 0.05)) for area in fence.closed]
    yield
    costmap.mark(np.vstack((fenced.marks, *others)))
    yield
    way_out = yield from _find_exit(costmap, fenced.regions(), fence, start, goal)
    try:
        if way_out is None:
            raise GoalFailed("no floor that it can reach is clear of zones")
        return (yield from plan(costmap, start, way_out, "astar", rng))
    except GoalFailed as failure:
        stuck = f"{name_at('the robot', start)} is in a keep-out zone and finds no way out"
        raise GoalFailed(f"{stuck}: {failure}; drive it out by hand") from None


def _find_exit(
    costmap: Costmap, regions: np.ndarray, fence: Fence, start: Pose2, goal: Point2 | Pose2
) -> Generator[None, None, Point2 | None]:
    """A wave spreads from the start to the nearest cell where the body is clear at any heading."""
    grid = costmap.grid
    cell, goal_cell = grid.cell_at(start.x_m, start.y_m), grid.cell_at(goal[0], goal[1])
    if cell is None or goal_cell is None:
        return None
    clear_m = costmap.body.turning_radius_m + fence.robot.safety.latch_m + CLEAR_M
    goal_regions = regions[_round(goal_cell, 2)]
    sizes_m2 = np.bincount(regions.ravel()) * grid.resolution_m**2
    extra_m = np.where(sizes_m2 < POCKET_M2, POCKET_M, WRONG_SIDE_M)
    extra_m[goal_regions] = 0.0
    best_m, best = math.inf, None
    for steps, cells in enumerate(_waves(costmap, cell)):
        if steps * grid.resolution_m >= best_m:
            break
        at = tuple(cells.T)
        cells = cells[(regions[at] > 0) & (costmap.room_m[at] > costmap.fit_m + 0.01)]
        for zone in fence.leaving:
            cells = cells[zone.distances_m(grid.centres(cells)) >= clear_m]
        if len(cells):
            straight_m = np.hypot(*(cells - cell).T) * grid.resolution_m
            costs_m = np.maximum(straight_m, steps * grid.resolution_m) + extra_m[regions[tuple(cells.T)]]
            if costs_m.min() < best_m:
                best_m, best = costs_m.min(), tuple(grid.centres(cells[costs_m.argmin()]).tolist())
        if steps % 50 == 49:
            yield
    return best


def _round(cell: tuple[int, int], reach: int) -> tuple[slice, slice]:
    row, column = cell
    return slice(max(row - reach, 0), row + reach + 1), slice(max(column - reach, 0), column + reach + 1)


def _waves(costmap: Costmap, cell: tuple[int, int]) -> Iterator[np.ndarray]:
    """The cells 1, 2, … steps away where the body fits, or near a tight start has no less room."""
    unvisited = costmap.weights > 0
    near = _round(cell, math.ceil(costmap.fit_m / costmap.grid.resolution_m) + 1)
    unvisited[1:-1, 1:-1][near] |= costmap.room_m[near] >= max(costmap.room_m[cell], 0)
    width, unvisited = unvisited.shape[1], unvisited.ravel()
    around = np.array([row * width + column for row in (-1, 0, 1) for column in (-1, 0, 1)])
    wave = np.array([(cell[0] + 1) * width + cell[1] + 1])
    while len(wave):
        wave = np.unique(wave[:, None] + around)
        wave = wave[unvisited[wave]]
        unvisited[wave] = False
        yield np.column_stack(np.divmod(wave, width)) - 1
