"""The pose estimator: wires odometry, gyro, scans and tags to the localizer."""

import math
from collections.abc import Callable

from ..core.errors import GoalFailed, JobError
from ..core.geometry import Pose2
from ..core.messages import topics
from ..core.messages.message import Message, Record
from ..core.messages.navigation import Particles, PoseEstimate, SetPose
from ..core.messages.sensors import Imu, LaserScan, Odometry, TagSightings
from ..core.nav.localizer import Localizer
from ..core.nav.surfaces import surfaces_of
from ..core.runtime.node import Node
from ..core.runtime.ports import Output, every, on, serve
from ..core.runtime.setup import Setup

MAX_LATENCY_S = 5.0  # a stamp older than this, or in the future, comes from a wrong clock
RESTART_SIGMA_M = 0.4  # the robot drove on after the pose was remembered
WARNING_PERIOD_S = 5.0
SHOWN_PARTICLES = 60


class Remembered(Record):
    pose: Pose2 | None


class Estimator(Node):
    pose = Output(topics.POSE)
    particles = Output(topics.PARTICLES)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        _ = surfaces_of(setup.world.site.grid).lattice

    async def start(self) -> None:
        self.localizer = Localizer(self.site, self.rng, None if self.restarts else self.initial_pose)
        self.wheels: Odometry | None = None
        self.wheels_s = -math.inf
        self.warned_s: dict[str, float] = {}
        self.remembered: Remembered | None = None
        self.recalling = self.restarts > 0
        if self.recalling:
            try:
                self.remembered = await self.recall("pose", Remembered)
                pose = self.remembered.pose if self.remembered else self.initial_pose
                self.localizer.set_pose(pose, RESTART_SIGMA_M)
            except JobError as error:
                self.warn(f"the remembered pose is unreadable, so searching the map: {error}")
            self.recalling = False

    @on(topics.ODOMETRY)
    def add_odometry(self, wheels: Odometry) -> None:
        if self.wheels and (self.wheels.sender or ())[:2] != (wheels.sender or ())[:2]:
            self.localizer.odometry.restart_wheels()
        self.wheels, self.wheels_s = wheels, self._captured_s(wheels, "odometry")
        if fault := self.localizer.odometry.add_wheels(self.wheels_s, wheels.pose):
            self._warn_sparingly("odometry", f"{fault}; the sample is left out")

    @on(topics.IMU)
    def add_imu(self, imu: Imu) -> None:
        self.localizer.odometry.add_gyro(self._captured_s(imu, "IMU"), imu.yaw_rate_rps)

    @on(topics.LIDAR)
    def add_scan(self, scan: LaserScan) -> None:
        captured_s, localizer = self._captured_s(scan, "lidar"), self.localizer
        if self.recalling or captured_s > self.wheels_s + topics.ODOMETRY.stale_s:
            return
        before = localizer.state
        localizer.add_scan(captured_s, scan)
        if localizer.state != before and (estimate := localizer.estimate()):
            if localizer.state == "lost":
                self._warn_sparingly("lost", "lost: the scans do not fit the map here; searching")
            elif self._is_due("found"):
                self.info("found the pose: {:.2f}, {:.2f}, {:.2f}".format(*estimate.pose))

    @on(topics.TAGS)
    def add_tags(self, seen: TagSightings) -> None:
        self.localizer.add_tags(self._captured_s(seen, "tag"), seen.tags)

    @every(0.04)
    def publish_pose(self) -> None:
        estimate, odometry, base = self.localizer.estimate(), self.localizer.odometry, self.robot.base
        if estimate and self.wheels and self.now_s - self.wheels_s <= topics.ODOMETRY.stale_s:
            self.pose.publish(
                PoseEstimate(
                    stamp_s=self.wheels_s,
                    pose=estimate.pose,
                    state=estimate.state,
                    sigma_m=estimate.sigma_m,
                    sigma_rad=estimate.sigma_rad,
                    linear_mps=_within(self.wheels.linear_mps * odometry.wheel_scale, 2 * base.max_speed_mps),
                    angular_rps=_within(self.wheels.angular_rps, 2 * base.max_turn_rps),
                    gyro_bias_rps=odometry.gyro_bias_rps,
                    wheel_scale=odometry.wheel_scale,
                )
            )

    @every(1.0)
    def publish_particles(self) -> None:
        self.particles.publish(Particles(poses=self.localizer.particles(SHOWN_PARTICLES)))

    @every(0.5)
    async def remember_pose(self) -> None:
        if self.recalling or not (estimate := self.localizer.estimate()):
            return
        pose, old = estimate.pose if estimate.state == "tracking" else None, self.remembered
        if old and (math.dist(old.pose, pose) < 0.05 if old.pose and pose else old.pose == pose):
            return
        self.remembered = Remembered(pose=pose)
        try:
            await self.remember("pose", self.remembered)
        except JobError as error:
            self._warn_sparingly("memory", f"can't remember the pose: {error}")

    @serve(topics.SET_POSE)
    async def set_pose(self, request: SetPose, progress: Callable[[str], None]) -> None:
        if request.pose and self.site.grid.cell_at(*request.pose[:2]) is None:
            raise GoalFailed("the pose {:.2f}, {:.2f} is off the map".format(*request.pose))
        await self.until(lambda: not self.recalling)
        self.localizer.set_pose(request.pose)

    def _captured_s(self, message: Message, source: str) -> float:
        age_s = self.now_s - message.stamp_s
        if 0 <= age_s <= MAX_LATENCY_S:
            return message.stamp_s
        if abs(age_s) > MAX_LATENCY_S:
            self._warn_sparingly(
                f"{source} clock", f"{source} stamps are {-age_s:+.3g} s off; using arrival times"
            )
        return self.now_s

    def _warn_sparingly(self, kind: str, text: str) -> None:
        if self._is_due(kind):
            self.warn(text)

    def _is_due(self, kind: str) -> bool:
        due = self.now_s - self.warned_s.get(kind, -math.inf) >= WARNING_PERIOD_S
        if due:
            self.warned_s[kind] = self.now_s
        return due


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
