"""Where a base stands to work at a table, and where the lidar shows the table's front to be.

A table's edge frame lies in the middle of its front. Its x points into the table, as a parked base's does.
"""

import math

import numpy as np

from ..geometry import Pose2
from ..robot import Robot
from ..table import Table

RUN_UP_M = 0.4
SPARE_M = 0.04  # beyond the gate's stop distance, since the nearest return is the noisiest
VIEW_M = 0.7  # of a table's front, which the camera takes in from one stand
SEARCH_M = 0.12  # from where the map puts the front
CORNER_M = 0.06
FLAT_M = 0.03
LEAST_POINTS = 8
MAX_ASKEW_RAD = 0.2


def stand(robot: Robot, left_m: float) -> Pose2:
    """edge_from_base of a parked robot."""
    return Pose2(-(robot.body.front_m + robot.safety.stop_m + SPARE_M), left_m)


def stands_m(table: Table, view_m: float = VIEW_M) -> list[float]:
    """Places along the front that cover it between them, from the middle outwards."""
    width_m = table.size_m[1]
    count = math.ceil(width_m / view_m - 1e-6)
    return sorted(((index + 0.5) * width_m / count - width_m / 2 for index in range(count)), key=abs)


def is_before(robot: Robot, table: Table, map_from_base: Pose2, within_m: float) -> bool:
    """Whether the base faces the table, at most that far behind a stand."""
    x_m, y_m, yaw_rad = table.map_from_edge.inverse() @ map_from_base
    beside = abs(y_m) > table.size_m[1] / 2 + CORNER_M
    return stand(robot, 0).x_m - within_m < x_m < 0 and not beside and abs(yaw_rad) < 2 * MAX_ASKEW_RAD


def seen_edge(points_m: np.ndarray, base_from_edge: Pose2, width_m: float) -> Pose2 | None:
    """The expected edge, moved onto the straight face that a scan shows there. None: it shows none.

    A face says nothing of the position along it, which stays as expected.
    """
    x_m, y_m = base_from_edge.inverse().apply(points_m).T
    near = kept = (np.abs(x_m) < SEARCH_M) & (np.abs(y_m) < max(width_m / 2 - CORNER_M, width_m / 4))
    slope = offset_m = 0.0
    for _ in range(3):
        if np.count_nonzero(kept) < LEAST_POINTS or np.ptp(y_m[kept]) < min(width_m / 3, 0.3):
            return None
        slope, offset_m = np.polyfit(y_m[kept], x_m[kept], 1).tolist()
        kept = near & (np.abs(x_m - slope * y_m - offset_m) < FLAT_M)
    if abs(slope) > MAX_ASKEW_RAD or np.count_nonzero(kept) < 0.7 * np.count_nonzero(near):
        return None
    return base_from_edge @ Pose2(offset_m, 0.0, -math.atan(slope))
