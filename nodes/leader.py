"""Reads a leader arm and, while a person asks for it, has the robot's arm follow through its gate."""

import math
from collections.abc import Callable

from ..core.arm.readings import Readings
from ..core.arm.solids import solids_of
from ..core.errors import GoalFailed, GoalInterrupted
from ..core.messages import topics
from ..core.messages.arm import TICK_S, Jog, JointState, Move
from ..core.messages.goal import Done, GoalRequest
from ..core.messages.motion import SafetyStatus
from ..core.messages.teleop import LeaderState, Teleoperate
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Input, Output, on, serve
from ..core.runtime.setup import Setup
from ..core.runtime.tasks import resumable
from ..core.safety.arm_gate import furthest
from ..core.safety.arm_rules import PASSING
from ..core.safety.rules import HALTS
from ..core.teleop.follower import LEFT_BEHIND_RAD, Follower, approach
from ..hal.leader import Leader

PATIENCE_S = 1.0  # after a longer gap in the readings, a person must ask again
FIRST_READING_S = 3.0
STILL_RAD, STILL_S = 0.05, 0.2


class LeaderFollowing(Node):
    leader = Device(Leader)
    joints = Input(topics.JOINTS)
    postures = Output(topics.LEADER)
    setpoints = Output(topics.CMD_JOINTS)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        solids_of(setup.arm)

    def start(self) -> None:
        self.safety = self.listen(topics.ARM_SAFETY if self.robot.has_base else topics.SAFETY)
        self.readings = Readings(self.arm_model)
        self.posture: LeaderState | None = None
        self.read_s = self.began_s = -math.inf
        self.ending: GoalFailed | None = None  # of the goal under way
        self.safety.handlers.append(self.heed)
        self.leader.deliver = self.read

    def read(self, posture: LeaderState) -> None:
        self.posture, self.read_s = posture, self.now_s
        self.postures.publish(posture)

    def heed(self, status: SafetyStatus) -> None:
        """A latch counts even if it is reset before the next setpoint is due."""
        if status.latch:
            self.ending = GoalFailed(status.latch.refusal)
        elif (
            (stop := status.intervention)
            and stop.at_s >= self.began_s
            and stop.rule not in (*PASSING, *HALTS)
        ):
            self.ending = GoalFailed(f"the safety gate stopped the arm: {stop.cause}; {stop.way_out}")

    @on(topics.JOINTS)
    def track(self, state: JointState) -> None:
        self.readings.add(state)

    @on(topics.CMD_JOG)
    def note_jog(self, jog: Jog) -> None:
        if jog.origin == "person" and jog.speed:
            self.ending = GoalInterrupted("a person took over")

    @on(topics.MOVE.requests)
    def note_move(self, asked: GoalRequest[Move]) -> None:
        if asked.request and asked.request.origin == "person" and (asked.sender or ("",))[0] != self.name:
            self.ending = GoalInterrupted("a person took over")

    @serve(topics.TELEOPERATE)
    async def teleoperate(self, request: Teleoperate, progress: Callable[[str], None]) -> Done:
        """It has no end of its own: it is cancelled or stopped, or it fails."""
        if request.origin != "person":
            raise GoalFailed(f"only a person may start teleoperation, not a {request.origin}")
        self.began_s, self.ending = self.now_s, None
        progress("approaching the leader's posture; hold the leader still")
        await self._posture(FIRST_READING_S)
        while not await self._approach():
            pass
        if not await self.until(self.readings.still, PATIENCE_S) or not self.readings.newest.target_rad:
            raise GoalFailed("the arm did not come to rest near the leader's posture")
        follower = Follower.taking_over(self.arm_model, self.readings.newest)
        return await self._follow(follower, progress, None)

    def _hold(self, follower: Follower) -> None:
        """Only once: the arm may have been moved or eased off since, and would go back."""
        if follower.streaming:
            self.setpoints.publish(follower.hold())

    async def _approach(self) -> bool:
        """On a planned path, round what the cameras see. False: the leader did not stay where it was."""
        aim = await self._posture(PATIENCE_S)
        restless = await self.until(lambda: self._has_left(aim, STILL_RAD), STILL_S)
        self._check_leave()
        if restless:
            return False
        move = Move(steps=(approach(self.arm_model, aim, self.readings.width_m),), origin="person")
        return bool(
            await self.unless(self.call(topics.MOVE, move), lambda: self._has_left(aim, LEFT_BEHIND_RAD))
        )

    def _has_left(self, aim: LeaderState, by_rad: float) -> bool:
        if self._leader_fault() or not self.posture:
            return True
        return furthest(self.arm_model, self.posture.q_rad, aim.q_rad)[0] > by_rad

    @resumable
    async def _follow(
        self, follower: Follower, progress: Callable[[str], None], stepped_s: float | None
    ) -> Done:
        """Each reading becomes a setpoint in the step that brings it."""
        try:
            if stepped_s is None:
                stepped_s = await self._step(follower, progress, self.now_s - TICK_S)
            while True:
                self.bookmark(self._follow, follower, progress, stepped_s)
                await self.until(
                    lambda at_s=stepped_s: self.read_s > at_s,
                    self.read_s + topics.LEADER.stale_s + 1e-3 - stepped_s,
                )
                stepped_s = await self._step(follower, progress, stepped_s)
        finally:
            self._hold(follower)

    async def _step(self, follower: Follower, progress: Callable[[str], None], stepped_s: float) -> float:
        """Gives the time at which it sent a setpoint."""
        if fault := self._fault():
            self._hold(follower)
            progress(f"holding: {fault}")
        posture = await self._posture(PATIENCE_S)
        self._check_leave()
        if not self.readings.newest.target_rad:
            raise GoalFailed("the arm's motors went off; check its power")
        self.setpoints.publish(follower.step(posture, self.readings.newest, self.now_s - stepped_s))
        doing = "catching up" if follower.slow else "following"
        progress(f"waiting at the edge: {follower.edge}" if follower.edge else doing)
        return self.now_s

    async def _posture(self, patience_s: float) -> LeaderState:
        """The leader's, once it and the arm's are known."""
        if not await self.until(lambda: not self._fault(), patience_s) or not self.posture:
            self.warn(reason := f"teleoperation ended, and the arm holds: {self._fault()}")
            raise GoalFailed(reason)
        return self.posture

    def _fault(self) -> str:
        known = self.joints.fresh and self.readings.kept
        return self._leader_fault() or ("" if known else "the arm sends no joint readings; see `zenrig why`")

    def _leader_fault(self) -> str:
        if not self.posture or self.now_s - self.read_s > topics.LEADER.stale_s:
            return f"the leader is silent: {self.leader.trouble or 'no reading comes; check its cable'}"
        own, arms = len(self.posture.q_rad), len(self.arm_model.spec.home_rad)
        return "" if own == arms else f"the leader has {own} joints, and the arm has {arms}"

    def _check_leave(self) -> None:
        if status := self.safety.latest:
            self.heed(status)
        if self.ending:
            raise self.ending
