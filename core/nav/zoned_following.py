"""Following a path among zones."""

import numpy as np

from ..errors import GoalFailed
from ..geometry import Pose2
from ..kernels.steering import room_along
from ..messages.navigation import BLOCKED
from ..safety.sweep import Twist, corner_speed_mps
from ..world import Landmarks
from .following import Follower
from .zones import Fence, SpeedLimits, approach_mps, braking_m


class ZonedFollower:
    """Shows a follower the keep-out zones as obstacles, and slows its commands along their arcs."""

    def __init__(self, follower: Follower, landmarks: Landmarks) -> None:
        self.follower, self.keep_out = follower, landmarks.keep_out
        self.limits = SpeedLimits(landmarks.speed_zones, follower.robot)
        self.fence: Fence | None = None

    def step(self, pose: Pose2, actual: Twist, obstacles: np.ndarray, elapsed_s: float) -> Twist | None:
        follower, robot = self.follower, self.follower.robot
        if not (self.keep_out or self.limits.zones):
            return follower.step(pose, actual, obstacles, elapsed_s)
        fence = self.fence = self.fence or Fence.round(self.keep_out, robot, pose)
        if fence.is_breached(pose):
            raise GoalFailed(f"{BLOCKED}: the robot is in a keep-out zone")
        posts = fence.seen_from(pose)
        try:
            twist = follower.step(pose, actual, np.vstack((obstacles, posts)), elapsed_s)
        except GoalFailed:
            if follower.path_is_covered(pose.inverse(), posts):
                raise GoalFailed(f"{BLOCKED}: a keep-out zone lies on the path") from None
            raise
        if twist is None or not (speed_mps := corner_speed_mps(robot.body, twist)):
            return twist
        share = self.limits.share(pose, twist, follower.course)
        follower.last_progress_s += (1 - share) * elapsed_s  # obeying a limit is no lack of progress
        if len(posts):  # the gate, which brakes for real obstacles, knows nothing of these
            room_m = max(room_along(posts, follower.rules, *twist, braking_m(robot)), 0.0)
            share = min(share, approach_mps(robot, room_m, robot.safety.crawl_mps) / speed_mps)
        return twist.scaled(share)
