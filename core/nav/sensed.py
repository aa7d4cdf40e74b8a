"""The costmap's layer of sensed obstacles: what the lidar has met that stands still."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..geometry import Pose2
from ..kernels.marks import FIELDS, HITS, SEEN, add_marks, clear_marks, find_returns
from ..messages.sensors import LaserScan
from .costmap import Costmap

SIGHT_M = 6.0
STANDING_HITS = 3  # a walker is seldom met in one spot by this many scans
LASTING_HITS, BRIEF_S = 6, 3.0  # what was seen less often is remembered only this long
MAPPED_M = 0.05  # a return this near to a wall of a given map is that wall
MAX_MARKS = 20_000


@dataclass
class SensedObstacles:
    marks: np.ndarray = field(default_factory=lambda: np.zeros((0, FIELDS)))
    updated_s: float = -math.inf

    @property
    def points_m(self) -> np.ndarray:
        """The obstacles, in the map frame."""
        return self.marks[self.marks[:, HITS] >= STANDING_HITS, :2]

    def add(
        self,
        scan: LaserScan,
        pose: Pose2,
        now_s: float,
        costmap: Costmap,
        movers: np.ndarray,
        turn_rps: float = 0.0,
    ) -> None:
        """Clear and mark by a scan that began at `pose`. The first after a pause is believed at once."""
        x_m, y_m, yaw_rad = pose @ scan.base_from_lidar
        step_rad = scan.angle_step_rad + turn_rps * scan.beam_interval_s
        limits_m = np.array((max(scan.range_min_m, 1e-6), scan.range_max_m), np.float32).tolist()
        fan = np.array((x_m, y_m, yaw_rad + scan.angle_min_rad, step_rad, *limits_m))
        hits = STANDING_HITS if now_s - self.updated_s > 1.0 else 1
        self.updated_s, returns = now_s, np.empty((len(scan.ranges_m), 3))
        if len(self.marks):
            kept = clear_marks(self.marks, scan.ranges_m, fan, movers, LASTING_HITS, now_s - BRIEF_S)
            self.marks = self.marks[:kept]
        # A map in the making is coarser than the marks, and lags behind them.
        mapped_m = -math.inf if costmap.growing else MAPPED_M
        frame = costmap.cells_from_map
        if found := find_returns(
            scan.ranges_m, fan, SIGHT_M, movers, costmap.static_m, frame, mapped_m, returns
        ):
            marks = np.concatenate((self.marks, np.zeros((found, FIELDS))))
            self.marks = marks[: add_marks(marks, len(self.marks), returns[:found], now_s, hits)]
        if len(self.marks) > MAX_MARKS:
            self.marks = self.marks[np.argsort(self.marks[:, SEEN], kind="stable")[MAX_MARKS // 10 :]][
                -MAX_MARKS:
            ]

    def forget(self, before_s: float = math.inf) -> None:
        """Drop what was last seen before a time."""
        self.marks = self.marks[self.marks[:, SEEN] >= before_s]
        if before_s == math.inf:
            self.updated_s = -math.inf
