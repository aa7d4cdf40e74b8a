"""The costmap's static layers: walls, keep-out zones and speed zones, on a given map or a growing one."""

import math
from collections.abc import Iterable
from functools import lru_cache

import cv2
import numpy as np

from ..body import Body
from ..errors import GoalFailed
from ..geometry import Pose2
from ..robot import SafetySpec
from ..world import KeepOut, SpeedZone
from .costmap import MAX_WEIGHT, OPEN_WEIGHT, Costmap, window
from .grid import OCCUPIED, UNKNOWN, Grid
from .shapes import fill
from .zones import SLACK_M, Area

FINEST_NEEDED_M = 0.05  # coarser cells are split, since the room between their centres is too uncertain
MAX_SPLIT_CELLS = 25_000_000
MAX_BEYOND_M = 100.0  # how far outside a growing map a goal may lie
MAX_OFF_MAP_M = 50.0  # and the robot
MAX_CANVAS_CELLS = 40_000_000
BORDER_M = 4.0  # of unknown ground round a growing map; twice that is laid out, so that it can grow
ZONE_REACH_M = 25.0  # how far off the map a way round a keep-out zone is sought


def margin_m(safety: SafetySpec) -> float:
    return safety.latch_m + 0.02


_USUAL_MARGIN_M = margin_m(SafetySpec())


@lru_cache(maxsize=4)
def costmap_for(
    grid: Grid,
    body: Body,
    least_gap_m: float = _USUAL_MARGIN_M,
    keep_out: tuple[KeepOut, ...] = (),
    speed_zones: tuple[SpeedZone, ...] = (),
    top_mps: float = 1.0,
) -> Costmap:
    """Built once for a given map, and shared: mark only a copy."""
    grid = _split(grid)
    if keep_out:
        solid = covered_cells(grid, (Area(zone.outline) for zone in keep_out))
        grid = Grid(np.where(solid, np.int8(OCCUPIED), grid.cells), grid.resolution_m, grid.map_from_grid)
    return Costmap(grid, body, least_gap_m, surcharges(grid, body, speed_zones, top_mps))


def surcharges(grid: Grid, body: Body, zones: Iterable[SpeedZone], top_mps: float) -> np.ndarray:
    """The time that is lost in each cell, as a weight. A limit binds while any of the body is near it."""
    slow = np.zeros(grid.cells.shape, np.uint8)
    for zone in zones:
        lost = min(round(OPEN_WEIGHT * (top_mps / zone.max_speed_mps - 1)), MAX_WEIGHT)
        corners = grid.in_cells(np.array(zone.outline))[:, ::-1]
        low, high = (np.clip(end, 0, slow.shape).astype(int) for end in (corners.min(0), corners.max(0) + 1))
        if lost > 0 and (part := slow[window(low, high)]).size:
            origin = grid.map_from_grid @ Pose2(*(low[::-1] * grid.resolution_m).tolist())
            covered = covered_cells(Grid(part, grid.resolution_m, origin), [Area(zone.outline)])
            part[covered] = np.maximum(part[covered], lost)
    if not slow.any():
        return slow
    side = 2 * math.ceil((body.turning_radius_m + 2 * SLACK_M) / grid.resolution_m) + 1
    return np.asarray(cv2.dilate(slow, np.ones((side, side), np.uint8)))


def canvas_for(known: Grid, points_m: np.ndarray, zones: Iterable[KeepOut], old: Grid | None) -> Grid:
    """A growing map amid enough unknown ground to hold the points, and to go round all that is known.

    It keeps the frame and shape of the `old` canvas if it can, so that the costmap needs only a revision.
    """
    known = _split(known)
    cell_m, size = known.resolution_m, np.array(known.cells.shape[::-1])
    ends = np.vstack((known.in_cells(points_m), (0, 0), size))
    low, high = ends.min(axis=0), ends.max(axis=0)
    limits = low - ZONE_REACH_M / cell_m, high + ZONE_REACH_M / cell_m
    for zone in zones:
        corners = known.in_cells(np.array(zone.outline))
        if (corners.min(axis=0) < limits[1]).all() and (corners.max(axis=0) > limits[0]).all():
            corners = corners.clip(*limits)
            low, high = np.minimum(low, corners.min(axis=0)), np.maximum(high, corners.max(axis=0))
    border = BORDER_M / cell_m
    if old and old.resolution_m == cell_m and old.map_from_grid.yaw_rad == known.map_from_grid.yaw_rad:
        exact = known.in_cells(np.array(old.map_from_grid[:2]))
        first, last = exact.round(), exact.round() + old.cells.shape[::-1]
        if (
            np.abs(exact - first).max() < 0.01
            and (first <= low - border).all()
            and (last >= high + border).all()
        ):
            return _laid_out(known, first, last, old.map_from_grid)
    first, last = np.floor(low - 2 * border), np.ceil(high + 2 * border)
    if (last - first).prod() > MAX_CANVAS_CELLS:
        raise GoalFailed(f"the map, the robot and the goal span more than {MAX_CANVAS_CELLS:,} cells")
    return _laid_out(known, first, last, known.map_from_grid @ Pose2(*(first * cell_m).tolist()))


def _laid_out(known: Grid, first: np.ndarray, last: np.ndarray, map_from_grid: Pose2) -> Grid:
    cells, corner = np.full((last - first)[::-1].astype(int), UNKNOWN, np.int8), -first[::-1].astype(int)
    cells[window(corner, corner + known.cells.shape)] = known.cells
    return Grid(cells, known.resolution_m, map_from_grid)


def _split(grid: Grid) -> Grid:
    split = min(
        math.ceil(grid.resolution_m / FINEST_NEEDED_M - 0.2), math.isqrt(MAX_SPLIT_CELLS // grid.cells.size)
    )
    if split <= 1:
        return grid
    return Grid(grid.cells.repeat(split, 0).repeat(split, 1), grid.resolution_m / split, grid.map_from_grid)


def covered_cells(grid: Grid, areas: Iterable[Area]) -> np.ndarray:
    """The cells that the areas touch, however thin those are."""
    covered, shape = np.zeros(grid.cells.shape, bool), np.array(grid.cells.shape)
    middle, reach_m = grid.centres(shape / 2).tolist(), math.hypot(*shape + 2) * grid.resolution_m / 2
    for area in areas:
        fill(covered, grid.in_cells(area.corners.view(float).reshape(-1, 2)), True)
        cells = np.floor(grid.in_cells(area.posts(middle, reach_m, grid.resolution_m / 4))[:, ::-1]).astype(
            int
        )
        covered[tuple(cells[((cells >= 0) & (cells < shape)).all(axis=1)].T)] = True
    return covered
