"""The occupancy grid, as counts that a scan can be added to and taken from."""

from typing import NamedTuple

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..kernels.occupancy import STAMP, TILE_SIDE, TILES_ACROSS, classify, count_rays, fan_out, stop_at_walls
from ..messages.sensors import LaserScan
from ..nav.grid import UNKNOWN, Grid

MAX_SIDE_CELLS = 10_000  # a map grows no further than this
JOINED_M = 0.2
LAST_STAMP = 2**16 - 1


class Rays(NamedTuple):
    """Some beams of a scan, at a place on the map."""

    scan: LaserScan
    motion: Pose2  # of the base, during the scan
    map_from_base: Pose2
    lengths_m: np.ndarray  # float32; NaN leaves a beam out
    hit: bool  # whether they end on something

    never_changes = True  # so a checkpoint need not hold the mapper up to copy its thousands


class Occupancy:
    """Boxes are arrays of (left, low) and (right, high), in cells from the origin of a fixed lattice."""

    def __init__(self, prior: Grid | None, resolution_m: float) -> None:
        self.cell_m = prior.resolution_m if prior else resolution_m
        self.is_cut_off = False
        self._prior = prior
        self._map_from_lattice = prior.map_from_grid if prior else ORIGIN
        self._tiles, self._used = np.zeros(TILES_ACROSS**2, np.int32), TILE_SIDE**2
        self._counts = np.zeros((self._used, 3), np.uint16)
        self._stamp = 0
        self._cells = prior.cells.copy() if prior else np.empty((0, 0), np.int8)
        self._cells_box = np.array(((0, 0), self._cells.shape[::-1]))
        self._box = self._cells_box if prior else None  # round all that was ever drawn
        self._changed: np.ndarray | None = None
        self._grid: Grid | None = None

    def count(self, rays: Rays, change: int) -> bool:
        """Add them with a change of 1, or take them out again with -1. False if they lie too far off."""
        ends, box = self._in_cells(rays)
        whole = _union(self._box, box)
        if (whole[1] - whole[0]).max() > MAX_SIDE_CELLS:
            self.is_cut_off = True
            return False
        self._box, self._changed = whole, _union(self._changed, box)
        width, height = (box[1] - box[0]).tolist()
        needed = self._used + (width + 2 * TILE_SIDE) * (height + 2 * TILE_SIDE)
        if needed > len(self._counts):
            counts, self._counts = self._counts, np.zeros((needed + self._used // 2, 3), np.uint16)
            self._counts[: self._used] = counts[: self._used]
        if self._stamp == LAST_STAMP:
            self._counts[: self._used, STAMP] = self._stamp = 0
        self._stamp += 1
        table = self._counts, self._tiles, self._used
        self._used = count_rays(*table, ends, rays.hit, JOINED_M / self.cell_m, self._stamp, change)
        return True

    def stopped_at_walls(self, rays: Rays) -> Rays:
        shares = np.empty(len(rays.lengths_m))
        stop_at_walls(self._counts, self._tiles, self._in_cells(rays)[0], shares)
        return rays._replace(lengths_m=rays.lengths_m * shares.astype(np.float32))

    def grid(self) -> Grid:
        """Cropped to what is known."""
        if self._box is not None and (box := self._changed) is not None:
            self._fit_cells(self._box)
            self._cells[_window(box, self._cells_box)] = UNKNOWN
            if self._prior:
                whole = np.array(((0, 0), self._prior.cells.shape[::-1]))
                shared = box.clip(*whole)
                self._cells[_window(shared, self._cells_box)] = self._prior.cells[_window(shared, whole)]
            left, low = self._cells_box[0].tolist()
            classify(self._counts, self._tiles, self._cells, left, low, box)
            self._changed = self._grid = None
        if self._grid is None:
            self._grid = self._cropped()
        return self._grid

    def _in_cells(self, rays: Rays) -> tuple[np.ndarray, np.ndarray]:
        """Their starts and ends, and the box of the cells that they can affect."""
        scan, pose = rays.scan, np.array(self._map_from_lattice.inverse() @ rays.map_from_base)
        ends, box = np.empty((len(rays.lengths_m), 4)), np.array((pose[:2], pose[:2])) / self.cell_m
        eye, motion = np.array(scan.base_from_lidar, float), np.array(rays.motion)
        fan_out(scan.directions(), rays.lengths_m, eye, motion, pose, self.cell_m, ends, box.ravel())
        return ends, np.add(box, ((-3,), (3,))).astype(np.int64)

    def _fit_cells(self, box: np.ndarray) -> None:
        if not np.array_equal(box, self._cells_box):
            cells = np.full((box[1] - box[0])[::-1], UNKNOWN, np.int8)
            if self._cells.size:
                cells[_window(self._cells_box, box)] = self._cells
            self._cells, self._cells_box = cells, box

    def _cropped(self) -> Grid:
        rows, columns = (np.flatnonzero(self._cells.max(axis, initial=UNKNOWN) != UNKNOWN) for axis in (1, 0))
        if not len(rows):
            return Grid(np.full((1, 1), UNKNOWN, np.int8), self.cell_m, self._map_from_lattice)
        corner = Pose2(*((self._cells_box[0] + (columns[0], rows[0])) * self.cell_m).tolist())
        cells = self._cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
        return Grid(cells, self.cell_m, self._map_from_lattice @ corner)


def _union(a: np.ndarray | None, b: np.ndarray) -> np.ndarray:
    return b if a is None else np.array((np.minimum(a[0], b[0]), np.maximum(a[1], b[1])))


def _window(box: np.ndarray, whole: np.ndarray) -> tuple[slice, slice]:
    (left, low), (right, high) = (box - whole[0]).tolist()
    return slice(low, high), slice(left, right)
