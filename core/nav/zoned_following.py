"""Following a path among zones."""

import numpy as np

from ..errors import GoalFailed
from ..kernels.steering import room_along
from ..messages.navigation import BLOCKED
from ..safety.sweep import Twist, corner_speed_mps
from ..world import Landmarks
from .control import Situation
from .following import Follower, spot
from .zones import Fence, SpeedLimits, approach_mps, braking_m


class ZonedFollower:
    """Shows a follower the keep-out zones as obstacles, and slows its commands along their arcs."""

    def __init__(self, follower: Follower, landmarks: Landmarks) -> None:
        self.follower, self.keep_out = follower, landmarks.keep_out
        self.limits = SpeedLimits(landmarks.speed_zones, follower.robot)
        self.fence: Fence | None = None

    def step(self, now: Situation, elapsed_s: float) -> Twist | None:
        follower, robot, pose = self.follower, self.follower.robot, now.pose
        if not (self.keep_out or self.limits.zones):
            return follower.step(now, elapsed_s)
        fence = self.fence = self.fence or Fence.round(self.keep_out, robot, pose)
        if fence.is_breached(pose):
            raise GoalFailed(f"{BLOCKED}: the robot is in a keep-out zone at {spot(pose)}")
        posts = fence.seen_from(pose)
        now = now._replace(obstacles=np.vstack((now.obstacles, posts)), limit_mps=self.limits.at(pose))
        try:
            twist = follower.step(now, elapsed_s)
        except GoalFailed:
            if post := follower.pursuit.obstacle_on_path(follower.course, pose, posts):
                raise GoalFailed(f"{BLOCKED}: a keep-out zone lies on the path at {spot(post)}") from None
            raise
        if twist is None or not (speed_mps := corner_speed_mps(robot.body, twist)):
            return twist
        share = self.limits.share(pose, twist, follower.course)
        follower.last_progress_s += (1 - share) * elapsed_s  # obeying a limit is no lack of progress
        if len(posts):  # the gate, which brakes for real obstacles, knows nothing of these
            room_m = max(room_along(posts, follower.rules, *twist, braking_m(robot)), 0.0)
            share = min(
                share, approach_mps(robot, room_m, robot.safety.crawl_mps) / speed_mps if room_m else 0.0
            )
        return twist.scaled(share)
