"""The occupancy grid. Scans are counted into it, and out again when their keyframe moves."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..kernels.occupancy import STAMP, classify, count_rays
from ..messages.sensors import LaserScan
from ..nav.deskew import deskewed
from ..nav.grid import UNKNOWN, Grid

MAX_SIDE_CELLS = 8000  # a map grows no further than this
GROWTH_CELLS = 128
MAX_RAY_M, MAX_CLEAR_M = 30.0, 12.0
MIN_OPENING_RAD = 0.06  # a narrower run of beams without a return is a dark spot, not a way through


class Exposure(NamedTuple):
    """A scan to draw."""

    scan: LaserScan
    motion: Pose2  # of the base, during the scan
    keyframe_from_base: Pose2


class Drawing:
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
        self._grid: Grid | None = None

    def reserve(self, points_m: np.ndarray) -> None:
        """Make room for these points at once, which saves growing step by step."""
        self._grow(_bounds(self._map_from_lattice.inverse().apply(points_m) / self.cell_m))

    def count(self, exposure: Exposure, map_from_keyframe: Pose2, change: int) -> int:
        """Add a scan with a change of 1, or take it out with -1. Returns about how many cells that visited."""
        scan, motion, keyframe_from_base = exposure
        beams, lengths_m, hits = _rays(scan)
        if not len(beams):
            return 0
        eyes_m = np.tile(scan.base_from_lidar[:2], (len(beams), 1)).astype(float)
        ends_m = eyes_m + scan.directions()[beams] * lengths_m[:, None]
        pose = self._map_from_lattice.inverse() @ map_from_keyframe @ keyframe_from_base
        rays = np.hstack([pose.apply(deskewed(end, beams, scan, motion)) for end in (eyes_m, ends_m)])
        rays /= self.cell_m
        box = _bounds(rays.reshape(-1, 2))
        self._grow(box)
        self._changed = box if self._changed is None else _union(self._changed, box)
        self._stamp = self._stamp % np.iinfo(np.uint16).max + 1
        if self._stamp == np.iinfo(np.uint16).max:
            self._counts[..., STAMP] = 0
        count_rays(self._counts, rays, hits, *self._box[0].tolist(), self._stamp, change)
        return int(lengths_m.sum() / self.cell_m) + 20_000

    def grid(self) -> Grid:
        """Cropped to what is known."""
        if self._changed is not None:
            box = self._changed.clip(*self._box)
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


def _rays(scan: LaserScan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The beams that say something, how far each is clear, and whether it ends on an obstacle."""
    beams = np.flatnonzero(scan.valid())
    hits, lengths_m = scan.hits()[beams], scan.ranges_m[beams].astype(float)
    lengths_m[~hits] = min(scan.range_max_m, MAX_CLEAR_M)
    if hits.any() and not hits.all():
        returns, clear = np.flatnonzero(hits), np.flatnonzero(~hits)
        following = returns.searchsorted(clear)
        before, after = returns[(following - 1).clip(0)], returns[following.clip(max=len(returns) - 1)]
        run = np.maximum(beams[after], beams[clear]) - np.minimum(beams[before], beams[clear])
        narrow = run * abs(scan.angle_step_rad) < MIN_OPENING_RAD
        beside_m = np.minimum(lengths_m[before], lengths_m[after])
        lengths_m[clear] = np.minimum(lengths_m[clear], np.where(narrow, beside_m, math.inf))
    return beams, np.minimum(lengths_m, MAX_RAY_M), hits & (lengths_m < MAX_RAY_M)


def _bounds(points: np.ndarray) -> np.ndarray:
    x, y = points.T
    return np.floor(((x.min(), y.min()), (x.max() + 1, y.max() + 1))).astype(int)


def _union(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.array((np.minimum(a[0], b[0]), np.maximum(a[1], b[1])))


def _window(box: np.ndarray, whole: np.ndarray) -> tuple[slice, slice]:
    (left, low), (right, high) = (box - whole[0]).tolist()
    return slice(low, high), slice(left, right)
