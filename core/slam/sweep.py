"""A scan as the mapper uses it: de-skewed, as surfels for matching and as rays for drawing."""

import math
from functools import cached_property

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..kernels.surfels import extract_surfels, look_through, trace_horizon
from ..messages.sensors import LaserScan
from ..nav.deskew import deskewed_points

MAX_SURFELS = 2000
SECTORS = 360


class Sweep:
    """All is in the base frame of the scan's stamp. `motion` is the base's during the scan."""

    def __init__(self, scan: LaserScan, motion: Pose2 = ORIGIN) -> None:
        self.scan, self.motion = scan, motion
        self.blind_share = max(
            1 - abs(scan.angle_step_rad) * len(scan.ranges_m) / math.tau, 0.0
        )  # of a circle
        self._eye_m = np.array(scan.base_from_lidar[:2], float)
        points_m = deskewed_points(scan, motion)
        surfels = np.empty((len(points_m) + MAX_SURFELS // 2, 4), np.float32)
        measured, count = extract_surfels(points_m, self._eye_m, surfels)
        stride = 1 + count // MAX_SURFELS
        self.surfels = surfels[:count:stride].copy()  # with the gaps in walls filled
        self.measured = self.surfels[: measured // stride]

    @cached_property
    def _horizon_m(self) -> np.ndarray:
        horizon_m = np.empty(SECTORS, np.float32)
        trace_horizon(deskewed_points(self.scan, self.motion), self._eye_m, horizon_m)
        return horizon_m

    @cached_property
    def middle_m(self) -> complex:
        """Of what it shows, as x + iy."""
        return complex(*self.measured[:, :2].clip(-8, 8).sum(axis=0).tolist()) / max(len(self.measured), 1)

    def sees_past(self, surfels: np.ndarray, base_from_surfels: Pose2) -> tuple[np.ndarray, int]:
        """Which surfels this scan's rays went through, and how many of them all were in its sight."""
        pierced = np.empty(len(surfels), bool)
        return pierced, look_through(
            self._horizon_m, self._eye_m, surfels, np.array(base_from_surfels), pierced
        )

    def drop(self, unwanted: np.ndarray) -> None:
        """Leave out the flagged surfels from now on."""
        self.surfels = self.surfels[~unwanted]
        self.measured = self.surfels[: np.count_nonzero(~unwanted[: len(self.measured)])]
