"""From a pose and a goal to a smooth route that the body fits along, or to the reason why there is none."""

import math
from collections.abc import Generator, Mapping
from itertools import product

import cv2
import numpy as np

from ..errors import GoalFailed, unknown_name
from ..geometry import Point2, Pose2
from ..kernels.astar_frontier import Cell
from ..kernels.routes import relax, straighten
from ..kernels.tiles import TILE
from ..world import Landmarks
from .costmap import Costmap, cells_near, regions_of, window
from .footprint import COMFORT_M, STEP_M, fit_body, stands_at
from .grid import FREE, OCCUPIED
from .polyline import distances_along, resample
from .route import Route
from .searches import SEARCHES, Algorithm, coarse_route, search_along

SPACING_M = 0.1
MAX_ROUTE_M = 10_000.0
MAX_SEARCHES = 5
WAY_OUT_M = 1.0  # how far a start that is too tight may be from ground where the body fits
MAX_WAYS_OUT = 3
MEND_M, MEND_ASIDE_M = 12.0, 0.35  # how much of an old route is searched again, and how far beside it
ANY_YAW_RAD = np.linspace(0, math.tau, 72, endpoint=False)

Planning = Generator[None, None, Route]


def locate_target(
    target: str | Point2 | Pose2, landmarks: Landmarks, newer: Mapping[str, Pose2] | None = None
) -> Point2 | Pose2:
    """`newer` places outrank the landmarks, in any letter case."""
    if not isinstance(target, str):
        return target
    rooms = {
        name: room.goal or tuple(np.mean(room.outline, axis=0)) for name, room in landmarks.rooms.items()
    }
    named = rooms | landmarks.places
    if newer:
        renamed = {name.casefold() for name in newer}
        named = {name: at for name, at in named.items() if name.casefold() not in renamed} | dict(newer)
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
    if grid.cells[cell] == OCCUPIED:
        raise GoalFailed(f"{where} lies in a wall")
    if grid.cells[cell] != FREE and not costmap.growing:
        raise GoalFailed(f"{where} lies on unknown ground, or inside an obstacle")
    if (room_m := costmap.room_m[cell]) > costmap.turn_m + grid.resolution_m:
        return
    point = costmap.to_cells(np.array(goal[:2]))
    if not any(stands_at(costmap, point, yaw_rad) for yaw_rad in ANY_YAW_RAD):
        raise GoalFailed(
            f"{where} is too close to a wall for the body: {room_m:.2f} m, and it needs {costmap.fit_m:.2f} m"
        )
    if len(goal) == 3 and not stands_at(costmap, point, goal[2] - grid.map_from_grid.yaw_rad):
        raise GoalFailed(f"{where} is too close to a wall for the body at a heading of {goal[2]:.2f} rad")


def plan(
    costmap: Costmap, start: Pose2, goal: Point2 | Pose2, algorithm: Algorithm, rng: np.random.Generator
) -> Planning:
    """Pause after each slice of work, and return a route from the start to the very goal.

    The search knows only the body's width. So the whole outline is then fitted along the smoothed path,
    and a bend that it can't take is closed for the next search. Raises GoalFailed.
    """
    check_goal(costmap, goal)
    ends, marks = costmap.to_cells(np.array([start[:2], goal[:2]])), costmap.marks
    best, widest_m, bends = None, costmap.margin_m / 2, []
    try:
        while len(bends) < MAX_SEARCHES and (way := _connect(costmap, start, goal, explain=not bends)):
            corners = yield from SEARCHES[algorithm](costmap, *way, rng)
            poses, gap_m, tightest = yield from fit_body(costmap, _smooth(costmap, corners, ends))
            if gap_m > widest_m:
                best, widest_m = poses, gap_m
            if gap_m >= costmap.margin_m + COMFORT_M:
                break
            bends.append(tightest)
            costmap.mark(np.vstack((marks, *bends)))
            yield
    finally:
        if bends:
            costmap.mark(marks)
    if best is None:
        gap = name_at("the gap", costmap.to_map(bends[0]))
        raise GoalFailed(f"{name_at('the goal', goal)} is unreachable: {gap} is too tight for the body")
    return Route.along(costmap, best)


def mend(costmap: Costmap, start: Pose2, route: Route) -> Generator[None, None, Route | None]:
    """The best route that goes the same way as an old one, and soon joins it. None: that way is closed."""
    joint = route.done + round(MEND_M / STEP_M)
    points = costmap.to_cells(route.poses[route.done : joint, :2])
    ends = np.vstack((costmap.to_cells(np.array(start[:2])), points[-1]))
    cells = np.vstack((ends[0], points))[:, ::-1].astype(np.int64)
    if (
        min(ends.min(), points.min()) < 0
        or (np.vstack((ends, points))[:, ::-1] >= costmap.room_m.shape).any()
    ):
        return None
    exits, entries = (_ways_out(costmap, (row, column), WAY_OUT_M) for row, column in cells[[0, -1]].tolist())
    if not (exits and entries):
        return None
    spread = math.ceil(MEND_ASIDE_M / costmap.grid.resolution_m / TILE)
    tiles = np.vstack((cells, exits[0], entries[0])) // TILE
    if not len(found := search_along(costmap, tiles, exits[0], entries[0], spread)):
        return None
    poses, gap_m, _ = yield from fit_body(costmap, _smooth(costmap, found[:, ::-1] + 0.5, ends))
    head = Route.along(costmap, poses)
    gaps_m = np.concatenate((head.planned_gaps_m, route.planned_gaps_m[joint:]))
    mended = Route(np.vstack((head.poses, route.poses[joint:])), gaps_m)
    return mended if gap_m >= costmap.margin_m and mended.blocked_at(costmap) is None else None


def _connect(
    costmap: Costmap, start: Pose2, goal: Point2 | Pose2, explain: bool
) -> tuple[Cell, Cell, np.ndarray] | None:
    """Cells where the body fits, at or beside the start and the goal, and the coarse route between them."""
    grid = costmap.grid
    start_cell, goal_cell = grid.cell_at(start.x_m, start.y_m), grid.cell_at(goal[0], goal[1])
    if start_cell is None or goal_cell is None:
        raise GoalFailed(f"{name_at('the robot', start)} is off the map")
    exits = _ways_out(costmap, start_cell, WAY_OUT_M)
    for last, first in product(_ways_out(costmap, goal_cell, costmap.body.length_m), exits):
        if len(nodes := coarse_route(costmap, first, last)):
            return first, last, nodes
    if not explain:
        return None
    if not exits:
        raise GoalFailed(f"{name_at('the robot', start)} is hemmed in: there is no room for its body nearby")
    unreachable = f"{name_at('the goal', goal)} is unreachable"
    if len(costmap.marks):
        raise GoalFailed(f"{unreachable}: obstacles close every way")
    floor = (grid.cells != OCCUPIED if costmap.growing else grid.cells == FREE).view(np.uint8)
    cv2.floodFill(floor, None, goal_cell[::-1], (2,))  # pyright: ignore[reportCallIssue, reportArgumentType]
    if floor[exits[0]] != 2:
        raise GoalFailed(f"{unreachable}: it lies in a sealed room" + ", or in a wall" * costmap.growing)
    narrow = f"no gap on the way is wide enough; the body needs {2 * costmap.fit_m:.2f} m"
    raise GoalFailed(f"{unreachable}: " + "it is sealed off, as " * costmap.growing + narrow)


def _ways_out(costmap: Costmap, cell: Cell, reach_m: float) -> list[Cell]:
    """Of each region nearby, the nearest cell that a line reaches with no less room than `cell` has."""
    passable, resolution_m = costmap.weights[1:-1, 1:-1], costmap.grid.resolution_m
    if passable[cell]:
        return [cell]
    reach = math.ceil(reach_m / resolution_m)
    cells = cells_near(passable, cell, reach)[:2000]
    shares = np.linspace(0, 1, math.ceil(2 * reach_m / resolution_m))[:, None, None]
    lines = np.rint(cell + shares * (cells - cell)).astype(np.int64)
    least_m = costmap.room_m[lines[..., 0], lines[..., 1]].min(axis=0)
    own_m = min(float(costmap.room_m[cell]), costmap.fit_m)
    ways: dict[int, Cell] = {}
    low = np.maximum(np.subtract(cell, reach), 0)
    regions = regions_of(passable[window(low, np.add(cell, reach + 1))])
    for row, column in cells[least_m >= own_m - min(resolution_m, abs(own_m)) / 2].tolist():
        ways.setdefault(int(regions[row - low[0], column - low[1]]), (row, column))
    return list(ways.values())[:MAX_WAYS_OUT]


def _smooth(costmap: Costmap, corners: np.ndarray, ends: np.ndarray) -> np.ndarray:
    resolution_m, spacing = costmap.grid.resolution_m, SPACING_M / costmap.grid.resolution_m
    if distances_along(corners)[-1] * resolution_m > MAX_ROUTE_M:
        raise GoalFailed(f"the route is longer than the limit of {MAX_ROUTE_M:,.0f} m")
    corners = np.ascontiguousarray(corners)
    points = np.vstack((ends[0], corners[straighten(costmap.weights, corners)], ends[1]))
    for _ in range(2):
        points = resample(points, spacing)
        relax(costmap.room_m, points, spacing / 2, costmap.turn_m, costmap.roomy_m, 40)
    return resample(points, spacing / 2)


def name_at(what: str, point: Point2 | Pose2 | np.ndarray) -> str:
    return f"{what} at ({point[0]:.2f}, {point[1]:.2f})"
