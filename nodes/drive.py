"""The only owner of the base. Every command passes the safety gate on its way to the wheels."""

import math

from ..core.messages import topics
from ..core.messages.interlock import ArmReport, BaseReport
from ..core.messages.motion import Intervention, SafetyStatus, Velocity
from ..core.messages.sensors import LaserScan, Odometry
from ..core.runtime.gate_node import GateNode
from ..core.runtime.ports import Device, Output, every, on
from ..core.safety import interlock
from ..core.safety.guard import Guard
from ..core.safety.rules import HALTS, NEAR_MISS, Rule
from ..core.safety.sweep import STILL
from ..hal.base import Base, WheelAngles

WATCHDOG_S = 0.05
CATCH_UP_S = 0.15  # for fresh inputs, after this node was held up
HELD_UP = Rule(
    "held_up", "stop", "the drive node was held up", "s", "check the computer's load, and `zenrig status`"
)


class Drive(GateNode):
    base = Device(Base)
    odometry = Output(topics.ODOMETRY)

    def start(self) -> None:
        self.guard, self.wiring = Guard(self.robot), self.robot.base.wiring
        self.base.deliver = self.track
        self.woke_s, self.held_up_s = -math.inf, 0.0
        self.granted_s: float | None = None
        self.adopted_s: float | None = None  # of the last e-stop that the arm passed on
        self.arm_shown: Intervention | None = None
        if self.robot.arm:
            self.arm, self.arm_status = self.listen(topics.ARM_REPORT), self.listen(topics.ARM_SAFETY)
            self.arm.handlers.append(self.heed)
            self.arm_status.handlers.append(self.merge)
        self.keep(self.guard)

    def track(self, angles: WheelAngles) -> None:
        guard, wheels = self.guard, self.guard.wheels
        left_rad, right_rad = self.wiring.wheels_from_encoders(angles.left_rad, angles.right_rad)
        if problem := wheels.update(self.now_s, left_rad, right_rad, angles.wraps_at_rad):
            self.warn_sparingly(problem, f"odometry: {problem}")
        if not wheels.fault(self.now_s):
            linear_mps, angular_rps = wheels.twist
            self.odometry.publish(Odometry(pose=wheels.pose, linear_mps=linear_mps, angular_rps=angular_rps))
        wrong_way = guard.wrong_way.check(guard.sent, wheels)
        if wrong_way and (not guard.latch or guard.latch.rule == NEAR_MISS.name):  # which permits a retreat
            self.change_latch(wrong_way)
        elif guard.sent != STILL and self._arm_stop():
            self.act()

    def heed(self, arm: ArmReport) -> None:
        if arm.estop and arm.estop.at_s != self.adopted_s:
            self.adopted_s = arm.estop.at_s
            if not (self.guard.latch and self.guard.latch.rule == arm.estop.rule):
                self.change_latch(arm.estop)
        if arm.stop if self.guard.sent != STILL else arm.claim_s != self.granted_s:
            self.act()

    def merge(self, status: SafetyStatus) -> None:
        """The arm's stops join the base's, so that there is one place to ask why."""
        before, stop = self.arm_shown, None if status.latch else status.intervention
        stop = None if stop and stop.rule in HALTS else stop
        self.arm_shown = stop
        if stop and not (before and before.at_s == stop.at_s):
            self.history.add_stop(stop)
            self.act()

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
        intervention = self._decide()
        linear_mps, angular_rps = guard.sent
        swing_mps = angular_rps * base.track_m / 2
        left_rps = (linear_mps - swing_mps) / base.wheel_radius_m
        right_rps = (linear_mps + swing_mps) / base.wheel_radius_m
        self.base.command(*self.wiring.motors_from_wheels(left_rps, right_rps))
        if not self.robot.arm:
            self.report(intervention, linear_mps, angular_rps)
            return
        shown = self.arm_shown if guard.sent == STILL and self.arm_status.fresh else None
        self.report(intervention, linear_mps, angular_rps, shown)
        standing = guard.stands(self.now_s)
        self.granted_s = interlock.grant(self.arm.fresh, standing)
        unstored = guard.latch and (self.store_error or self.changes_written != self.changes)
        stored_s = None if unstored else self.adopted_s
        report = BaseReport(
            latch=guard.latch, standing=standing, halt=self.halt, granted_s=self.granted_s, stored_s=stored_s
        )
        self.tell(topics.BASE_REPORT, report)

    def _decide(self) -> Intervention | None:
        """When this node was held up, all its inputs look stale, and none of them is to blame."""
        if topics.CMD_VELOCITY.stale_s < (gap_s := self.now_s - self.guard.decided_s) < math.inf:
            self.woke_s, self.held_up_s = self.now_s, gap_s
        stop = self.guard.decide(self.now_s, self.base.write_error, self._arm_stop())
        if stop and self.now_s - self.woke_s < CATCH_UP_S and stop.rule.endswith(("_stale", "_silent")):
            return HELD_UP(self.held_up_s, topics.CMD_VELOCITY.stale_s)
        return stop

    def _arm_stop(self) -> Intervention | None:
        return interlock.base_stop(self.arm.latest, self.arm.age_s) if self.robot.arm else None
