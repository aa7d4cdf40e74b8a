"""Keeps track of the plants that the spotter has seen, until they have passed the tool."""

from ..core.messages import topics
from ..core.messages.sensors import Imu, Odometry
from ..core.messages.weeding import Sightings
from ..core.runtime.node import Node
from ..core.runtime.ports import Output, on
from ..core.runtime.setup import Setup
from ..core.weeds.settings import WeedingSpec
from ..core.weeds.tool import Tool
from ..core.weeds.tracking import BedTracker

MAX_AGE_S = 2.0
BEHIND_M = 0.05  # kept beyond the tool's reach and the crop's margin


class Tracker(Node):
    bed = Output(topics.BED)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        Tool.of(setup.arm, setup.robot.weeding)

    def start(self) -> None:
        tool, spec = Tool.of(self.arm_model, self.robot.weeding), self.robot.weeding or WeedingSpec()
        self.tracker = BedTracker(tool.spec.mount, float(tool.low_m[0]) - spec.crop_margin_m - BEHIND_M)

    @on(topics.ODOMETRY)
    def add_odometry(self, wheels: Odometry) -> None:
        if fault := self.tracker.add_wheels(min(wheels.stamp_s, self.now_s), wheels):
            self.warn_sparingly("odometry", f"{fault}; the sample is left out")

    @on(topics.IMU)
    def add_imu(self, imu: Imu) -> None:
        self.tracker.odometry.add_gyro(min(imu.stamp_s, self.now_s), imu.yaw_rate_rps)

    @on(topics.SIGHTINGS)
    def add_frame(self, seen: Sightings) -> None:
        timely = 0 <= (age_s := self.now_s - seen.stamp_s) <= MAX_AGE_S
        bed = self.tracker.add_frame(seen) if timely else f"its stamp is {-age_s:+.3g} s off"
        if not isinstance(bed, str):
            self.bed.publish(bed)
        elif self.tracker.odometry.trail:
            self.warn_sparingly("frame", f"a frame is left out: {bed}")
