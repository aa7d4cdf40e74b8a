"""A job in which a node streams an arm's setpoints itself, and gives way to every other sender."""

import math

from ..arm.readings import Readings
from ..errors import GoalFailed
from ..messages import topics
from ..messages.arm import JointCommand, JointState, Move, Step
from ..messages.message import Origin
from ..safety.arm_rules import PASSING
from ..safety.commands import PERSON_HOLDS_S, sender_of
from ..safety.rules import HALTS
from ..teleop.follower import Follower
from .arm_job import ArmJobNode
from .ports import Input, Output, on

READINGS_S = 3.0


class ArmStreamNode(ArmJobNode):
    joints = Input(topics.JOINTS)
    setpoints = Output(topics.CMD_JOINTS)

    def start(self) -> None:
        self.gate = self.listen(topics.ARM_SAFETY if self.robot.has_base else topics.SAFETY)
        self.readings = Readings(self.arm_model)
        self.follower: Follower | None = None  # the newest job's
        self.person_s = -math.inf  # the last setpoint of a person's

    @on(topics.JOINTS)
    def track(self, state: JointState) -> None:
        self.readings.add(state)

    @on(topics.CMD_JOINTS)
    def yield_to_a_stream(self, command: JointCommand) -> None:
        if sender_of(command) == self.name:
            return
        if command.origin == "person":
            self.person_s = self.now_s
        if self.follower:
            self.follower.streaming = False  # a last setpoint would pull the arm back
            self._yield_to(command.origin)

    async def await_turn(self) -> None:
        if not await self.until(lambda: self.joints.fresh and self.readings.kept, READINGS_S):
            raise GoalFailed("the arm sends no joint readings; see `zenrig why`")
        if (wait_s := self.person_s + PERSON_HOLDS_S - self.now_s) > 0:
            await self.sleep(wait_s)

    async def take_over(self, step: Step, origin: Origin) -> Follower:
        """The move, even if it goes nowhere, ends every other motion and powers the motors."""
        await self.call(topics.MOVE, Move(steps=(step,), origin=origin))
        await self.until(self.readings.still, READINGS_S)
        if not self.readings.newest.target_rad:
            raise GoalFailed("the motors did not come on")
        return self.follow_from(self.readings.newest, origin)

    def follow_from(self, arm: JointState, origin: Origin) -> Follower:
        self.follower = follower = Follower.taking_over(self.arm_model, arm)
        follower.origin, follower.keeps_grip = origin, False
        return follower

    def let_go(self, follower: Follower) -> None:
        """The arm holds, and the fingers keep their grip."""
        if follower.streaming:
            self.setpoints.publish(follower.hold())
        self.follower = None if self.follower is follower else self.follower

    def heed_the_arm(self, began_s: float) -> None:
        stop = self.gate.latest and self.gate.latest.intervention
        if stop and stop.at_s >= began_s and stop.rule not in (*PASSING, *HALTS):
            raise GoalFailed(f"the safety gate stopped the arm: {stop.cause}; {stop.way_out}")
