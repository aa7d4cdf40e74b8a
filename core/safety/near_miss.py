"""When the latch trips: a confirmed return inside the latch band while the robot moves."""

import math
from dataclasses import dataclass

import numpy as np

from ..robot import Robot
from .obstacles import Obstacles
from .sweep import nearest

NOISE_M = 0.02
SAME_SPOT_M = 0.05


@dataclass
class NearMissWatch:
    robot: Robot
    excused_m: float = math.inf  # the clearance that the robot was left with as it stood, or has won since
    last_m: float = math.inf  # the last scan's clearance
    suspect: tuple[float, float] | None = (
        None  # the last scan's return inside the band, in the odometry frame
    )

    def check(self, obstacles: Obstacles, moving: bool) -> float | None:
        """Look at a new scan. Returns the clearance if it is a near miss."""
        body, returns = self.robot.body, obstacles.returns
        limit_m = min(self.robot.safety.latch_m, self.excused_m - NOISE_M)
        standing_m, _ = nearest(body, obstacles.confirmed)
        # Close to the band, clearance is won as it is lost: in two scans, since one may be noise.
        clear = standing_m >= self.robot.safety.latch_m + NOISE_M
        won_m, self.last_m = standing_m if clear else min(standing_m, self.last_m), standing_m
        self.excused_m = max(self.excused_m, won_m) if moving else standing_m
        suspect, self.suspect = self.suspect, None
        clearance_m, index = nearest(body, returns)
        if clearance_m >= limit_m:
            return None

        # The nearest return is the luckiest draw of the noise, so its neighbours get a say.
        spot = returns[np.hypot(*(returns - returns[index]).T) < SAME_SPOT_M / 2]
        typical_m = float(np.median([nearest(body, point[None])[0] for point in spot]))
        if typical_m >= limit_m:
            return None
        x_m, y_m = obstacles.odom_from_scan.apply(returns[index]).tolist()
        if suspect and (len(spot) > 1 or math.dist(suspect, (x_m, y_m)) < SAME_SPOT_M):
            return clearance_m
        self.suspect = (x_m, y_m) if moving else None
        # Neighbours share their noise through averaging, so in a single scan they must lie well inside.
        return clearance_m if moving and len(spot) > 1 and typical_m < limit_m - NOISE_M else None
