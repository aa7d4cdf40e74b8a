"""Planning with keep-out zones: round them, out of them, and naming them when they are in the way."""

import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..errors import GoalFailed
from ..geometry import Point2, Pose2
from ..robot import Robot
from ..world import KeepOut, Site
from .costmap import Costmap, costmap_for
from .grid import FREE, OCCUPIED, Grid
from .planning import check_goal, name_at, plan
from .searches import Algorithm
from .shapes import fill
from .zones import CLEAR_M, Area, Fence

# What a way out may be longer by, to end on the goal's side of the zone and not in a pocket.
WRONG_SIDE_M, POCKET_M = 0.5, 3.0
POCKET_M2 = 1.0

Planning = Generator[None, None, np.ndarray]


@dataclass(frozen=True, eq=False)
class Router:
    robot: Robot
    zones: tuple[KeepOut, ...]
    open: Costmap  # the map alone
    costmap: Costmap  # with the zones solid

    @classmethod
    def of(cls, site: Site, robot: Robot) -> "Router":
        zones, open_map = site.landmarks.keep_out, costmap_for(site.grid, robot.body, robot.safety)
        fenced = costmap_for(_fenced(open_map.grid, zones), robot.body, robot.safety) if zones else open_map
        return cls(robot, zones, open_map, fenced)

    def check_goal(self, goal: Point2 | Pose2) -> None:
        check_goal(self.open, goal)
        try:
            check_goal(self.costmap, goal)
        except GoalFailed:
            inside = any(Area(zone.outline).distances_m(np.array([goal[:2]]))[0] == 0 for zone in self.zones)
            cause = "lies in a keep-out zone" if inside else "is too close to a keep-out zone for the body"
            raise GoalFailed(f"{name_at('the goal', goal)} {cause}") from None

    def must_leave(self, pose: Pose2) -> bool:
        return bool(Fence.round(self.zones, self.robot, pose).leaving)

    def plan(
        self,
        start: Pose2,
        goal: Point2 | Pose2,
        seen: np.ndarray,
        algorithm: Algorithm,
        rng: np.random.Generator,
    ) -> Planning:
        """A path to the goal that also avoids the `seen` cells."""
        try:
            return (yield from plan(self.costmap.with_obstacles(seen), start, goal, algorithm, rng))
        except GoalFailed as failure:
            if not self.zones or len(seen) or str(failure).startswith("RRT*"):
                raise
        yield from plan(self.open, start, goal, "astar", rng)  # raises if the map alone is the cause
        raise GoalFailed(
            f"{name_at('the goal', goal)} is unreachable: a keep-out zone closes every way there"
        )

    def plan_way_out(
        self, start: Pose2, goal: Point2 | Pose2, seen: np.ndarray, rng: np.random.Generator
    ) -> Planning:
        """A short path out of the zones that the body is in, which enters no other."""
        fence = Fence.round(self.zones, self.robot, start)
        others = np.argwhere(_covered(self.open.grid, fence.closed))
        yield
        costmap = self.open.with_obstacles(np.vstack((seen, others)))
        yield
        way_out = yield from self._find_exit(costmap, fence.leaving, start, goal)
        try:
            if way_out is None:
                raise GoalFailed("no floor that it can reach is clear of zones")
            return (yield from plan(costmap, start, way_out, "astar", rng))
        except GoalFailed as failure:
            stuck = f"{name_at('the robot', start)} is in a keep-out zone and finds no way out"
            raise GoalFailed(f"{stuck}: {failure}; drive it out by hand") from None

    def _find_exit(
        self, costmap: Costmap, zones: list[Area], start: Pose2, goal: Point2 | Pose2
    ) -> Generator[None, None, Point2 | None]:
        """A wave spreads from the start to the nearest cell where the body is clear at any heading."""
        grid, regions = costmap.grid, self.costmap.regions
        cell, goal_cell = grid.cell_at(start.x_m, start.y_m), grid.cell_at(goal[0], goal[1])
        if cell is None or goal_cell is None:
            return None
        clear_m = costmap.body.turning_radius_m + self.robot.safety.latch_m + CLEAR_M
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
            for zone in zones:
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


@lru_cache(maxsize=2)
def _fenced(grid: Grid, zones: tuple[KeepOut, ...]) -> Grid:
    cells = grid.cells.copy()
    cells[_covered(grid, (Area(zone.outline) for zone in zones))] = OCCUPIED
    return Grid(cells, grid.resolution_m, grid.map_from_grid)


def _covered(grid: Grid, areas: Iterable[Area]) -> np.ndarray:
    """The free cells that the areas touch, however thin those are."""
    covered, shape = np.zeros(grid.cells.shape, bool), np.array(grid.cells.shape)
    middle, reach_m = grid.centres(shape / 2).tolist(), math.hypot(*shape + 2) * grid.resolution_m / 2
    for area in areas:
        fill(covered, grid.in_cells(area.corners.view(float).reshape(-1, 2)), True)
        cells = np.floor(grid.in_cells(area.posts(middle, reach_m, grid.resolution_m / 4))[:, ::-1]).astype(
            int
        )
        covered[tuple(cells[((cells >= 0) & (cells < shape)).all(axis=1)].T)] = True
    return covered & (grid.cells == FREE)
