"""What lies round the robot: the last scan, and what earlier ones saw where this one can't."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..kernels.obstacles import (
    AGE,
    KIND,
    MAX_BLIND_POINTS,
    UNCONFIRMED,
    find_blind_edge,
    find_obstacles,
    keep_unseen,
)
from ..messages.sensors import LaserScan
from ..robot import Robot
from .gate import lookahead_m

MAX_REMEMBERED = 1000


@dataclass
class Obstacles:
    """The arrays lie in the base frame of the last scan's capture."""

    robot: Robot
    min_reach_m: float = 0.0  # for a user that looks further than the gate
    odom_from_scan: Pose2 = ORIGIN
    captured_s: float = 0.0
    rows: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    returns: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))  # this scan's, confirmed or not
    confirmed: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))  # remembered ones included
    blind_edge: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))

    def add(
        self, scan: LaserScan, odom_from_scan: Pose2, captured_s: float, onwards: Sequence[Pose2] = ()
    ) -> None:
        """`onwards` is where the base was after the first beam, at even steps up to the last."""
        body, (x_m, y_m, yaw_rad) = self.robot.body, scan.base_from_lidar
        old, scan_from_odom = self.rows.copy(), odom_from_scan.inverse()
        old[:, :2] = (scan_from_odom @ self.odom_from_scan).apply(old[:, :2])
        old[:, AGE] += max(0.0, captured_s - self.captured_s)

        min_m, max_m = float(np.float32(max(scan.range_min_m, 1e-6))), float(np.float32(scan.range_max_m))
        first_rad = scan.angle_min_rad + yaw_rad
        track = [(x_m, y_m, first_rad)]
        for moved in (scan_from_odom @ pose for pose in onwards):
            track.append((*(moved @ scan.base_from_lidar)[:2], first_rad + moved.yaw_rad))
        beams = (scan.ranges_m, np.array(track, float), scan.angle_step_rad, min_m)
        # The robot drives on while a scan is in use, so it keeps more than the gate looks at.
        reach_m = 1.5 * lookahead_m(self.robot) + body.turning_radius_m + math.hypot(x_m, y_m)
        reach_m = max(reach_m, self.min_reach_m)
        rows = np.zeros((len(scan.ranges_m) + len(old), 4))
        found = find_obstacles(*beams, max_m, reach_m, old, rows)
        kept = keep_unseen(*beams, max_m, reach_m, body.shape, old, rows[found:])
        if kept > MAX_REMEMBERED:
            rows[found : found + kept] = _thinned(rows[found : found + kept])
            kept = MAX_REMEMBERED
        edge = np.zeros((MAX_BLIND_POINTS, 2))  # blind sectors move with the body, so they need no track
        blind = find_blind_edge(scan.ranges_m, *track[0], scan.angle_step_rad, min_m, body.shape, edge)

        self.odom_from_scan, self.captured_s = odom_from_scan, captured_s
        self.rows, self.returns = rows[: found + kept], rows[:found, :2]
        self.confirmed = self.rows[:, :2].compress(self.rows[:, KIND] != UNCONFIRMED, axis=0)
        self.blind_edge = edge[:blind]

    def seen_from(self, odom_from_base: Pose2) -> np.ndarray:
        """The confirmed obstacles, carried forward to where the base is now."""
        return (odom_from_base.inverse() @ self.odom_from_scan).apply(self.confirmed)


def _thinned(rows: np.ndarray) -> np.ndarray:
    """The rows by worth: one in each centimetre square before any second one, and near before far."""
    repeated = np.ones(len(rows), bool)
    repeated[np.unique(np.round(rows[:, :2], 2), axis=0, return_index=True)[1]] = False
    return rows[np.lexsort((np.hypot(rows[:, 0], rows[:, 1]), repeated))]
