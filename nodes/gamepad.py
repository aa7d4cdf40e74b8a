"""Drives the base and jogs the arm from a gamepad, on behalf of the person who holds it."""

from ..core.errors import GoalFailed
from ..core.messages import topics
from ..core.messages.arm import Jog
from ..core.messages.motion import EStop, SafetyStatus, Velocity
from ..core.messages.teleop import PadState
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Input, every, on
from ..core.safety.rules import NEAR_MISS
from ..core.teleop.pad import Pad, PadSettings
from ..hal.gamepad import Gamepad

WATCHDOG_S = 0.05
REPEAT_S = 0.035
UNDER_WAY_S = 1.0  # a goal that runs says so more often than this


class GamepadPilot(Node):
    Params = PadSettings

    gamepad = Device(Gamepad)
    safety = Input(topics.SAFETY)

    def start(self) -> None:
        self.pad = Pad(self.robot, self.params)
        self.sent: Velocity | Jog | None = None
        self.sent_s = self.now_s
        self.restraint: tuple[float | None, ...] = ()
        self.goals = [(goal, self.listen(goal.status)) for goal in topics.MOTIONS]
        self.gamepad.deliver = self.read

    def read(self, state: PadState) -> None:
        before, estop = self.pad.state, self.params.estop
        if estop in state.buttons and not (before and estop in before.buttons):
            self.spawn(self._estop())
        if not before:
            holds = " or ".join(f"{button} to move the {part}" for button, part in self.pad.dead_men.items())
            self.info(f"the gamepad is ready: hold {holds}; the {estop} button is the e-stop")
        self.pad.read(state, self.now_s)
        self.act()

    @on(topics.SAFETY)
    def heed(self, status: SafetyStatus) -> None:
        """After a latch, a reset, a stop or a pause, a stick that is still held moves nothing."""
        restraint = status.latch and status.latch.at_s, status.halt and status.halt.at_s
        if restraint != self.restraint:
            self.restraint = restraint
            self.pad.let_go("the robot was stopped, reset or given a new order")
            self.act()

    @every(WATCHDOG_S)
    def act(self) -> None:
        pad, status, sent = self.pad, self.safety.fresh, self.sent
        if not self.gamepad.connected:
            pad.let_go("the gamepad is gone")
        elif not status:
            pad.let_go("the safety gate is silent")
        elif status.latch and status.latch.rule != NEAR_MISS.name:  # from which a person may back away
            pad.let_go(status.latch.refusal)
        wish = self.sent = pad.wish(self.now_s)
        if pad.note:
            self.warn(pad.note)
            pad.note = ""
        if sent and type(wish) is not type(sent):
            self._send(Velocity(origin="person") if isinstance(sent, Velocity) else _stop_of(sent))
        if wish and (not sent or self.now_s - self.sent_s > REPEAT_S):
            self._send(wish)
            self._end_goals()

    def release(self) -> None:
        """Stop now, without waiting for the last command to expire."""
        self.pad.holds = None
        self.act()

    def _send(self, command: Velocity | Jog) -> None:
        self.sent_s = self.now_s
        if isinstance(command, Velocity):
            self.publish(topics.CMD_VELOCITY, command)
        else:
            self.publish(topics.CMD_JOG, command)

    def _end_goals(self) -> None:
        """Whoever gave them, so that letting go means stop."""
        for goal, inbox in self.goals:
            if (status := inbox.latest) and status.state == "running" and inbox.age_s < UNDER_WAY_S:
                self.publish(goal.requests, goal.requests.schema(id=status.id, cancel=True))

    async def _estop(self) -> None:
        try:
            await self.call(topics.ESTOP, EStop(reason="the gamepad's button", origin="person"))
        except GoalFailed as failure:
            self.warn(f"the gamepad's e-stop: {failure}")


def _stop_of(jog: Jog) -> Jog:
    return Jog(axis=jog.axis, speed=0, origin="person")
