"""The pose estimator: wires odometry, gyro, scans and tags to the localizer."""

import math
from collections.abc import Callable

from ..core.errors import GoalFailed, JobError
from ..core.geometry import Pose2
from ..core.messages import topics
from ..core.messages.message import Record
from ..core.messages.navigation import Particles, SetPose
from ..core.messages.sensors import TagSightings
from ..core.nav.localizer import Localizer
from ..core.nav.surfaces import surfaces_of
from ..core.runtime.ports import Output, every, on, serve
from ..core.runtime.pose_node import RESTART_SIGMA_M, PoseNode
from ..core.runtime.setup import Setup

SHOWN_PARTICLES = 60


class Remembered(Record):
    pose: Pose2 | None


class Estimator(PoseNode):
    particles = Output(topics.PARTICLES)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        _ = surfaces_of(setup.world.site.grid).lattice

    async def start(self) -> None:
        self.localizer = Localizer(self.site, self.rng, None if self.restarts else self.initial_pose)
        self.follow(self.localizer)
        self.remembered: Remembered | None = None
        if self.recalling:
            try:
                self.remembered = await self.recall("pose", Remembered)
                pose = self.remembered.pose if self.remembered else self.initial_pose
                self.localizer.set_pose(pose, RESTART_SIGMA_M)
            except JobError as error:
                self.warn(f"the remembered pose is unreadable, so searching the map: {error}")
            self.recalling = False

    @on(topics.TAGS)
    def add_tags(self, seen: TagSightings) -> None:
        self.localizer.add_tags(self.captured_s(seen, "tag"), seen.tags)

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
            self.warn_sparingly("memory", f"can't remember the pose: {error}")

    @serve(topics.SET_POSE)
    async def set_pose(self, request: SetPose, progress: Callable[[str], None]) -> None:
        if request.pose and self.site.grid.cell_at(*request.pose[:2]) is None:
            raise GoalFailed("the pose {:.2f}, {:.2f} is off the map".format(*request.pose))
        await self.until(lambda: not self.recalling)
        self.localizer.set_pose(request.pose)
