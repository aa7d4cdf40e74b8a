"""Checking a world's start, obstacles and bed against its walls, or making them give way."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from .bed import BedSpec
from .config import Document, Location
from .geometry import Point2, Pose2
from .nav.grid import FREE, Grid
from .world import Obstacle
from .world_spec import WorldFile

START_ROOM_M = 0.5  # what `fit_scene` leaves round the start


def _is_free(grid: Grid, point: Point2 | Pose2) -> bool:
    cell = grid.cell_at(point[0], point[1])
    return cell is not None and grid.cells[cell] == FREE


def check_free_at(grid: Grid, document: Document, at: Location, what: str, point: Point2 | Pose2) -> None:
    if not _is_free(grid, point):
        where = "in a wall or on unmapped ground" if grid.cell_at(point[0], point[1]) else "off the map"
        raise document.error(at, f"{what} at ({point[0]:.6g}, {point[1]:.6g}) lies {where}")


def check_scene(spec: WorldFile, grid: Grid, document: Document) -> None:
    check_free = partial(check_free_at, grid, document)
    if spec.start:
        check_free(("start",), "the start", spec.start)
    for index, obstacle in enumerate(spec.obstacles):
        at = ("obstacles", index, "route")
        for number, point in enumerate(obstacle.route):
            check_free((*at, number), "the obstacle's route", point)
        for begin, end in _legs(obstacle):
            if blocked := _first_blocked(grid, begin, end):
                check_free(at, "the obstacle's route", blocked)


def with_fitted_scene(spec: WorldFile, grid: Grid) -> WorldFile:
    start = spec.start
    if start and clearance_at(grid, start) < START_ROOM_M:
        roomy = np.argwhere(grid.clearance_m >= min(START_ROOM_M, grid.clearance_m.max()))
        distances = np.square(roomy + 0.5 - grid.in_cells(np.array(start[:2]))[::-1]).sum(axis=1)
        start = Pose2(*cell_centre(grid, roomy[distances.argmin()]), start.yaw_rad)
    obstacles = tuple(_cut_short(each, grid) for each in spec.obstacles if _is_free(grid, each.route[0]))
    return spec.model_copy(update={"start": start, "obstacles": obstacles})


def clearance_at(grid: Grid, pose: Pose2) -> float:
    cell = grid.cell_at(pose.x_m, pose.y_m)
    return float(grid.clearance_m[cell]) if cell else 0.0


def _cut_short(obstacle: Obstacle, grid: Grid) -> Obstacle:
    """It stops before the first wall on its way, and if it loops it goes back the way it came."""
    route = [obstacle.route[0]]
    for begin, end in _legs(obstacle):
        if blocked := _first_blocked(grid, begin, end) or (None if _is_free(grid, end) else end):
            free_m = math.dist(begin, blocked) - obstacle.radius_m - grid.resolution_m
            if free_m > 0:
                share = free_m / math.dist(begin, end)
                route.append((begin[0] + share * (end[0] - begin[0]), begin[1] + share * (end[1] - begin[1])))
            return obstacle.model_copy(update={"route": (*route, *(route[-2:0:-1] if obstacle.loop else ()))})
        route.append(end)
    return obstacle


def _legs(obstacle: Obstacle) -> Iterator[tuple[Point2, Point2]]:
    return pairwise(obstacle.route + obstacle.route[: int(obstacle.loop)])


def _first_blocked(grid: Grid, begin: Point2, end: Point2) -> Point2 | None:
    steps = 1 + int(2 * math.dist(begin, end) / grid.resolution_m)
    shares = np.arange(1, min(steps, 4 * sum(grid.cells.shape)))[:, None] / steps  # the rest is off the map
    points = begin + shares * np.subtract(end, begin)
    cells = np.floor(grid.in_cells(points)[:, ::-1]).astype(int)
    on_map = np.clip(cells, 0, np.subtract(grid.cells.shape, 1))
    blocked = points[(cells != on_map).any(axis=1) | (grid.cells[tuple(on_map.T)] != FREE)]
    return (float(blocked[0, 0]), float(blocked[0, 1])) if len(blocked) else None


def cell_centre(grid: Grid, cell: np.ndarray) -> Point2:
    x_m, y_m = grid.centres(cell).round(6).tolist()
    return x_m, y_m


def check_bed(bed: BedSpec, grid: Grid, document: Document) -> None:
    sides_m = (-bed.width_m / 2, 0.0, bed.width_m / 2)
    for begin, end in ([(bed.head @ Pose2(x_m, y_m))[:2] for x_m in (0, bed.length_m)] for y_m in sides_m):
        for point in (begin, _first_blocked(grid, begin, end) or end):
            check_free_at(grid, document, ("bed",), "the bed", point)
