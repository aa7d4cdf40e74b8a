"""What the nodes that publish the pose share: the sensors, `nav/pose`, and a memory of the pose."""

import math
from collections.abc import Iterable
from typing import Protocol

from ..errors import JobError
from ..geometry import Pose2
from ..messages import topics
from ..messages.message import Message, Record, sender_life
from ..messages.navigation import PoseEstimate
from ..messages.sensors import Imu, LaserScan, Odometry, TagSighting, TagSightings
from ..nav.dead_reckoning import DeadReckoning
from ..nav.localizer import Estimate
from .node import Node
from .ports import Output, every, on

MAX_LATENCY_S = 5.0  # a stamp older than this, or in the future, comes from a wrong clock
RESTART_SIGMA_M = 0.4  # the robot drove on after the pose was remembered


class Tracker(Protocol):
    @property
    def odometry(self) -> DeadReckoning: ...

    def add_scan(self, time_s: float, scan: LaserScan) -> None: ...

    def add_tags(self, time_s: float, sightings: Iterable[TagSighting]) -> None: ...

    def estimate(self) -> Estimate | None: ...


class Remembered(Record):
    pose: Pose2 | None


class PoseNode(Node):
    """Call `follow` first in `start`. Scans are left out while `recalling` is set."""

    pose = Output(topics.POSE)

    def follow(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.recalling = self.restarts > 0
        self._wheels: Odometry | None = None
        self._wheels_s = -math.inf
        self._remembered: Remembered | None = None

    async def recall_pose(self) -> Pose2 | None:
        """Where the robot was when this node ended, or None if it must search."""
        try:
            self._remembered = await self.recall("pose", Remembered)
        except JobError as error:
            self.warn(f"the remembered pose is unreadable, so searching the map: {error}")
            return None
        return self._remembered.pose if self._remembered else self.initial_pose

    @on(topics.ODOMETRY)
    def add_odometry(self, wheels: Odometry) -> None:
        if self._wheels and sender_life(self._wheels) != sender_life(wheels):
            self.tracker.odometry.restart_wheels()
        self._wheels, self._wheels_s = wheels, self._captured_s(wheels, "odometry")
        if fault := self.tracker.odometry.add_wheels(self._wheels_s, wheels.pose):
            self.warn_sparingly("odometry", f"{fault}; the sample is left out")

    @on(topics.IMU)
    def add_imu(self, imu: Imu) -> None:
        self.tracker.odometry.add_gyro(self._captured_s(imu, "IMU"), imu.yaw_rate_rps)

    @on(topics.LIDAR)
    def add_scan(self, scan: LaserScan) -> None:
        captured_s = self._captured_s(scan, "lidar")
        if self.recalling or captured_s > self._wheels_s + topics.ODOMETRY.stale_s:
            return
        before = self.tracker.estimate()
        self.tracker.add_scan(captured_s, scan)
        if before and (estimate := self.tracker.estimate()) and estimate.state != before.state:
            if estimate.state == "lost":
                self.warn_sparingly("lost", "lost: the scans do not fit the map here; searching")
            elif estimate.state == "tracking" and self._may_log("found"):
                self.info("found the pose: {:.2f}, {:.2f}, {:.2f}".format(*estimate.pose))

    @on(topics.TAGS)
    def add_tags(self, seen: TagSightings) -> None:
        self.tracker.add_tags(self._captured_s(seen, "tag"), seen.tags)

    @every(0.04)
    def publish_pose(self) -> None:
        estimate, odometry, base = self.tracker.estimate(), self.tracker.odometry, self.robot.base
        if estimate and (wheels := self._wheels) and self.now_s - self._wheels_s <= topics.ODOMETRY.stale_s:
            self.pose.publish(
                PoseEstimate(
                    stamp_s=self._wheels_s,
                    pose=estimate.pose,
                    state=estimate.state,
                    sigma_m=estimate.sigma_m,
                    sigma_rad=estimate.sigma_rad,
                    linear_mps=_within(wheels.linear_mps * odometry.wheel_scale, 2 * base.max_speed_mps),
                    angular_rps=_within(wheels.angular_rps, 2 * base.max_turn_rps),
                    gyro_bias_rps=odometry.gyro_bias_rps,
                    wheel_scale=odometry.wheel_scale,
                )
            )

    @every(0.5)
    async def remember_pose(self) -> None:
        if self.recalling or not (estimate := self.tracker.estimate()):
            return
        pose, old = estimate.pose if estimate.state == "tracking" else None, self._remembered
        if old and (math.dist(old.pose, pose) < 0.05 if old.pose and pose else old.pose == pose):
            return
        self._remembered = Remembered(pose=pose)
        try:
            await self.remember("pose", self._remembered)
        except JobError as error:
            self.warn_sparingly("memory", f"can't remember the pose: {error}")

    def _captured_s(self, message: Message, source: str) -> float:
        age_s = self.now_s - message.stamp_s
        if 0 <= age_s <= MAX_LATENCY_S:
            return message.stamp_s
        if abs(age_s) > MAX_LATENCY_S:
            self.warn_sparingly(
                f"{source} clock", f"{source} stamps are {-age_s:+.3g} s off; using arrival times"
            )
        return self.now_s


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
