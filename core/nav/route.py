"""A planned route, and how it fares as the robot advances and the costmap changes."""

import math
from dataclasses import dataclass

import numpy as np

from ..geometry import Pose2, wrap_angle
from ..kernels.routes import route_cost
from .costmap import OPEN_WEIGHT, TIGHTEST_WEIGHT, Costmap
from .footprint import STEP_M, gaps_along

WINDOW_M = 1.5  # progress is sought only this far ahead
SHRUNK_M = 0.02  # a gap must be this much under the margin, and under what was planned, to block


@dataclass
class Route:
    poses: np.ndarray  # (x, y, yaw) in the map frame, about STEP_M apart
    planned_gaps_m: np.ndarray
    done: int = 0  # the index of the pose that is nearest to the robot

    @classmethod
    def along(cls, costmap: Costmap, poses: np.ndarray) -> "Route":
        """From poses in cells."""
        yaws_rad = poses[:, 2] + costmap.grid.map_from_grid.yaw_rad
        return cls(np.column_stack((costmap.to_map(poses[:, :2]), yaws_rad)), gaps_along(costmap, poses))

    @property
    def points_m(self) -> np.ndarray:
        """What is left of it, as the controller takes it."""
        return np.vstack((self.poses[self.done : -1 : 2, :2], self.poses[-1, :2]))

    @property
    def left_m(self) -> float:
        return (len(self.poses) - 1 - self.done) * STEP_M

    def advance(self, pose: Pose2) -> float:
        """Note the robot's progress, and give its distance from the route."""
        ahead = self.poses[self.done : self.done + round(WINDOW_M / STEP_M)]
        distances_m = np.hypot(ahead[:, 0] - pose.x_m, ahead[:, 1] - pose.y_m)
        self.done += int(nearest := distances_m.argmin())
        return float(distances_m[nearest])

    def blocked_at(self, costmap: Costmap) -> int | None:
        """The index of the first pose ahead that the body no longer fits."""
        limits_m = np.minimum(self.planned_gaps_m, costmap.margin_m) - SHRUNK_M
        blocked = (gaps_along(costmap, self._in_cells(costmap)) < limits_m)[self.done :]
        return self.done + int(blocked.argmax()) if blocked.any() else None

    def cost_m(self, costmap: Costmap) -> float:
        """What is left, as the distance over open floor that would cost as much."""
        cost = route_cost(costmap.weights, self._in_cells(costmap)[self.done :], 1.5 * TIGHTEST_WEIGHT)
        return cost * costmap.grid.resolution_m / OPEN_WEIGHT

    def turn_rad(self, pose: Pose2) -> float:
        """How far the robot has to turn to set off along it."""
        x_m, y_m, _ = self.poses[min(self.done + round(0.6 / STEP_M), len(self.poses) - 1)]
        return abs(wrap_angle(math.atan2(y_m - pose.y_m, x_m - pose.x_m) - pose.yaw_rad))

    def strays_from(self, other: "Route", ahead_m: float) -> float:
        """How far its next stretch leads from another route's, at most."""
        count = round(ahead_m / STEP_M)
        own = self.poses[self.done : self.done + count : 4, :2] @ (1, 1j)
        others = other.poses[other.done : other.done + 2 * count : 2, :2] @ (1, 1j)
        return float(np.abs(own[:, None] - others).min(axis=1).max())

    def _in_cells(self, costmap: Costmap) -> np.ndarray:
        poses = self.poses - (0.0, 0.0, costmap.grid.map_from_grid.yaw_rad)
        poses[:, :2] = costmap.to_cells(self.poses[:, :2])
        return poses
