"""Parking at a table: to its front by the map, and the last stretch by the lidar."""

import math
from collections.abc import Callable
from typing import Any

from ..errors import GoalFailed, GoalInterrupted
from ..geometry import Pose2
from ..messages import topics
from ..messages.arm import Move, Step
from ..messages.fetching import Parked
from ..messages.goal import Goal, GoalRequest, Request, Result
from ..messages.message import sender_name
from ..messages.motion import SafetyStatus, Velocity
from ..messages.navigation import GoTo
from ..nav import docking, parking
from ..nav.docking import run_up_mps
from ..nav.parking import RUN_UP_M
from ..safety.interlock import REST_S
from .arm_job import ArmJobNode
from .heeding import is_paused, sit_out_pause
from .ports import Input, Output, on

PERIOD_S = 0.05
START_S, BLOCKED_S, SIGHT_S, SETTLE_S = 5.0, 8.0, 3.0, 0.3
HELD_UP_S = 1.5
SPEED_MPS = 0.2
ARRIVED_M = 0.008
NEAR_ENOUGH_M = 0.025  # short of the stand, where the gate may end the approach
PARKED_M = 0.05  # behind a stand, by the map
SAME_STAND_M = 0.04


class ParkingNode(ArmJobNode):
    """Its jobs also end when a person drives, or another goal takes the base."""

    pose = Input(topics.POSE)
    scan = Input(topics.LIDAR)
    report = Input(topics.ARM_REPORT)
    velocity = Output(topics.CMD_VELOCITY)
    say: Callable[[str], None]
    picking = False  # the picker then has the arm, and yields it itself

    @on(topics.SAFETY)
    def yield_to_a_driver(self, status: SafetyStatus) -> None:
        if status.commanded_by == "person" and (status.linear_mps or status.angular_rps):
            self._yield_to("person")

    @on(topics.GO_TO.requests)
    @on(topics.PICK.requests)
    @on(topics.PLACE.requests)
    @on(topics.PUSH.requests)
    def yield_to_a_goal(self, asked: GoalRequest[Any]) -> None:
        if asked.request and sender_name(asked) != self.name:
            self._end(GoalInterrupted("replaced by a newer goal"))

    @on(topics.MOVE.requests)
    @on(topics.REPLAY.requests)
    def yield_to_a_motion(self, asked: GoalRequest[Any]) -> None:
        if not self.picking:
            super().yield_to_a_motion(asked)

    async def hand_over(self, goal: Goal[Request, Result], request: Request) -> Result:
        """Have the picker do something."""
        self.picking = True
        try:
            return await self.call(goal, request, self.say)
        finally:
            self.picking = False

    async def stow(self) -> None:
        if not await self.until(lambda: self.report.fresh, START_S):
            raise GoalFailed("nothing comes from the arm; see `zenrig status`")
        if (report := self.report.latest) and report.stop:
            self.say("stowing the arm")
            await self.call(topics.MOVE, Move(steps=(Step(home=True),), origin=self.origin))

    def _tracked(self) -> Pose2 | None:
        return estimate.pose if (estimate := self.pose.fresh) and estimate.state == "tracking" else None

    def map_from_base(self) -> Pose2:
        if not (pose := self._tracked()):
            raise GoalFailed("the robot does not know where it is")
        return pose

    def table_ahead(self, within_m: float = PARKED_M) -> str | None:
        if pose := self._tracked():
            for name, table in self.site.landmarks.tables.items():
                if parking.is_before(self.robot, table, pose, within_m):
                    return name
        return None

    def left_m(self, name: str) -> float:
        """Where the base is along a table's front."""
        return (self.site.landmarks.tables[name].map_from_edge.inverse() @ self.map_from_base()).y_m

    async def park(self, name: str, left_m: float = 0.0) -> Parked:
        table, stand = self.site.landmarks.tables[name], parking.stand(self.robot, left_m)
        if self.table_ahead() != name or abs(self.left_m(name) - left_m) > SAME_STAND_M:
            speed_mps = self._speed_mps(name, table.map_from_edge @ stand)
            await self.leave()
            self.say(f"driving to the {name}")
            staging = table.map_from_edge @ stand @ Pose2(-RUN_UP_M, 0)
            try:
                await self.call(topics.GO_TO, GoTo(target=staging, origin=self.origin))
            except GoalInterrupted:
                raise
            except GoalFailed as failure:
                raise GoalFailed(f"can't get to the {name}: {failure}") from None
            self.say(f"parking at the {name}")
            await self._creep(name, left_m, speed_mps, 0.0)
            await self.sleep(SETTLE_S)
        base_from_edge = (await self._sight(name)).inverse() @ (pose := self.map_from_base())
        return Parked(table=name, pose=pose, gap_m=-base_from_edge.x_m - self.robot.body.front_m)

    async def leave(self) -> None:
        """Stow the arm, and back away from a table until there is room to turn."""
        await self.stow()
        await self.until(lambda: self.report.latest and self.report.latest.claim_s is None, 2 * REST_S)
        if name := self.table_ahead(RUN_UP_M / 2):
            self.say(f"backing away from the {name}")
            stand = self.site.landmarks.tables[name].map_from_edge @ parking.stand(
                self.robot, self.left_m(name)
            )
            await self._creep(name, self.left_m(name), -self._speed_mps(name, stand), -0.75 * RUN_UP_M)

    def _speed_mps(self, name: str, map_from_stand: Pose2) -> float:
        return min(
            SPEED_MPS, run_up_mps(self.robot, self.site.landmarks, map_from_stand, RUN_UP_M, f"the {name}")
        )

    def _seen(self, name: str) -> Pose2 | None:
        """map_from_edge by the newest scan. The map and the pose share their error, which so cancels."""
        table, pose, scan = self.site.landmarks.tables[name], self.map_from_base(), self.scan.fresh
        seen = scan and parking.seen_edge(
            scan.points(), pose.inverse() @ table.map_from_edge, table.size_m[1]
        )
        return pose @ seen if seen else None

    async def _await_pose(self) -> None:
        """Stand meanwhile. The estimator may be restarting, or this node was held up itself."""
        self.velocity.publish(Velocity())
        await self.until(self._tracked, SIGHT_S)

    async def _sight(self, name: str) -> Pose2:
        for _ in range(round(SIGHT_S / PERIOD_S)):
            if not self._tracked():
                await self._await_pose()
            if seen := self._seen(name):
                return seen
            await self.sleep(PERIOD_S)
        raise GoalFailed(f"the lidar does not see the front of the {name}: it is blocked, or has been moved")

    async def _creep(self, name: str, left_m: float, speed_mps: float, to_m: float) -> None:
        """Along a stand's axis. Backing away needs no sight, and what blocks it is left to the planner."""
        forward, stand = speed_mps > 0, parking.stand(self.robot, left_m)
        edge = await self._sight(name) if forward else self.site.landmarks.tables[name].map_from_edge
        used, moved_s, moved_m = self.scan.latest, self.now_s, math.inf
        try:
            while True:
                if is_paused(self):
                    await sit_out_pause(self, self.say)
                    moved_m = math.inf
                if not self._tracked():
                    await self._await_pose()
                    moved_m = math.inf
                if forward and self.scan.latest is not used:
                    used, edge = self.scan.latest, self._seen(name) or edge
                error = (edge @ stand).inverse() @ self.map_from_base()
                to_go_m, twist = abs(to_m - error.x_m), docking.approach(error, speed_mps, to_m)
                if to_go_m < moved_m - 0.01:
                    moved_s, moved_m = self.now_s, to_go_m
                stalled_s = self.now_s - moved_s
                if not twist or to_go_m < (ARRIVED_M if forward else NEAR_ENOUGH_M):
                    return
                if stalled_s > HELD_UP_S and (to_go_m < NEAR_ENOUGH_M or not forward):
                    return
                if stalled_s > BLOCKED_S:
                    stop = self.safety.latest and self.safety.latest.intervention
                    cause = stop.cause if stop else "the base does not move"
                    raise GoalFailed(f"the way to the {name} is blocked {to_go_m:.2f} m short: {cause}")
                self.velocity.publish(Velocity(linear_mps=twist.linear_mps, angular_rps=twist.angular_rps))
                await self.sleep(PERIOD_S)
        finally:
            self.velocity.publish(Velocity())
