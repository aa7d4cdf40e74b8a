"""The occupancy grid, as counts that a scan can be added to and taken from."""

from typing import NamedTuple

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..kernels.occupancy import STAMP, classify, count_rays, fan_out, stop_at_walls
from ..messages.sensors import LaserScan
from ..nav.grid import UNKNOWN, Grid

MAX_SIDE_CELLS = 8000  # a map grows no further than this
GROWTH_CELLS = 128
JOINED_M = 0.2
LAST_STAMP = 2**16 - 1


class Rays(NamedTuple):
    """Some beams of a scan, at a place on the map."""

    scan: LaserScan
    motion: Pose2  # of the base, during the scan
    map_from_base: Pose2
    lengths_m: np.ndarray  # float32; NaN leaves a beam out
    hit: bool  # whether they end on something


class Occupancy:
    """Boxes are arrays of (left, low) and (right, high), in cells from the origin of a fixed lattice."""

    def __init__(self, prior: Grid | None, resolution_m: float) -> None:
        self._prior = prior
        self.cell_m = prior.resolution_m if prior else resolution_m
        self._map_from_lattice = prior.map_from_grid if prior else ORIGIN
        self._cells = prior.cells.copy() if prior else np.empty((0, 0), np.int8)
        self._counts = np.zeros((*self._cells.shape, 3), np.uint16)
        self._box = np.array(((0, 0), self._cells.shape[::-1]))
        self._changed: np.ndarray | None = None
        self._stamp = 0
        self.is_cut_off = False
        self._grid: Grid | None = None

    def reserve(self, points_m: np.ndarray) -> None:
        """Make room for these points at once, which saves growing step by step."""
        self._grow(_bounds(self._map_from_lattice.inverse().apply(points_m) / self.cell_m))

    def count(self, rays: Rays, change: int) -> None:
        """Add them with a change of 1, or take them out again with -1."""
        ends, box = self._in_cells(rays)
        if (box[0] < self._box[0]).any() or (box[1] > self._box[1]).any():
            self._grow(box)
            self.is_cut_off |= not np.array_equal(box, box.clip(*self._box))
        self._changed = box if self._changed is None else _union(self._changed, box)
        if self._stamp == LAST_STAMP:
            self._counts[..., STAMP] = self._stamp = 0
        self._stamp += 1
        count_rays(
            self._counts, *self._box[0].tolist(), ends, rays.hit, JOINED_M / self.cell_m, self._stamp, change
        )

    def stopped_at_walls(self, rays: Rays) -> Rays:
        shares = np.empty(len(rays.lengths_m))
        stop_at_walls(self._counts, *self._box[0].tolist(), self._in_cells(rays)[0], shares)
        return rays._replace(lengths_m=rays.lengths_m * shares.astype(np.float32))

    def grid(self) -> Grid:
        """Cropped to what is known."""
        if self._changed is not None:
            box = np.add(self._changed, ((-1,), (1,))).clip(*self._box)  # a cell depends on its neighbours
            self._cells[_window(box, self._box)] = UNKNOWN
            if self._prior:
                whole = np.array(((0, 0), self._prior.cells.shape[::-1]))
                shared = box.clip(*whole)
                self._cells[_window(shared, self._box)] = self._prior.cells[_window(shared, whole)]
            (left, low), (right, high) = (box - self._box[0]).tolist()
            classify(self._counts, self._cells, low, high, left, right)
            self._changed = self._grid = None
        if self._grid is None:
            self._grid = self._cropped()
        return self._grid

    def _in_cells(self, rays: Rays) -> tuple[np.ndarray, np.ndarray]:
        """Their starts and ends, and the box round those."""
        scan, pose = rays.scan, np.array(self._map_from_lattice.inverse() @ rays.map_from_base)
        ends, box = np.empty((len(rays.lengths_m), 4)), np.array((pose[:2], pose[:2])) / self.cell_m
        eye, motion = np.array(scan.base_from_lidar, float), np.array(rays.motion)
        fan_out(scan.directions(), rays.lengths_m, eye, motion, pose, self.cell_m, ends, box.ravel())
        box[1] += 1
        return ends, np.floor(box).astype(int)

    def _cropped(self) -> Grid:
        rows, columns = (np.flatnonzero(self._cells.max(axis, initial=UNKNOWN) != UNKNOWN) for axis in (1, 0))
        if not len(rows):
            return Grid(np.full((1, 1), UNKNOWN, np.int8), self.cell_m, self._map_from_lattice)
        corner = Pose2(*((self._box[0] + (columns[0], rows[0])) * self.cell_m).tolist())
        cells = self._cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
        return Grid(cells, self.cell_m, self._map_from_lattice @ corner)

    def _grow(self, wanted: np.ndarray) -> None:
        old = self._box if self._cells.size else np.array((wanted.sum(axis=0) // 2,) * 2)
        lacking = np.array((old[0] - wanted[0], wanted[1] - old[1]))
        if lacking.max() <= 0:
            return
        sides = old[1] - old[0]
        extra = np.where(lacking > 0, lacking + GROWTH_CELLS + sides // 8, 0)
        extra = (
            extra
            * np.minimum((MAX_SIDE_CELLS - sides).clip(0), extra.sum(axis=0))
            // extra.sum(axis=0).clip(1)
        )
        if extra.any():
            self._box = old + extra * ((-1,), (1,))
            shape = (self._box[1] - self._box[0])[::-1]
            cells, counts = np.full(shape, UNKNOWN, np.int8), np.zeros((*shape, 3), np.uint16)
            cells[_window(old, self._box)], counts[_window(old, self._box)] = self._cells, self._counts
            self._cells, self._counts = cells, counts


def _bounds(points: np.ndarray) -> np.ndarray:
    x, y = points.T
    return np.floor(((x.min(), y.min()), (x.max() + 1, y.max() + 1))).astype(int)


def _union(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.array((np.minimum(a[0], b[0]), np.maximum(a[1], b[1])))


def _window(box: np.ndarray, whole: np.ndarray) -> tuple[slice, slice]:
    (left, low), (right, high) = (box - whole[0]).tolist()
    return slice(low, high), slice(left, right)
