"""The only owner of the arm. Every setpoint passes the safety gate on its way to the servos."""

import math

from ..core.arm.solids import solids_of
from ..core.messages import topics
from ..core.messages.arm import TICK_S, JointCommand, JointState
from ..core.messages.perception import Things
from ..core.runtime.gate_node import GateNode
from ..core.runtime.ports import Device, Output, every, on
from ..core.runtime.setup import Setup
from ..core.safety.arm_gate import Setpoint, furthest
from ..core.safety.arm_guard import ArmGuard
from ..hal.arm import Arm

WATCHDOG_S = 0.1


class ArmOwner(GateNode):
    arm = Device(Arm)
    joints = Output(topics.JOINTS)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        solids_of(setup.arm)

    def start(self) -> None:
        self.guard = ArmGuard(self.arm_model)
        self.sent: Setpoint | None = None
        self.speeds, self.sent_s = (0.0, 0.0), -math.inf  # of the tool, and of the fastest joint
        self.arm.deliver = self.track
        self.keep(self.guard)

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
        holding, sent = self.guard.holding, self.sent
        if holding and holding != sent:
            self.arm.command(*holding)
            if sent:
                before, after = self.arm_model.chain.fk((sent.q_rad, holding.q_rad))[:, :3, 3].tolist()
                step_rad, _ = furthest(self.arm_model, sent.q_rad, holding.q_rad)
                self.speeds = (math.dist(before, after) / TICK_S, step_rad / TICK_S)
            self.sent_s = self.now_s
        self.sent, stop = holding, self.guard.decide(self.now_s)
        self.report(stop, *((0.0, 0.0) if stop or self.now_s - self.sent_s > WATCHDOG_S else self.speeds))
