"""The gate of an arm on a base. `latch` is only an e-stop on its way to `drive`, which keeps the robot's."""

import math
from dataclasses import dataclass, field

from ..arm.model import ArmModel
from ..messages.arm import JointCommand, JointState
from ..messages.interlock import ArmReport, BaseReport
from ..messages.motion import Intervention
from ..messages.topics import CMD_JOINTS
from ..robot import Robot
from . import interlock
from .arm_gate import Setpoint, in_own_unit, strayed, trespass
from .arm_guard import ArmGuard
from .tine_guard import TineGuard


@dataclass
class CarriedGuard(ArmGuard):
    base: BaseReport | None = None
    base_s: float = -math.inf

    def follow(self, base: BaseReport, now_s: float) -> None:
        if bool(base.latch) != bool(self.base and self.base.latch):
            self._void(now_s)
        if base.halt != self.precedence.halting.halt:
            self.set_halt(base.halt, now_s)
        self.base, self.base_s = base, min(base.stamp_s, now_s)

    def report(self, now_s: float) -> ArmReport:
        """For the base. Call it after `decide`."""
        raise NotImplementedError

    def _fault(self, now_s: float) -> Intervention | None:
        return self.latch or interlock.arm_stop(self.base, now_s - self.base_s) or super()._fault(now_s)


@dataclass
class StowingGuard(CarriedGuard):
    """The arm and the base take turns."""

    claim: interlock.Claim = field(default_factory=interlock.Claim)
    rested_rad: tuple[float, ...] | None = None  # where it last stirred to, or came to rest
    waiting: JointCommand | None = None  # for the base's grant

    def follow(self, base: BaseReport, now_s: float) -> None:
        super().follow(base, now_s)
        command, self.waiting = self.waiting, None
        if command and now_s - command.stamp_s <= CMD_JOINTS.stale_s:
            self.offer(command, now_s)

    def report(self, now_s: float) -> ArmReport:
        stop = self._unknown(now_s)
        if self.reading and not stop:
            q, home = self.reading.q_rad, self.model.spec.home_rad
            if strayed(self.model, q, self.rested_rad or home)[0] > interlock.STIRRED_RAD:
                self.rested_rad = q
                self.claim.keep(True, now_s)
            held = self.holding.q_rad if self.holding else q
            off_rad, name = max(strayed(self.model, q, home), strayed(self.model, held, home))
            if off_rad > interlock.STOWED_RAD:
                stop = interlock.ARM_OUT(off_rad, interlock.STOWED_RAD, f"{name} is away from home")
                stop = in_own_unit(self.model, name, stop)
        claimed = self.claim.since_s is not None
        self.claim.keep(stop is not None, now_s)
        if claimed and self.claim.since_s is None and self.reading:
            self.rested_rad = self.reading.q_rad  # or one more tick of settling could count as a stir
        return ArmReport(stop=stop, claim_s=self.claim.since_s, estop=self.latch)

    def _judge(self, command: JointCommand, reading: JointState, now_s: float) -> None:
        if not (self.base and self.base.standing):  # a base that drives is not stopped for it
            self._stop(interlock.BASE_MOVING(), now_s)
        elif self.claim.ask(self.base, now_s):
            super()._judge(command, reading, now_s)
        else:
            self.waiting = command


@dataclass(kw_only=True)
class WeedingGuard(CarriedGuard):
    """The tool works while the base drives. When a strike is stopped, the gate lifts the tine."""

    tine: TineGuard

    def decide(self, now_s: float) -> Intervention | None:
        holding, reading, tine = self.holding, self.reading, self.tine
        if not (holding and reading):
            tine.lift = tine.anchor_m = None
            return super().decide(now_s)
        if neglect := tine.neglect(holding.q_rad, reading, now_s):
            self._stop(self.halt or neglect, now_s)
        if stop := self._fault(now_s) or self.halt:
            tine.raise_it(stop, now_s)
        for q in tine.rise(holding.q_rad, reading, now_s):
            if not trespass(self.model, JointCommand(q_rad=q), holding, reading.width_m):
                self.holding, self.command = Setpoint(q, holding.width_m), None
                break
        return super().decide(now_s)

    def report(self, now_s: float) -> ArmReport:
        stop, low = self._unknown(now_s), False
        if reading := self.reading:
            held = self.holding.q_rad if self.holding else reading.q_rad
            stop, low = stop or self.tine.base_stop(held, reading, now_s), self.tine.anchor_m is not None
        return ArmReport(stop=stop, tine_low=low, estop=self.latch)

    def _objection(
        self, held: Setpoint, q: tuple[float, ...], reading: JointState, now_s: float
    ) -> Intervention | None:
        return self.tine.admit(held.q_rad, q, reading, now_s)

    def _fault(self, now_s: float) -> Intervention | None:
        lift = self.tine.lift
        return super()._fault(now_s) or (lift and lift.cause)


def guard_for(robot: Robot, model: ArmModel) -> ArmGuard:
    if robot.weeding:
        return WeedingGuard(model, tine=TineGuard(model, robot.weeding, robot.base))
    return StowingGuard(model) if robot.has_base else ArmGuard(model)
