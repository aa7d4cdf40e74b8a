"""A few short arcs, forwards or back, for places where pursuit would be stopped by the safety gate."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ..body import Body
from ..geometry import Pose2
from ..kernels.steering import SHAPES, search_moves
from ..safety.sweep import STILL, Twist, corner_speed_mps
from .grid import FREE, Grid

MAX_NODES = 60_000
REACH_M = 2.0
SPEED_MPS = 0.2
CREEP_MPS = 0.05
OVERRUN_M = 0.005  # what the base still travels after a stop from a creep


class Target(NamedTuple):
    map_from_target: Pose2
    within_m: float
    within_rad: float = math.pi


@dataclass
class Manoeuvre:
    body: Body
    moves: list[
        tuple[Twist, float]
    ]  # each arc at a corner speed of 1 m/s, and its travel; the current one last
    pose: Pose2
    travelled_m: float = 0.0

    def step(self, pose: Pose2) -> Twist | None:
        """The next command, or None at the end. Progress is the measured motion projected on the arc."""
        (twist, length_m), moved, self.pose = self.moves[-1], self.pose.inverse() @ pose, pose
        swing = twist.angular_rps * self.body.turning_radius_m**2
        self.travelled_m += (twist.linear_mps * moved.x_m + swing * moved.yaw_rad) / (
            twist.linear_mps**2 + swing * twist.angular_rps
        )
        if (left_m := length_m - self.travelled_m) > OVERRUN_M:
            return twist.scaled(min(SPEED_MPS, CREEP_MPS + 2.5 * left_m))
        self.moves.pop()
        self.travelled_m = 0.0
        return STILL if self.moves else None


def find_manoeuvre(
    body: Body,
    rules: np.ndarray,
    grid: Grid | None,
    pose: Pose2,
    obstacles: np.ndarray,
    targets: list[Target],
    step_m: float,
) -> Manoeuvre | None:
    """A way to any of the targets, past `obstacles` (in the base frame) and the map's walls."""
    base_from_map = pose.inverse()
    reach_m = REACH_M + 2 * body.turning_radius_m
    walls = base_from_map.apply(_walls_near(grid, pose, reach_m))
    points = np.vstack((obstacles[np.hypot(*obstacles.T) < reach_m], walls))
    points = points[np.unique(np.round(points / 0.015) @ (1, 1j), return_index=True)[1]]
    rows = np.array([(*(base_from_map @ target.map_from_target), *target[1:]) for target in targets], float)
    nodes = np.zeros((MAX_NODES, 6))
    node = search_moves(points, rules, rows, step_m, nodes)
    moves: list[tuple[Twist, float]] = []
    while node > 0:
        shape = Twist(*SHAPES[int(nodes[node, 5])].tolist())
        twist = shape.scaled(1 / corner_speed_mps(body, shape))
        moves.append((twist, step_m + (moves.pop()[1] if moves and moves[-1][0] == twist else 0.0)))
        node = int(nodes[node, 4])
    return Manoeuvre(body, moves, pose) if moves else None


def _walls_near(grid: Grid | None, pose: Pose2, reach_m: float) -> np.ndarray:
    """The centres of the cells that border the floor. They stand in for what the lidar can't see."""
    if grid is None or (cell := grid.cell_at(pose.x_m, pose.y_m)) is None:
        return np.empty((0, 2))
    reach = math.ceil(reach_m / grid.resolution_m)
    row, column = max(cell[0] - reach, 0), max(cell[1] - reach, 0)
    floor = (grid.cells[row : cell[0] + reach, column : cell[1] + reach] == FREE).view(np.uint8)
    border = cv2.dilate(floor, np.ones((3, 3), np.uint8)) > floor
    return grid.centres(np.argwhere(border) + np.array((row, column)))
