"""Starts, goals and people drawn from the seed."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from ...core.body import Body
from ...core.errors import ConfigError
from ...core.geometry import Pose2
from ...core.kernels.astar import astar
from ...core.nav.costmap import reachable_cells
from ...core.nav.grid import Grid
from ...core.world import Obstacle

SPARE_M = 0.1
PERSON = Body(length_m=0.4, width_m=0.4)
WALKING_MPS = (0.5, 1.3)
APART_M = 1.5  # between the robot and a person at the start


def random_pose(
    grid: Grid, body: Body, connected_to: Pose2, rng: np.random.Generator, obstacles: Sequence[Obstacle] = ()
) -> Pose2:
    """Somewhere that the body can turn, joined to `connected_to` by gaps 0.1 m wider than it on each side.

    It asks the map, not the planner, so a place that the planner wrongly refuses counts against it.
    """
    cells, room_m = _open_cells(grid, body, connected_to), body.turning_radius_m + 3 * SPARE_M
    for _ in range(1000):
        x_m, y_m = grid.centres(np.array(divmod(rng.choice(cells), grid.cells.shape[1]))).round(3).tolist()
        if all(math.dist((x_m, y_m), each.route[0]) > each.radius_m + room_m for each in obstacles):
            return Pose2(x_m, y_m, round(rng.uniform(-math.pi, math.pi), 3))
    raise ConfigError("the obstacles leave no room for the robot")


def random_people(grid: Grid, robot_at: Pose2, count: int, rng: np.random.Generator) -> list[Obstacle]:
    """Each walks to and fro on the shortest way between two places."""
    cells = np.column_stack(np.divmod(_open_cells(grid, PERSON, robot_at), grid.cells.shape[1]))
    blocked = ~reachable_cells(grid, PERSON, robot_at[:2], SPARE_M)
    away = cells[np.hypot(*(grid.centres(cells) - robot_at[:2]).T) > APART_M]
    if not len(away):
        raise ConfigError(f"the world has no room for people {APART_M:g} m from the robot")
    people = []
    for _ in range(count):
        way = np.array(astar(blocked, rng.choice(away), rng.choice(cells)), np.int32)
        corners = cv2.approxPolyDP(way, SPARE_M / grid.resolution_m, closed=False)[:, 0]
        route = [(x_m, y_m) for x_m, y_m in grid.centres(corners).round(3).tolist()]
        people.append(Obstacle(route=(*route, *route[-2:0:-1]), speed_mps=rng.uniform(*WALKING_MPS)))
    return people


@lru_cache(maxsize=4)
def _open_cells(grid: Grid, body: Body, connected_to: Pose2) -> np.ndarray:
    roomy = grid.clearance_m - grid.resolution_m / 2 >= body.turning_radius_m + SPARE_M
    cells = np.flatnonzero(roomy & reachable_cells(grid, body, connected_to[:2], SPARE_M))
    if not cells.size:
        raise ConfigError("no place that is joined to the world's start has room for the robot to turn")
    return cells
