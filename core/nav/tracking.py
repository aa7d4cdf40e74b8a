"""What moves near the robot, from its scans and poses alone."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..geometry import ORIGIN, Pose2, wrap_angle
from ..kernels.movers import BEAMS, COLUMNS, list_movers, update_tracks
from ..messages.sensors import LaserScan
from ..robot import BaseSpec

REACH_M = 8.0
MAX_TRACKS = 256
MAX_BEAMS = 1500  # a finer scan is thinned
RECENT_SCANS, TELLING_SCANS = 8, 5
MIN_PERIOD_S = 0.07  # faster scans are skipped, so that the recent ones span enough time to show motion
MAX_GAP_S = 0.6
JUMP_M, JUMP_RAD = 0.15, 0.1  # beyond what the base can drive, the pose has been corrected
NO_MOVERS = np.zeros((0, 5))


@dataclass
class Tracker:
    base: BaseSpec
    movers: np.ndarray = field(default_factory=NO_MOVERS.copy)  # at `captured_s`, as in `Tracks`
    captured_s: float = -math.inf
    pose: Pose2 = ORIGIN
    count: int = 0
    newest: int = 0
    tracks: np.ndarray = field(default_factory=lambda: np.zeros((MAX_TRACKS, COLUMNS)))
    views: np.ndarray = field(default_factory=lambda: np.zeros((RECENT_SCANS, 5)))
    ranges_m: np.ndarray = field(default_factory=lambda: np.zeros((RECENT_SCANS, MAX_BEAMS)))

    def add(self, scan: LaserScan, map_from_base: Pose2, captured_s: float, angular_rps: float = 0.0) -> None:
        """`angular_rps` is the base's, which stretches a sweep that takes time."""
        elapsed_s, stride = captured_s - self.captured_s, 1 + len(scan.ranges_m) // MAX_BEAMS
        step_rad = stride * (scan.angle_step_rad + angular_rps * scan.beam_interval_s)
        if 0 <= elapsed_s < MIN_PERIOD_S or len(scan.ranges_m) < 3 or not 1e-5 < abs(step_rad) < 0.2:
            return
        if not 0 < elapsed_s < MAX_GAP_S or self._has_jumped(map_from_base, elapsed_s):
            self.count, self.views[:, BEAMS], elapsed_s = 0, 0, MAX_GAP_S
        self.captured_s, self.pose, self.newest = captured_s, map_from_base, (self.newest + 1) % RECENT_SCANS
        ranges_m = np.where(scan.valid(), np.minimum(scan.ranges_m, scan.range_max_m), np.nan)[::stride]
        x_m, y_m, yaw_rad = map_from_base @ scan.base_from_lidar
        self.ranges_m[self.newest, : len(ranges_m)] = ranges_m
        self.views[self.newest] = x_m, y_m, yaw_rad + scan.angle_min_rad, step_rad, len(ranges_m)
        recent, reach_m = (self.ranges_m, self.views, self.newest), min(REACH_M, 0.95 * scan.range_max_m)
        scratch = np.zeros((MAX_TRACKS, 4)), np.zeros((MAX_TRACKS, 3))
        self.count = update_tracks(*recent, reach_m, elapsed_s, self.tracks, self.count, *scratch)
        movers = np.zeros((self.count, 5))
        self.movers = movers[: list_movers(self.tracks[: self.count], movers)]

    @property
    def is_ready(self) -> bool:
        """Whether it has had enough scans to tell what moves."""
        return int(np.count_nonzero(self.views[:, BEAMS])) >= TELLING_SCANS

    def movers_at(self, now_s: float) -> np.ndarray:
        """Rows of x, y, velocity in x and y, and radius, in the map frame."""
        if not len(self.movers) or now_s - self.captured_s > MAX_GAP_S:
            return NO_MOVERS
        movers = self.movers.copy()
        movers[:, :2] += movers[:, 2:4] * (now_s - self.captured_s)
        return movers

    def _has_jumped(self, pose: Pose2, elapsed_s: float) -> bool:
        return (
            pose.distance_to(self.pose) > self.base.max_speed_mps * elapsed_s + JUMP_M
            or abs(wrap_angle(pose.yaw_rad - self.pose.yaw_rad))
            > self.base.max_turn_rps * elapsed_s + JUMP_RAD
        )
