"""The only owner of the base. Every command passes the safety gate on its way to the wheels."""

from ..core.messages import topics
from ..core.messages.motion import Velocity
from ..core.messages.sensors import LaserScan, Odometry
from ..core.runtime.gate_node import GateNode
from ..core.runtime.ports import Device, Output, every, on
from ..core.safety.guard import Guard
from ..hal.base import Base, WheelAngles

WATCHDOG_S = 0.05


class Drive(GateNode):
    base = Device(Base)
    odometry = Output(topics.ODOMETRY)

    def start(self) -> None:
        self.guard = Guard(self.robot)
        self.base.deliver = self.track
        self.keep(self.guard)

    def track(self, angles: WheelAngles) -> None:
        wheels = self.guard.wheels
        if problem := wheels.update(self.now_s, angles.left_rad, angles.right_rad, angles.wraps_at_rad):
            self.warn_sparingly(problem, f"odometry: {problem}")
        if not wheels.fault(self.now_s):
            linear_mps, angular_rps = wheels.twist
            self.odometry.publish(Odometry(pose=wheels.pose, linear_mps=linear_mps, angular_rps=angular_rps))

    @on(topics.LIDAR)
    def look(self, scan: LaserScan) -> None:
        if near_miss := self.guard.see(scan, self.now_s):
            self.change_latch(near_miss)
        else:
            self.act()

    @on(topics.CMD_VELOCITY)
    def obey(self, command: Velocity) -> None:
        self.guard.commands.offer(command, self.now_s)
        self.act()

    @every(WATCHDOG_S)
    def watch(self) -> None:
        """Commands and scans set the pace. This steps in when they pause, and at once for a stale lidar."""
        if self.now_s - self.guard.decided_s > 1.1 * WATCHDOG_S or self.guard.lidar.fault(self.now_s):
            self.act()

    def act(self) -> None:
        guard, base = self.guard, self.robot.base
        intervention = guard.decide(self.now_s, self.base.write_error)
        linear_mps, angular_rps = guard.sent
        swing_mps = angular_rps * base.track_m / 2
        self.base.command(
            (linear_mps - swing_mps) / base.wheel_radius_m, (linear_mps + swing_mps) / base.wheel_radius_m
        )
        self.report(intervention, linear_mps, angular_rps)
