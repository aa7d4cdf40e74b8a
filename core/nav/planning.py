"""From a pose and a goal to a smooth path that the body fits along, or to the reason why there is none."""

import math
from collections.abc import Generator

import cv2
import numpy as np

from ..errors import GoalFailed, unknown_name
from ..geometry import Point2, Pose2
from ..kernels.astar_frontier import Cell
from ..kernels.routes import body_gaps, relax, straighten
from ..world import Landmarks
from .costmap import Costmap, cells_near
from .grid import FREE, OCCUPIED
from .polyline import distances_along, headings, resample
from .searches import SEARCHES, Algorithm

SPACING_M = 0.1
MAX_ROUTE_M = 10_000.0
MAX_SEARCHES = 5
COMFORT_M = 0.025  # a route with less than this to spare is taken only if there is no other
WAY_OUT_M = 1.0  # how far a start that is too tight may be from ground where the body fits


def locate_target(target: str | Point2 | Pose2, landmarks: Landmarks) -> Point2 | Pose2:
    if not isinstance(target, str):
        return target
    rooms = {
        name: room.goal or tuple(np.mean(room.outline, axis=0)) for name, room in landmarks.rooms.items()
    }
    named = rooms | landmarks.places
    for name in (target, *named):
        if name in named and name.casefold() == target.strip().casefold():
            return named[name]
    raise GoalFailed(unknown_name("place", target[:100].casefold(), named))


def check_goal(costmap: Costmap, goal: Point2 | Pose2) -> None:
    """Raise GoalFailed unless the body can stand at the goal."""
    grid, where = costmap.grid, name_at("the goal", goal)
    cell = grid.cell_at(goal[0], goal[1])
    if cell is None:
        raise GoalFailed(f"{where} lies off the map")
    if grid.cells[cell] != FREE:
        inside = "in a wall" if grid.cells[cell] == OCCUPIED else "on unknown ground, or inside an obstacle"
        raise GoalFailed(f"{where} lies {inside}")
    point = costmap.to_cells(np.array([goal[:2]]))
    room_m = _gaps(costmap, point, np.zeros(1), np.zeros((1, 2)))[0]
    if room_m < costmap.fit_m:
        raise GoalFailed(
            f"{where} is too close to a wall for the body: {room_m:.2f} m, and it needs {costmap.fit_m:.2f} m"
        )
    if len(goal) == 3:
        yaw_rad = np.array([goal[2] - grid.map_from_grid.yaw_rad])
        if _gaps(costmap, point, yaw_rad, _outline(costmap))[0] < costmap.margin_m:
            raise GoalFailed(f"{where} is too close to a wall for the body at a heading of {goal[2]:.2f} rad")


def plan(
    costmap: Costmap, start: Pose2, goal: Point2 | Pose2, algorithm: Algorithm, rng: np.random.Generator
) -> Generator[None, None, np.ndarray]:
    """Pause after each slice of work, and return map-frame points from the start to the very goal.

    The search knows only the body's width. So the whole outline is then swept along the smoothed path,
    and a bend that it can't take is closed for the next search. Raises GoalFailed.
    """
    check_goal(costmap, goal)
    first, last = _end_cells(costmap, start, goal)
    ends = costmap.to_cells(np.array([start[:2], goal[:2]]))
    best, widest_m, bends = None, costmap.margin_m / 2, []
    for _ in range(MAX_SEARCHES):
        corners = yield from SEARCHES[algorithm](costmap, first, last, rng)
        points = _smooth(costmap, corners, ends)
        gap_m, tightest = _tightest(costmap, points)
        if gap_m > widest_m:
            best, widest_m = points, gap_m
        if gap_m >= costmap.margin_m + COMFORT_M:
            break
        bends.append(name_at("the gap", costmap.to_map(tightest)))
        costmap = costmap.closed_at(tightest)
        if not costmap.regions[first] or costmap.regions[first] != costmap.regions[last]:
            break
        yield
    if best is None:
        raise GoalFailed(f"{name_at('the goal', goal)} is unreachable: {bends[0]} is too tight for the body")
    return costmap.to_map(best)


def _end_cells(costmap: Costmap, start: Pose2, goal: Point2 | Pose2) -> tuple[Cell, Cell]:
    """Connected cells where the body fits, at or beside the start and the goal."""
    grid = costmap.grid
    start_cell, goal_cell = grid.cell_at(start.x_m, start.y_m), grid.cell_at(goal[0], goal[1])
    if start_cell is None or goal_cell is None:
        raise GoalFailed(f"{name_at('the robot', start)} is off the map")
    exits = _ways_out(costmap, start_cell, WAY_OUT_M)
    if not exits:
        raise GoalFailed(f"{name_at('the robot', start)} is hemmed in: there is no room for its body nearby")
    entries = _ways_out(costmap, goal_cell, costmap.body.length_m)
    for region, entry in entries.items():
        if region in exits:
            return exits[region], entry
    floor = (grid.cells == FREE).view(np.uint8)
    cv2.floodFill(floor, None, goal_cell[::-1], (2,))  # pyright: ignore[reportCallIssue, reportArgumentType]
    if floor[next(iter(exits.values()))] != 2:
        raise GoalFailed(f"{name_at('the goal', goal)} is unreachable: it lies in a sealed room")
    needed = f"the body needs {2 * costmap.fit_m:.2f} m"
    raise GoalFailed(
        f"{name_at('the goal', goal)} is unreachable: no gap on the way is wide enough; {needed}"
    )


def _ways_out(costmap: Costmap, cell: Cell, reach_m: float) -> dict[int, Cell]:
    """For each region, its nearest cell to which a straight line leads with no less room than `cell` has."""
    passable, resolution_m = costmap.weights[1:-1, 1:-1], costmap.grid.resolution_m
    if passable[cell]:
        return {int(costmap.regions[cell]): cell}
    cells = cells_near(passable, cell, math.ceil(reach_m / resolution_m))[:2000]
    shares = np.linspace(0, 1, math.ceil(2 * reach_m / resolution_m))[:, None, None]
    lines = np.rint(cell + shares * (cells - cell)).astype(np.int64)
    least_m = costmap.room_m[lines[..., 0], lines[..., 1]].min(axis=0)
    own_m = min(float(costmap.room_m[cell]), costmap.fit_m)
    ways: dict[int, Cell] = {}
    for row, column in cells[least_m >= own_m - min(resolution_m, abs(own_m)) / 2].tolist():
        ways.setdefault(int(costmap.regions[row, column]), (row, column))
    return ways


def _smooth(costmap: Costmap, corners: np.ndarray, ends: np.ndarray) -> np.ndarray:
    resolution_m, spacing = costmap.grid.resolution_m, SPACING_M / costmap.grid.resolution_m
    if distances_along(corners)[-1] * resolution_m > MAX_ROUTE_M:
        raise GoalFailed(f"the route is longer than the limit of {MAX_ROUTE_M:,.0f} m")
    corners = np.ascontiguousarray(corners)
    points = np.vstack((ends[0], corners[straighten(costmap.weights, corners)], ends[1]))
    for _ in range(2):
        points = resample(points, spacing)
        relax(costmap.room_m, points, spacing / 2, costmap.turn_m, costmap.roomy_m, 40)
    return resample(points, spacing)


def _tightest(costmap: Costmap, points: np.ndarray) -> tuple[float, np.ndarray]:
    """The least gap between body and wall along a path, and where it is.

    Near the ends the body need not face along the path, as the controller manoeuvres there.
    """
    fine = resample(points, SPACING_M / 2 / costmap.grid.resolution_m)
    yaws_rad, skipped = headings(fine, 3), math.ceil(2 * costmap.turn_m / (SPACING_M / 2))
    gaps_m = _gaps(costmap, fine, yaws_rad, np.zeros((1, 2))) - costmap.body.turning_radius_m
    gaps_m[:skipped] = gaps_m[-skipped:] = math.inf
    close = np.flatnonzero(gaps_m < costmap.margin_m + COMFORT_M)
    for run in np.split(close, np.flatnonzero(np.diff(close) > 1) + 1):
        gaps_m[run] = _gaps(costmap, fine[run], yaws_rad[run], _outline(costmap))
    return float(gaps_m.min()), fine[gaps_m.argmin()]


def _gaps(costmap: Costmap, points: np.ndarray, yaws_rad: np.ndarray, outline: np.ndarray) -> np.ndarray:
    gaps_m = np.zeros(len(points))
    body_gaps(costmap.room_m, points, yaws_rad, outline, gaps_m)
    return gaps_m


def _outline(costmap: Costmap) -> np.ndarray:
    """Points round the body, in cells."""
    corners = costmap.body.corners_m
    sides = [resample(np.array(side), 0.04)[1:] for side in zip(np.roll(corners, 1, 0), corners, strict=True)]
    return np.vstack(sides) / costmap.grid.resolution_m


def name_at(what: str, point: Point2 | Pose2 | np.ndarray) -> str:
    return f"{what} at ({point[0]:.2f}, {point[1]:.2f})"
