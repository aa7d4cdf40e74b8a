"""The planner node: serves `go_to` by planning a path and handing it to the controller."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from ..core.config import Config
from ..core.errors import GoalFailed
from ..core.geometry import Point2, Pose2, Positive
from ..core.messages import topics
from ..core.messages.navigation import BLOCKED, Arrival, FollowPath, GoTo, Path
from ..core.nav.detours import Detours
from ..core.nav.keep_out import Planning, Router
from ..core.nav.planning import locate_target
from ..core.nav.searches import Algorithm
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, Output, serve
from ..core.runtime.setup import Setup

BLOCKED_WAIT_S = 2.0
MAX_LOSSES = 10
MAX_EXITS = 10

_NO_PATH = np.empty((0, 2))

Progress = Callable[[str], None]


class Planner(Node):
    class Params(Config):
        algorithm: Algorithm = "astar"
        pose_wait_s: Positive = 15.0  # how long a goal waits for the robot to know where it is
        detours: Annotated[int, Field(ge=0, le=1000)] = 8  # new plans round obstacles, per goal

    params: Params
    pose = Input(topics.POSE)
    scan = Input(topics.LIDAR)
    safety = Input(topics.SAFETY)
    controller = Input(topics.FOLLOW_PATH.status)  # declared, so that the first goal finds both connected
    requests = Output(topics.FOLLOW_PATH.requests)
    path = Output(topics.PATH)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        Router.of(setup.world.site, setup.robot)

    def start(self) -> None:
        self.router = Router.of(self.site, self.robot)
        self.path.publish(Path(points_m=_NO_PATH))

    @serve(topics.GO_TO)
    async def go_to(self, request: GoTo, progress: Progress) -> Arrival:
        self._refuse_if_latched()
        goal = locate_target(request.target, self.site.landmarks)
        self.router.check_goal(goal)
        detours, blockage, losses, exits = Detours(self.router.open), "", 0, 0
        while detours.count <= self.params.detours:
            start = await self._find_pose(progress)
            if blockage and (scan := self.scan.fresh):
                detours.see(start, scan.points())
            if leaving := self.router.must_leave(start):
                slices = self.router.plan_way_out(start, goal, detours.cells, self.rng)
            else:
                slices = self.router.plan(start, goal, detours.cells, self.params.algorithm, self.rng)
            try:
                points_m = await self._plan(slices, progress)
            except GoalFailed:
                if not len(detours.cells):
                    raise
                progress(f"{blockage}; waiting for the way to clear")
                detours.forget()
                await self.until(self._latched, BLOCKED_WAIT_S)
                continue
            if leaving:
                outcome = await self._follow(
                    points_m, goal[:2], lambda _: progress("leaving a keep-out zone")
                )
            else:
                outcome = await self._follow(points_m, goal, progress)
            if isinstance(outcome, Arrival):
                if not leaving:
                    return outcome
                if (exits := exits + 1) > MAX_EXITS:
                    raise GoalFailed(f"the robot is still in a keep-out zone after leaving it {exits} times")
            elif outcome and (estimate := self.pose.latest):
                blockage = outcome
                detours.blocked(estimate.pose, points_m)
            elif (losses := losses + 1) > MAX_LOSSES:
                raise GoalFailed(f"the robot was lost {losses} times on the way")
        raise GoalFailed(f"{blockage}; found no way round")

    async def _find_pose(self, progress: Progress) -> Pose2:
        progress("waiting for the robot to find where it is")
        await self.until(lambda: self._tracking() or self._latched(), self.params.pose_wait_s)
        self._refuse_if_latched()
        estimate = self.pose.fresh
        if estimate and estimate.state == "tracking":
            return estimate.pose
        state = "is still searching for its pose" if estimate and estimate.state == "searching" else "is lost"
        unplaced = ": the view fits no place, or several; drive it elsewhere, or use set_pose"
        cause = unplaced if estimate else ": no pose comes from the estimator" + self._stop_cause()
        raise GoalFailed(f"the robot {state} after {self.params.pose_wait_s:g} s{cause}")

    async def _plan(self, slices: Planning, progress: Progress) -> np.ndarray:
        progress("planning")
        try:
            while True:
                next(slices)
                await self.sleep(0.001)
        except StopIteration as finished:
            return finished.value

    async def _follow(
        self, points_m: np.ndarray, goal: Point2 | Pose2, progress: Progress
    ) -> Arrival | str | None:
        """The arrival, or the reason why the path is blocked, or None if the robot got lost."""
        outcomes: list[Arrival | str] = []

        async def ask() -> None:
            request = FollowPath(points_m=points_m, final_yaw_rad=goal[2] if len(goal) == 3 else None)
            try:
                outcomes.append(await self.call(topics.FOLLOW_PATH, request, progress))
            except GoalFailed as failure:
                outcomes.append(str(failure))

        if not self._tracking():
            return None
        self._refuse_if_latched()
        self.path.publish(Path(points_m=points_m))
        asking = self.spawn(ask())
        try:
            await self.until(lambda: outcomes or self._latched() or not self._tracking())
        finally:
            asking.cancel()
            self.path.publish(Path(points_m=_NO_PATH))
        self._refuse_if_latched()
        if outcomes and isinstance(outcomes[0], str) and not outcomes[0].startswith(BLOCKED):
            raise GoalFailed(f"the controller failed: {outcomes[0]}")
        return outcomes[0] if outcomes else None

    def _tracking(self) -> bool:
        return (estimate := self.pose.fresh) is not None and estimate.state == "tracking"

    def _latched(self) -> bool:
        return (status := self.safety.latest) is not None and status.latch is not None

    def _refuse_if_latched(self) -> None:
        if (status := self.safety.latest) and status.latch:
            raise GoalFailed(f"the robot is latched: {status.latch.cause}; {status.latch.way_out}")

    def _stop_cause(self) -> str:
        status = self.safety.fresh
        return f"; {status.intervention.cause}" if status and status.intervention else ""
