"""The only owner of the arm. Every setpoint passes the safety gate on its way to the servos."""

import math
from functools import partial
from typing import Any

from ..core.arm.solids import solids_of
from ..core.messages import topics
from ..core.messages.arm import TICK_S, JointCommand, JointState
from ..core.messages.goal import Goal
from ..core.messages.interlock import BaseReport
from ..core.messages.perception import Things
from ..core.runtime.gate_node import REPORT_S, GateNode
from ..core.runtime.ports import Device, Output, every, on
from ..core.runtime.setup import Setup
from ..core.runtime.tasks import resumable
from ..core.safety.arm_gate import Setpoint, furthest
from ..core.safety.carried_guard import CarriedGuard, WeedingGuard, guard_for
from ..core.safety.tine_guard import TineGuard
from ..hal.arm import Arm

WATCHDOG_S = 0.1


class ArmOwner(GateNode):
    arm = Device(Arm)
    joints = Output(topics.JOINTS)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        solids_of(setup.arm)
        guard_for(setup.robot, setup.arm)

    def serves(self, goal: Goal[Any, Any]) -> bool:
        """On a base only `drive` resets and halts. An e-stop holds here too, until `drive` has stored it."""
        return not (self.robot.has_base and goal in (topics.RESET, topics.ASK_RESET, topics.HALT))

    def start(self) -> None:
        self.guard = guard = guard_for(self.robot, self.arm_model)
        self.sent: Setpoint | None = None
        self.speeds, self.sent_s = (0.0, 0.0), -math.inf  # of the tool, and of the fastest joint
        self.arm.deliver = self.track
        if isinstance(guard, CarriedGuard):
            self.status_topic = topics.ARM_SAFETY
            self.listen(topics.BASE_REPORT).handlers.append(partial(self.follow, guard))
        if isinstance(guard, WeedingGuard):
            self.listen(topics.BED).handlers.append(lambda bed: guard.tine.see(bed, self.now_s))
            self.listen(topics.ODOMETRY).handlers.append(lambda sample: guard.tine.ride(sample, self.now_s))
            self.spawn(self._pace_lifts(guard.tine))
        self.keep(guard)

    def follow(self, guard: CarriedGuard, base: BaseReport) -> None:
        before = (guard.base.latch, guard.base.halt) if guard.base else (None, None)
        guard.follow(base, self.now_s)
        if guard.latch and guard.latch.at_s == base.stored_s:
            self.change_latch(None)
        elif (base.latch, base.halt) != before:
            self.act()

    @resumable
    async def _pace_lifts(self, tine: TineGuard) -> None:
        """Readings set the pace of a lift, but it must go on without them."""
        while True:
            self.bookmark(self._pace_lifts, tine)
            await self.until(lambda: tine.lift)
            await self.sleep(1.25 * TICK_S)
            if tine.lift and self.now_s - tine.lift.stepped_s > TICK_S:
                self.act()

    def track(self, reading: JointState) -> None:
        guard, was_off = self.guard, self.guard.holding is None
        guard.read(reading, self.now_s)
        if was_off:  # the servos already have a setpoint that was adopted from them
            self.sent = guard.holding
        if not guard.wrong:
            q_rad, width_m = guard.holding or (None, None)
            self.joints.publish(reading.model_copy(update={"target_rad": q_rad, "target_width_m": width_m}))
        self.act()

    @on(topics.CMD_JOINTS)
    def obey(self, command: JointCommand) -> None:
        self.guard.offer(command, self.now_s)
        self.act()

    @on(topics.THINGS)
    def note_sight(self, things: Things) -> None:
        self.guard.seen_s = min(things.stamp_s, self.now_s)

    @every(WATCHDOG_S)
    def act(self) -> None:
        if self.guard.holding and not self.arm.connected:
            self.guard.lose_contact(self.now_s)
        guard, stop = self.guard, self.guard.decide(self.now_s)
        if isinstance(guard, CarriedGuard):  # the base hears of a low tine before the servos do
            report = guard.report(self.now_s)
            self.tell(topics.ARM_REPORT, report, TICK_S / 2 if report.tine_low else REPORT_S)
        holding, sent = guard.holding, self.sent
        if holding and holding != sent:
            self.arm.command(*holding)
            if sent:
                before, after = self.arm_model.chain.fk((sent.q_rad, holding.q_rad))[:, :3, 3].tolist()
                step_rad, _ = furthest(self.arm_model, sent.q_rad, holding.q_rad)
                self.speeds = (math.dist(before, after) / TICK_S, step_rad / TICK_S)
            self.sent_s = self.now_s
        self.sent = holding
        self.report(stop, *((0.0, 0.0) if stop or self.now_s - self.sent_s > WATCHDOG_S else self.speeds))
