"""The map as one body meets it: where it fits, what each cell costs, and what connects to what."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from ..body import Body
from ..geometry import Point2
from ..kernels.distance import cells_to_nearest
from ..robot import SafetySpec
from .grid import FREE, Grid

FINEST_NEEDED_M = 0.05  # coarser cells are split, or no cell's centre might lie in the middle of a door
MAX_SPLIT_CELLS = 25_000_000
OPEN_WEIGHT, TIGHTEST_WEIGHT = 8, 80
ROOMY_M = 0.45  # with this much room round the turning circle, a cell is open space
_SAFETY = SafetySpec()


@dataclass(frozen=True, eq=False)
class Costmap:
    grid: Grid
    body: Body
    margin_m: float  # the least gap between the body and a wall
    room_m: np.ndarray  # float32: from each cell's centre to the nearest wall's face
    weights: np.ndarray  # uint8, with a border of zeros: each cell's cost, 0 where the body does not fit
    regions: np.ndarray  # cells that the map connects share a number; 0 where the body does not fit

    @property
    def fit_m(self) -> float:
        """The room that the axle needs for the body to pass lengthwise."""
        return self.body.half_width_m + self.margin_m

    @property
    def turn_m(self) -> float:
        """The room that the axle needs for the body to turn in place."""
        return self.body.turning_radius_m + self.margin_m

    @property
    def roomy_m(self) -> float:
        return self.body.turning_radius_m + max(ROOMY_M, 2 * self.margin_m)

    def to_cells(self, points_m: np.ndarray) -> np.ndarray:
        """Map-frame points as (x, y) in the grid's frame, counted in cells."""
        return self.grid.grid_from_map.apply(points_m) / self.grid.resolution_m

    def to_map(self, points: np.ndarray) -> np.ndarray:
        return self.grid.map_from_grid.apply(points * self.grid.resolution_m)

    def with_obstacles(self, cells: np.ndarray) -> "Costmap":
        """This map with more cells solid."""
        if not len(cells):
            return self
        reach = math.ceil(self.roomy_m / self.grid.resolution_m) + 1
        low = np.maximum(cells.min(axis=0) - reach, 0)
        high = np.minimum(cells.max(axis=0) + reach, self.room_m.shape)
        window = np.s_[low[0] : high[0], low[1] : high[1]]
        solid = np.zeros(high - low, bool)
        solid[tuple((cells - low).T)] = True
        added_m = (cells_to_nearest(solid) - 0.5) * self.grid.resolution_m
        room_m, weights = self.room_m.copy(), self.weights.copy()
        room_m[window] = np.minimum(room_m[window], added_m)
        inner = weights[1:-1, 1:-1]
        inner[window] = np.where(inner[window], self.weigh(room_m[window]), 0)
        return replace(self, room_m=room_m, weights=weights, regions=_regions(inner))

    def closed_at(self, point: np.ndarray) -> "Costmap":
        """This map with no way through a point, which is given in cells."""
        weights, radius = self.weights.copy(), math.ceil(self.body.half_width_m / self.grid.resolution_m)
        cv2.circle(weights, (int(point[0]) + 1, int(point[1]) + 1), radius, (0,), cv2.FILLED)
        return replace(self, weights=weights, regions=_regions(weights[1:-1, 1:-1]))

    def weigh(self, room_m: np.ndarray) -> np.ndarray:
        """Costs rise gently towards walls, and steeply where the body can't turn."""
        levels_m = np.linspace(0, self.roomy_m, 256)
        nearness = np.interp(levels_m, (self.fit_m, self.roomy_m), (1, 0)) ** 2
        squeeze = np.interp(levels_m, (self.fit_m, self.turn_m + self.margin_m), (1, 0)) ** 2
        table = OPEN_WEIGHT + (TIGHTEST_WEIGHT - OPEN_WEIGHT) * (0.2 * nearness + 0.8 * squeeze)
        table[levels_m < self.fit_m] = 0
        levels = cv2.convertScaleAbs(np.maximum(room_m, 0), alpha=255 / self.roomy_m)
        return cv2.LUT(levels, table.round().astype(np.uint8))


def costmap_for(grid: Grid, body: Body, safety: SafetySpec = _SAFETY) -> Costmap:
    """Built once for each map and body."""
    return _build(grid, body, safety.latch_m + 0.02)


@lru_cache(maxsize=4)
def _build(grid: Grid, body: Body, margin_m: float) -> Costmap:
    split = min(
        math.ceil(grid.resolution_m / FINEST_NEEDED_M - 0.2), math.isqrt(MAX_SPLIT_CELLS // grid.cells.size)
    )
    if split > 1:
        grid = Grid(
            grid.cells.repeat(split, 0).repeat(split, 1), grid.resolution_m / split, grid.map_from_grid
        )
    room_m = grid.clearance_m - np.float32(grid.resolution_m / 2)
    bare = Costmap(grid, body, margin_m, room_m, np.empty(0), np.empty(0))
    weights = bare.weigh(room_m)
    return replace(bare, weights=np.pad(weights, 1), regions=_regions(weights))


def reachable_cells(grid: Grid, body: Body, start_m: Point2, spare_m: float = 0.1) -> np.ndarray:
    """Which cells the body can get to from a point, with `spare_m` on each side all the way.

    The start itself may be tighter than that. The planner also accepts somewhat narrower gaps.
    """
    roomy = (grid.cells == FREE) & (grid.clearance_m - grid.resolution_m / 2 >= body.half_width_m + spare_m)
    cell = grid.cell_at(*start_m[:2])
    if cell is None or grid.cells[cell] != FREE:
        return np.zeros_like(roomy)
    regions = _regions(roomy.view(np.uint8))
    candidates = cells_near(roomy, cell, math.ceil((body.half_width_m + spare_m) / grid.resolution_m))
    return regions == regions[tuple(candidates[0])] if len(candidates) else np.zeros_like(roomy)


def cells_near(marked: np.ndarray, cell: tuple[int, int], reach: int) -> np.ndarray:
    """The marked cells within `reach` rows and columns of `cell`, nearest first."""
    row, column = max(cell[0] - reach, 0), max(cell[1] - reach, 0)
    cells = np.argwhere(marked[row : cell[0] + reach + 1, column : cell[1] + reach + 1]) + np.array(
        (row, column)
    )
    return cells[np.argsort(((cells - cell) ** 2).sum(axis=1), kind="stable")]


def _regions(passable: np.ndarray) -> np.ndarray:
    """Without corner cutting, cells that connect at all connect through their sides."""
    return cv2.connectedComponents(passable, connectivity=4)[1]
