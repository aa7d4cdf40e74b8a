"""The map as one body meets it: where it fits, and what each cell costs.

The layers are the static walls (keep-out zones among them), the sensed obstacles, the inflation of both,
and surcharges for slow or unknown ground. A change is worked out only in the tiles that it touches.
"""

import copy
import math
from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from ..body import Body
from ..geometry import Point2
from ..kernels.distance import cells_to_nearest
from ..kernels.inflation import inflate, touch_tiles, weigh_tiles
from ..kernels.tiles import PARTS, TILE, link_tiles
from .grid import FREE, OCCUPIED, UNKNOWN, Grid

OPEN_WEIGHT, TIGHTEST_WEIGHT, MAX_WEIGHT = 8, 80, 255
UNKNOWN_SURCHARGE = 1
SHADOW_SURCHARGE = 32  # more, for unknown ground right beside a wall: an obstacle goes on behind its face
ROOMY_M = 0.45  # with this much room round the turning circle, a cell is open space
CELLS_PER_SLICE = 500_000
NO_POINTS = np.empty((0, 2))
_STEPS = 1024  # of a mark's position, per cell


class Costmap:
    """On a `growing` map unknown ground is passable, and on any other it is a wall.

    A growing one is ready only after `refresh`. `static_m` and `room_m` hold the distance from each cell's
    centre to the nearest face: of a wall, and of any obstacle.
    `margin_m` is the least gap between the body and a wall. `slow` holds each cell's surcharge.
    """

    def __init__(
        self, grid: Grid, body: Body, margin_m: float, slow: np.ndarray | None = None, growing: bool = False
    ) -> None:
        self.grid, self.body, self.margin_m, self.growing = grid, body, margin_m, growing
        self.fit_m = body.half_span_m + margin_m  # half of the narrowest gap that the body passes
        self.turn_m = body.turning_radius_m + margin_m  # the room for a turn in place
        self.roomy_m = body.turning_radius_m + max(ROOMY_M, 3 * margin_m)
        self.marks = NO_POINTS  # the sensed obstacles, in cells
        self._keys = np.empty(0, np.int64)
        self.revision = 0  # rises with each change

        shape, self._reach = grid.cells.shape, math.ceil(self.roomy_m / grid.resolution_m) + 1
        self._slow = np.zeros(shape, np.uint8) if slow is None else slow
        self._surcharges = np.zeros(shape, np.uint8) if growing else self._slow
        if growing:
            self.static_m, self.room_m = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        else:
            self.static_m = self.room_m = grid.clearance_m - np.float32(grid.resolution_m / 2)
        self.weights = np.zeros(np.add(shape, 2), np.uint8)  # with a border; 0 where the body does not fit
        self._unlinked = np.zeros([-(-side // TILE) for side in shape], np.uint8)
        self._parts, self._counts = np.zeros(shape, np.uint8), self._unlinked.copy()
        self._links = np.zeros((*self._counts.shape, 2, PARTS, PARTS), np.uint8)
        self._stale = np.full_like(self._unlinked, growing)
        if not growing:
            self._weigh(np.ones_like(self._unlinked))
            self.tiles()

    def copy(self) -> "Costmap":
        """Of a given map: one whose sensed obstacles are its own."""
        twin = copy.copy(self)
        for name in ("weights", "_unlinked", "_parts", "_counts", "_links"):
            setattr(twin, name, getattr(self, name).copy())
        twin.room_m = self.static_m if self.room_m is self.static_m else self.room_m.copy()
        return twin

    @cached_property
    def cells_from_map(self) -> np.ndarray:
        x_m, y_m, yaw_rad = self.grid.grid_from_map
        return np.array((x_m, y_m, math.cos(yaw_rad), math.sin(yaw_rad))) / self.grid.resolution_m

    def to_cells(self, points_m: np.ndarray) -> np.ndarray:
        """Map-frame points as (x, y) in the grid's frame, counted in cells."""
        return self.grid.in_cells(points_m)

    def to_map(self, points: np.ndarray) -> np.ndarray:
        return self.grid.map_from_grid.apply(points * self.grid.resolution_m)

    def mark(self, points: np.ndarray) -> None:
        """Make these points, in cells, the sensed obstacles."""
        if not (len(points) or len(self.marks)):
            return
        # In whole steps, a point is one number that sorts quickly, and its last bits are no change.
        steps = np.rint(points.clip(-1e6, 1e6) * _STEPS).astype(np.int32)
        keys = np.sort(steps.view(np.int64).ravel())
        keys = np.concatenate((keys[:1], keys[1:][keys[1:] != keys[:-1]]))
        if len(changed := np.setxor1d(self._keys, keys, assume_unique=True)):
            self.marks, self._keys, dirty = steps / _STEPS, keys, np.zeros_like(self._unlinked)
            touch_tiles(changed.view(np.int32).reshape(-1, 2) / _STEPS, self._reach, dirty)
            self._inflate(dirty)

    def revise(self, cells: np.ndarray) -> None:
        """Take newer cells of a growing map, in the same frame and shape. They count after `refresh`."""
        rows, columns = np.divmod(np.flatnonzero(cells != self.grid.cells), cells.shape[1])
        changed, side = np.zeros_like(self._stale), 2 * math.ceil(self._reach / TILE) + 1
        changed[rows // TILE, columns // TILE] = 1
        self._stale |= np.asarray(cv2.dilate(changed, np.ones((side, side), np.uint8)), np.uint8)
        self.grid = Grid(cells, self.grid.resolution_m, self.grid.map_from_grid)

    def refresh(self) -> Iterator[None]:
        """Work out what has changed in a growing map, band by band, with a pause between the bands."""
        band = max(CELLS_PER_SLICE // (TILE * self.grid.cells.shape[1]), 1)
        while self._stale.any():
            top = int(self._stale.any(axis=1).argmax())
            left, _, columns, rows = cv2.boundingRect(self._stale[top : top + band])
            low, high = np.array((top, left)), np.array((top + rows, left + columns))
            dirty = np.zeros_like(self._stale)
            dirty[window(low, high)], self._stale[window(low, high)] = 1, 0
            self._survey(low * TILE, np.minimum(high * TILE, self.grid.cells.shape))
            self._inflate(dirty)
            if self._stale.any():
                self.tiles()
                yield

    def tiles(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The coarse graph's parts, counts and links, which are brought up to date only for a search."""
        link_tiles(self.weights, np.flatnonzero(self._unlinked), self._parts, self._counts, self._links)
        self._unlinked[:] = 0
        return self._parts, self._counts, self._links

    def regions(self) -> np.ndarray:
        """Cells that connect share a number; 0 where the body does not fit. It reads the whole map."""
        return regions_of(self.weights[1:-1, 1:-1])

    def _survey(self, low: np.ndarray, high: np.ndarray) -> None:
        """The static layer of a growing map, in a window.

        Its walls get the benefit of the doubt: a surface lies anywhere in its cell, and marks say where.
        """
        cells, inner, outer_low = self.grid.cells, window(low, high), np.maximum(low - self._reach, 0)
        away = cells_to_nearest(cells[window(outer_low, high + self._reach)] == OCCUPIED)
        away = np.minimum(away[window(low - outer_low, high - outer_low)], self._reach)
        self.static_m[inner] = (away + 0.25) * self.grid.resolution_m
        doubt = UNKNOWN_SURCHARGE + SHADOW_SURCHARGE * (1 - away / self._reach)
        unknown = doubt.astype(np.uint8) * (cells[inner] == UNKNOWN)
        self._surcharges[inner] = np.maximum(self._slow[inner], unknown)

    def _inflate(self, dirty: np.ndarray) -> None:
        if self.room_m is self.static_m:
            self.room_m = self.static_m.copy()
        inflate(
            self.static_m, self.marks, self._reach, self.grid.resolution_m, np.flatnonzero(dirty), self.room_m
        )
        self._weigh(dirty)

    def _weigh(self, dirty: np.ndarray) -> None:
        sizes_m = self.fit_m, self.roomy_m, self.grid.resolution_m
        weigh_tiles(self.room_m, self._surcharges, np.flatnonzero(dirty), self._table, *sizes_m, self.weights)
        self._unlinked |= dirty
        self.revision += 1

    @cached_property
    def _table(self) -> np.ndarray:
        """Costs rise gently towards walls, and steeply where the body can't turn."""
        levels_m = np.linspace(self.fit_m, self.roomy_m, 256)
        nearness = np.linspace(1, 0, 256) ** 2
        squeeze = np.interp(levels_m, (self.fit_m, self.turn_m + self.margin_m), (1, 0)) ** 2
        table = OPEN_WEIGHT + (TIGHTEST_WEIGHT - OPEN_WEIGHT) * (0.2 * nearness + 0.8 * squeeze)
        return table.round().astype(np.uint8)


def window(low: np.ndarray, high: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns from `low` up to `high`."""
    return slice(max(low[0], 0), high[0]), slice(max(low[1], 0), high[1])


def reachable_cells(grid: Grid, body: Body, start_m: Point2, spare_m: float = 0.1) -> np.ndarray:
    """Which cells the body can get to from a point, with `spare_m` on each side all the way.

    The start itself may be tighter than that. The planner also accepts somewhat narrower gaps.
    """
    roomy = (grid.cells == FREE) & (grid.clearance_m - grid.resolution_m / 2 >= body.half_span_m + spare_m)
    cell = grid.cell_at(*start_m[:2])
    if cell is None or grid.cells[cell] != FREE:
        return np.zeros_like(roomy)
    regions = regions_of(roomy.view(np.uint8))
    candidates = cells_near(roomy, cell, math.ceil((body.half_span_m + spare_m) / grid.resolution_m))
    return regions == regions[tuple(candidates[0])] if len(candidates) else np.zeros_like(roomy)


def cells_near(marked: np.ndarray, cell: tuple[int, int], reach: int) -> np.ndarray:
    """The marked cells within `reach` rows and columns of `cell`, nearest first."""
    row, column = max(cell[0] - reach, 0), max(cell[1] - reach, 0)
    cells = np.argwhere(marked[row : cell[0] + reach + 1, column : cell[1] + reach + 1]) + np.array(
        (row, column)
    )
    return cells[np.argsort(((cells - cell) ** 2).sum(axis=1), kind="stable")]


def regions_of(passable: np.ndarray) -> np.ndarray:
    """Without corner cutting, cells that connect at all connect through their sides."""
    return cv2.connectedComponents(passable, connectivity=4)[1]
