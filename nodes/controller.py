"""The controller node: serves `follow_path` with velocity commands, and yields to a person."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.errors import GoalFailed
from ..core.geometry import Pose2, arc
from ..core.messages import topics
from ..core.messages.motion import Velocity
from ..core.messages.navigation import Arrival, FollowPath, Path, PoseEstimate, Tracks
from ..core.messages.sensors import LaserScan
from ..core.nav.control import Following, Situation
from ..core.nav.course import Course
from ..core.nav.following import Follower
from ..core.nav.meeting import Meeting
from ..core.nav.tracking import Tracker
from ..core.nav.zoned_following import ZonedFollower
from ..core.runtime.goals import Progress
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, Output, on, serve
from ..core.runtime.setup import Setup
from ..core.runtime.tasks import resumable
from ..core.safety.obstacles import Obstacles
from ..core.safety.sweep import STILL, Twist

PERIOD_S = 0.05
REJOIN_S = 0.8  # after a person's last command has expired
MAX_PREDICTION_S = 0.2
NOTHING = np.zeros((0, 2))
SIGHT_M = 4.0
WARM_UP_S = 0.6  # the longest wait for the tracker, which a stack that has only just started needs


@dataclass
class Pursuit:
    """How far a goal has come. A checkpoint holds it."""

    trip: str | None
    progress: Progress
    course: Course
    follower: Follower
    zoned: ZonedFollower
    used_path: Path | None
    last_pose_s: float
    paused_until_s: float = -math.inf


class Controller(Node):
    Params = Following

    params: Following
    pose = Input(topics.POSE)
    scan = Input(topics.LIDAR)
    safety = Input(topics.SAFETY)
    path = Input(topics.PATH)
    velocity = Output(topics.CMD_VELOCITY)
    tracks = Output(topics.TRACKS)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        _ = setup.world.site.grid.clearance_m

    def start(self) -> None:
        self.tracker = Tracker(self.robot.base)
        self.meeting = Meeting(self.robot, self.params)
        self.steered_s = -math.inf

    @on(topics.LIDAR)
    def watch(self, scan: LaserScan) -> None:
        """Between goals too, so that the robot sets off knowing who is about."""
        if not (self.scan.fresh and (estimate := self.pose.fresh) and estimate.state == "tracking"):
            return
        age_s, driving = self.scan.age_s, self.now_s - self.steered_s < 2 * PERIOD_S
        pose, actual = self._pose_at(estimate, age_s), Twist(estimate.linear_mps, estimate.angular_rps)
        self.tracker.add(scan, pose, self.now_s - age_s, estimate.angular_rps)
        movers = self.tracker.movers_at(self.now_s)
        now = Situation(pose, actual, scan.points() if self.meeting.lane else NOTHING, movers)
        if not driving:
            self.meeting.notice(now)
        if len(held_up := self.meeting.held_up(now)):
            movers = np.vstack((movers, held_up))
        if driving or len(movers):
            self.tracks.publish(Tracks(movers=movers.clip(-1e8, 1e8)))

    @serve(topics.FOLLOW_PATH)
    async def follow_path(self, request: FollowPath, progress: Progress) -> Arrival:
        if not len(request.points_m):
            raise GoalFailed("the path has no points")
        course = Course.through(request.points_m)
        grid = None if self.mapping else self.site.grid
        follower = Follower(
            self.robot, self.params, grid, course, request.final_yaw_rad, self.rng, self.meeting
        )
        zoned = ZonedFollower(follower, self.site.landmarks)
        self.obstacles, self.used_scan = Obstacles(self.robot, SIGHT_M), None
        used_path = self.path.latest
        await self.until(lambda: self.tracker.is_ready, WARM_UP_S)
        pursuit = Pursuit(request.trip, progress, course, follower, zoned, used_path, self.now_s)
        return await self._pursue(pursuit, False)

    @resumable
    async def _pursue(self, pursuit: Pursuit, commanded: bool) -> Arrival:
        try:
            arrival = None if commanded else self._command(pursuit)
            while arrival is None:
                self.bookmark(self._pursue, pursuit, True)
                await self.sleep(PERIOD_S)
                arrival = self._command(pursuit)
            return arrival
        finally:
            self.velocity.publish(Velocity())

    def _command(self, pursuit: Pursuit) -> Arrival | None:
        status, estimate = self.safety.fresh, self.pose.fresh
        if status and status.latch:
            raise GoalFailed(f"the robot is latched: {status.latch.cause}")
        if (path := self.path.latest) and path is not pursuit.used_path:
            pursuit.used_path = path
            if pursuit.trip and path.trip == pursuit.trip and len(path.points_m):
                pursuit.course = Course.through(path.points_m)
                pursuit.follower.reroute(pursuit.course)
        if status and status.commanded_by == "person":
            pursuit.paused_until_s = self.now_s + REJOIN_S
        twist = STILL
        if self.now_s < pursuit.paused_until_s:
            pursuit.progress("paused while a person drives")
            pursuit.follower.interrupt()
            pursuit.last_pose_s = self.now_s
        elif estimate and estimate.state == "tracking":
            pursuit.progress(f"{pursuit.course.left_m:.1f} m to go")
            twist, pursuit.last_pose_s = self._steer(pursuit.zoned, estimate), self.now_s
            if twist is None:
                return Arrival(pose=estimate.pose, goal_m=pursuit.course.ahead(math.inf))
        elif self.now_s - pursuit.last_pose_s > self.params.progress_timeout_s:
            raise GoalFailed(f"the robot has been lost for {self.params.progress_timeout_s:g} s")
        self.velocity.publish(Velocity(linear_mps=twist.linear_mps, angular_rps=twist.angular_rps))
        return None

    def _steer(self, zoned: ZonedFollower, estimate: PoseEstimate) -> Twist | None:
        scan, self.steered_s = self.scan.fresh, self.now_s
        if scan and scan is not self.used_scan:
            self.used_scan, age_s = scan, self.scan.age_s
            self.obstacles.add(scan, self._pose_at(estimate, age_s), self.now_s - age_s)
        pose, actual = self._pose_at(estimate, 0.0), Twist(estimate.linear_mps, estimate.angular_rps)
        movers, sees_behind = self.tracker.movers_at(self.now_s), not len(self.obstacles.blind_edge)
        now = Situation(pose, actual, self.obstacles.seen_from(pose), movers, sees_behind)
        try:
            return zoned.step(now, PERIOD_S)
        except GoalFailed as failure:
            stop = status.intervention if (status := self.safety.fresh) else None
            raise GoalFailed(f"{failure}; {stop.cause}" if stop else str(failure)) from None

    def _pose_at(self, estimate: PoseEstimate, ago_s: float) -> Pose2:
        later_s = min(max(self.pose.age_s - ago_s, -MAX_PREDICTION_S), MAX_PREDICTION_S)
        return estimate.pose @ arc(estimate.linear_mps * later_s, estimate.angular_rps * later_s)
