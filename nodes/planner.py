"""The planner node: serves `go_to` by handing paths to the controller, and recovers when that is stuck."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from ..core.config import Config
from ..core.errors import GoalFailed
from ..core.geometry import NonNegative, Pose2, Positive
from ..core.messages import topics
from ..core.messages.arm import Move, Step
from ..core.messages.motion import Velocity
from ..core.messages.navigation import BLOCKED, Arrival, FollowPath, GoTo, Path, PoseEstimate
from ..core.nav.costmap import NO_POINTS
from ..core.nav.lookout import Lookout, Sight
from ..core.nav.nudges import Nudge
from ..core.nav.planning import locate_target
from ..core.nav.recoveries import Cause, Recoveries, Recovery
from ..core.nav.route import Route
from ..core.nav.router import fenced_costmap, unfenced_costmap
from ..core.nav.searches import Algorithm
from ..core.nav.trip import Trip
from ..core.runtime.goals import Call, Progress
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, Output, serve
from ..core.runtime.setup import Setup
from ..core.runtime.tasks import Task, resumable
from ..core.safety.interlock import ARM_OUT
from ..core.safety.sweep import Twist

MAX_LOSSES = MAX_EXITS = 10
STAND_S = 4.0  # a lost robot searches from one spot for this long before it moves for a new view
NUDGE_PERIOD_S, NUDGE_TIMEOUT_S = 0.05, 8.0

Outcome = Arrival | tuple[Cause, str] | None  # or what is in the way, or None if the robot got lost


@dataclass
class Leg:
    """One path that the controller follows."""

    name: str
    call: Call[FollowPath, Arrival]
    asking: Task | None = None
    answer: Arrival | str | None = None


@dataclass
class Journey:
    """How far a goal has come. A checkpoint holds it while a leg is driven."""

    trip: Trip
    progress: Progress
    losses: int = 0
    exits: int = 0
    leg: Leg | None = None


class Planner(Node):
    class Params(Config):
        algorithm: Algorithm = "astar"
        pose_wait_s: Positive = 15.0  # how long a goal stands waiting for the robot to know where it is
        recoveries: Annotated[int, Field(ge=0, le=1000)] = 8  # in a row, with no progress between them
        patience_s: NonNegative = 60.0  # of being held up by walking people, before recoveries begin
        memory_s: NonNegative = 30.0  # a goal begins by forgetting the obstacles that were seen longer ago

    params: Params
    pose = Input(topics.POSE)
    scan = Input(topics.LIDAR)
    map = Input(topics.MAP)
    tracks = Input(topics.TRACKS)
    safety = Input(topics.SAFETY)
    controller = Input(topics.FOLLOW_PATH.status)  # declared, so that the first goal finds both connected
    requests = Output(topics.FOLLOW_PATH.requests)
    path = Output(topics.PATH)
    velocity = Output(topics.CMD_VELOCITY)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        if not setup.mapping:
            fenced_costmap(setup.world.site, setup.robot)
            unfenced_costmap(setup.world.site, setup.robot)

    def start(self) -> None:
        self.lookout = Lookout(self.site, self.robot, self.mapping)
        self.router, self.sensed, self.nudger = self.lookout.router, self.lookout.sensed, self.lookout.nudger
        self.legs, self.used_scan = 0, None
        self.arm = self.listen(topics.ARM_REPORT) if self.robot.kind == "both" else None
        self.path.publish(Path(points_m=NO_POINTS))

    @serve(topics.GO_TO)
    async def go_to(self, request: GoTo, progress: Progress) -> Arrival:
        self._refuse_if_latched()
        goal = locate_target(request.target, self.site.landmarks, self.map.latest and self.map.latest.places)
        self.router.costmap.mark(NO_POINTS)
        if self.mapping:
            self.router.check_zones(goal)
        else:
            await self.in_slices(self.router.check_goal(goal))
        await self._stow(request, progress)
        self.sensed.forget(self.now_s - self.params.memory_s)
        trip = Trip(goal, self.router, self.sensed, self.params.algorithm, self.rng)
        self.budget = Recoveries(self.params.recoveries, self.params.patience_s)
        return await self._travel(Journey(trip, progress))

    @resumable
    async def _travel(self, journey: Journey) -> Arrival:
        trip, progress = journey.trip, journey.progress
        while True:
            outcome = await (self._follow(journey, journey.leg) if journey.leg else self._attempt(journey))
            if outcome is None:
                journey.losses += 1
                if journey.losses > MAX_LOSSES:
                    raise GoalFailed(f"the robot was lost {journey.losses} times on the way")
            elif not isinstance(outcome, Arrival):
                await self._recover(trip, *outcome, progress)
            elif not trip.leaving:
                return outcome
            else:
                journey.exits += 1
            if (exits := journey.exits) > MAX_EXITS:
                raise GoalFailed(f"the robot is still in a keep-out zone after leaving it {exits} times")

    async def _stow(self, request: GoTo, progress: Progress) -> None:
        """The base would only stand against the interlock."""
        if self.arm and (report := self.arm.fresh) and report.stop and report.stop.rule == ARM_OUT.name:
            progress("stowing the arm")
            try:
                await self.call(topics.MOVE, Move(steps=(Step(home=True),), origin=request.origin))
            except GoalFailed as failure:
                raise type(failure)(f"the arm is out, and was not stowed: {failure}") from None

    async def _attempt(self, journey: Journey) -> Outcome:
        trip, pose = journey.trip, await self._find_pose(journey.progress)
        journey.progress("planning")
        await self._look(trip)
        try:
            route = await self.in_slices(trip.plan(pose, self.now_s))
        except GoalFailed as failure:
            if self.mapping and not trip.leaving:  # what the map shows may be someone passing
                return "sealed", str(failure)
            raise
        if trip.must_halt():
            return "obstacle", trip.obstacle()
        if not self._tracked():
            return None
        journey.leg = self._set_off(trip, route, journey.progress)
        return await self._follow(journey, journey.leg)

    def _set_off(self, trip: Trip, route: Route, progress: Progress) -> Leg:
        self._refuse_if_latched()
        self.legs += 1
        name, yaw_rad = f"{self.restarts}.{self.legs}", trip.final_yaw_rad
        request = FollowPath(points_m=route.points_m, final_yaw_rad=yaw_rad, trip=name)
        report = (lambda _: progress("leaving a keep-out zone")) if trip.leaving else progress
        self.path.publish(Path(points_m=request.points_m, trip=name))
        leg = Leg(name, self.prepare_call(topics.FOLLOW_PATH, request, report))
        leg.asking = self.spawn(self._ask(leg))
        return leg

    @resumable
    async def _ask(self, leg: Leg) -> None:
        try:
            leg.answer = await leg.call.result(self._ask, leg)
        except GoalFailed as failure:
            leg.answer = str(failure)

    async def _follow(self, journey: Journey, leg: Leg) -> Outcome:
        def is_over() -> object:
            return leg.answer is not None or self._latched() or not self._tracked()

        trip = journey.trip
        try:
            while True:
                self.bookmark(self._travel, journey)
                await self.until(lambda: self._has_scan() or is_over())
                if is_over():
                    break
                if (estimate := await self._look(trip)) and not self._person_drives():
                    if new := await self.in_slices(
                        trip.review(estimate.pose, estimate.linear_mps, self.now_s)
                    ):
                        if trip.dithers():
                            return "stuck", "the route keeps changing"
                        self.path.publish(Path(points_m=new.points_m, trip=leg.name))
                    if trip.must_halt(estimate.linear_mps):
                        return "obstacle", trip.obstacle()
        finally:
            journey.leg = None
            if leg.asking:
                leg.asking.cancel()
            self.path.publish(Path(points_m=NO_POINTS))
        self._refuse_if_latched()
        if not isinstance(leg.answer, str):
            return leg.answer
        if not leg.answer.startswith(BLOCKED):
            raise GoalFailed(f"the controller failed: {leg.answer}")
        return "stuck", leg.answer.removeprefix(f"{BLOCKED}: ")

    async def _recover(self, trip: Trip, cause: Cause, what: str, progress: Progress) -> None:
        if not (estimate := self._tracked()):
            return
        left_m = trip.route.left_m if trip.route else 0.0
        recovery = self.budget.next(cause, what, estimate.pose, left_m, self.now_s)
        progress(f"{BLOCKED}: {what}; {recovery.doing}")
        await self._carry_out(recovery, trip, cause == "obstacle")
        if self._person_drives():
            progress("paused while a person drives")
            while self._person_drives() and not self._latched():
                await self.until(self._latched, 1.0)

    async def _carry_out(self, recovery: Recovery, trip: Trip, may_clear: bool) -> None:
        match recovery.action:
            case "back up":
                await self._nudge(self.nudger.back_up(), trip)
            case "turn":
                await self._nudge(self.nudger.turn(), trip)
            case "forget":
                trip.forget_unseen(self.now_s)
            case "shun":
                trip.shun_passage()
        until_s = self.now_s + recovery.wait_s
        while self.now_s < until_s and not self._latched():
            await self.until(self._has_scan, until_s - self.now_s)
            if estimate := await self._look(trip):
                await self.in_slices(trip.review(estimate.pose, 0.0, self.now_s))
                if may_clear and not trip.must_halt():
                    self.budget.gave_way(self.now_s)
                    return

    async def _nudge(self, nudge: Nudge, trip: Trip | None) -> None:
        """It ends when a person drives, and with no `trip` when the robot has found itself."""
        until_s, moved = self.now_s + NUDGE_TIMEOUT_S, False
        try:
            while self.now_s < until_s and (scan := self.scan.fresh) and (estimate := self.pose.fresh):
                tracked = self._tracked()
                if self._latched() or self._person_drives() or bool(tracked) != bool(trip):
                    return
                self.nudger.follow(Twist(estimate.linear_mps, estimate.angular_rps), self.now_s)
                if not (twist := self.nudger.command(nudge, scan, tracked and tracked.pose)):
                    return
                moved = True
                self.velocity.publish(Velocity(linear_mps=twist.linear_mps, angular_rps=twist.angular_rps))
                await self.sleep(NUDGE_PERIOD_S)
                if trip:
                    await self._look(trip)
        finally:
            if moved:
                self.velocity.publish(Velocity())

    async def _find_pose(self, progress: Progress) -> Pose2:
        left_s = self.params.pose_wait_s
        while not (self._tracked() or self._latched()) and left_s > 0:
            self.sensed.forget()
            progress("waiting for the robot to find where it is")
            found = await self.until(lambda: self._tracked() or self._latched(), min(STAND_S, left_s))
            if (left_s := left_s - STAND_S) > 0 and not found and (scan := self.scan.fresh):
                progress("moving for a new view, to find where it is")
                for nudge in self.nudger.for_a_new_view(scan):
                    await self._nudge(nudge, None)
        self._refuse_if_latched()
        if estimate := self._tracked():
            return estimate.pose
        estimate, status = self.pose.fresh, self.safety.fresh
        state = "is still searching for its pose" if estimate and estimate.state == "searching" else "is lost"
        cause = "the view fits no place, or several; drive it elsewhere, or use set_pose"
        if not estimate:
            stop = f"; {status.intervention.cause}" if status and status.intervention else ""
            cause = f"no pose comes from the estimator{stop}"
        raise GoalFailed(f"the robot {state} after {self.params.pose_wait_s:g} s: {cause}")

    async def _look(self, trip: Trip) -> PoseEstimate | None:
        """Bring the map and the sensed obstacles up to date. Gives the pose that they were seen from."""
        if estimate := self._tracked():
            await self.in_slices(self.lookout.cover(self.map.latest, estimate.pose, trip.goal))
        is_new, self.used_scan, estimate = self._has_scan(), self.scan.latest, self._tracked()
        if estimate and is_new and (scan := self.scan.fresh):
            pose_lead_s, tracks_lead_s = (port.age_s - self.scan.age_s for port in (self.pose, self.tracks))
            self.lookout.see(Sight(scan, estimate, pose_lead_s, self.tracks.fresh, tracks_lead_s), self.now_s)
            self.budget.notice(estimate.pose, self.lookout.walkers, self.now_s)
        return estimate

    def _has_scan(self) -> bool:
        return self.scan.latest is not self.used_scan

    def _tracked(self) -> PoseEstimate | None:
        return estimate if (estimate := self.pose.fresh) and estimate.state == "tracking" else None

    def _person_drives(self) -> bool:
        return (status := self.safety.fresh) is not None and status.commanded_by == "person"

    def _latched(self) -> bool:
        return (status := self.safety.latest) is not None and status.latch is not None

    def _refuse_if_latched(self) -> None:
        if (status := self.safety.latest) and status.latch:
            raise GoalFailed(status.latch.refusal)
