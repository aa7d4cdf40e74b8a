"""What the planner knows of its surroundings, kept up to date from maps, scans and tracks."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from ..geometry import Point2, Pose2, arc
from ..messages.mapping import MapUpdate
from ..messages.navigation import PoseEstimate, Tracks
from ..messages.sensors import LaserScan
from ..robot import Robot
from ..safety.sweep import Twist
from ..world import Site
from .nudges import Nudger
from .router import GrowingRouter, Router
from .sensed import SensedObstacles

MAX_PREDICTION_S = 0.3
WALKING_MPS = 0.2
HALO_M = 0.15  # round a walker, for the errors of its track
JUMP_M, JUMP_RAD = 0.25, 0.25  # a correction of the pose after which the marks are out of place

_NOBODY = np.empty((0, 3))


class Sight(NamedTuple):
    """A scan and what goes with it. Each lead says how much newer the scan is."""

    scan: LaserScan
    estimate: PoseEstimate
    pose_lead_s: float = 0.0
    tracks: Tracks | None = None
    tracks_lead_s: float = 0.0


class Lookout:
    def __init__(self, site: Site, robot: Robot, mapping: bool = False) -> None:
        self.router = (GrowingRouter if mapping else Router)(site, robot)
        self.sensed, self.nudger = SensedObstacles(), Nudger(robot, site.landmarks)
        self.walkers = _NOBODY  # circles (x, y, radius) at the last scan
        self._known, self._update = site.grid, None
        self._last: tuple[Pose2, Pose2] | None = None  # in the map, and by dead reckoning

    def cover(
        self, update: MapUpdate | None, pose: Pose2, goal: Point2 | Pose2
    ) -> Generator[None, None, None]:
        """Make the static layer the newest map, where that grows, with room for the robot and its goal."""
        if isinstance(self.router, GrowingRouter):
            if update and update is not self._update:
                self._known, self._update = update.grid(), update
            self.router.cover(self._known, pose, goal)
            yield from self.router.costmap.refresh()

    def see(self, sight: Sight, now_s: float) -> None:
        scan, estimate, lead_s, tracks, tracks_lead_s = sight
        actual = Twist(estimate.linear_mps, estimate.angular_rps)
        self.nudger.follow(actual, now_s)
        if self._last and now_s - self.sensed.updated_s < MAX_PREDICTION_S:
            expected = self._last[0] @ self._last[1].inverse() @ self.nudger.pose
            x_m, y_m, yaw_rad = expected.inverse() @ estimate.pose
            if max(abs(x_m), abs(y_m)) > JUMP_M or abs(yaw_rad) > JUMP_RAD:
                self.sensed.forget()
        self._last = estimate.pose, self.nudger.pose
        self.walkers = _walkers(tracks.movers, tracks_lead_s) if tracks and len(tracks.movers) else _NOBODY
        pose = estimate.pose @ arc(*actual.scaled(min(max(lead_s, -MAX_PREDICTION_S), MAX_PREDICTION_S)))
        self.sensed.add(scan, pose, now_s, self.router.costmap, self.walkers, actual.angular_rps)


def _walkers(movers: np.ndarray, later_s: float) -> np.ndarray:
    moving = movers[np.hypot(movers[:, 2], movers[:, 3]) > WALKING_MPS].astype(float)
    return np.column_stack((moving[:, :2] + later_s * moving[:, 2:4], moving[:, 4] + HALO_M))
