"""The explorer: serves `explore` by sending the planner to one frontier after another."""

from dataclasses import dataclass, field

from ..core.errors import GoalFailed, GoalInterrupted
from ..core.geometry import Pose2
from ..core.messages import topics
from ..core.messages.errands import Dock
from ..core.messages.goal import GoalRequest
from ..core.messages.mapping import Explore, Explored, MapUpdate
from ..core.messages.motion import SafetyStatus
from ..core.messages.navigation import Arrival, GoTo
from ..core.nav.frontiers import Frontiers, Target
from ..core.runtime.goals import Call, Progress
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, Output, every, on, serve
from ..core.runtime.tasks import Task, resumable

POSE_WAIT_S = 20.0
MAX_FAILURES = 12  # in a row
MAX_FRUITLESS, GROWN_M2 = 15, 0.25  # goals in a row after which the floor has not grown by this
NOTHING_MORE = "the lidar shows nothing more there"
LOOK_S = 0.3  # for the scans from a goal to reach the mapper


@dataclass
class _Leg:
    target: Target
    floor_m2: float  # when it began
    task: Task | None = None
    watched: bool = True  # False: the next is being chosen, while the robot drives on
    ended: bool = False
    failure: str = ""


@dataclass
class _Run:
    """How far exploring has come. A checkpoint holds it while a leg is watched."""

    request: Explore
    progress: Progress
    began_s: float
    last_pose: Pose2 | None = None
    driven_m: float = 0.0
    ending: GoalFailed | None = None  # what ends it early
    targets: set[object] = field(default_factory=set)  # its own goals, which it hears too
    frontiers: Frontiers | None = None
    leg: _Leg | None = None
    first_m2: float = 0.0
    most_m2: float = 0.0
    failures: int = 0
    fruitless: int = 0
    last_round: bool = False

    def cancel_leg(self) -> None:
        if self.leg and self.leg.task:
            self.leg.task.cancel()


class Explorer(Node):
    map = Input(topics.MAP)
    pose = Input(topics.POSE)
    safety = Input(topics.SAFETY)
    planner = Input(topics.GO_TO.status)  # declared, so that the first goal finds both connected
    requests = Output(topics.GO_TO.requests)

    def start(self) -> None:
        self._run: _Run | None = None

    @on(topics.GO_TO.requests)
    @on(topics.DOCK.requests)
    def yield_to_other_goals(self, asked: GoalRequest[GoTo | Dock]) -> None:
        """Also between two legs, or the next leg would replace that goal."""
        if self._run and asked.request and getattr(asked.request, "target", None) not in self._run.targets:
            self._run.ending = GoalInterrupted("the robot was given another goal")

    @on(topics.SAFETY)
    def yield_to_people(self, status: SafetyStatus) -> None:
        if self._run and status.commanded_by == "person" and (status.linear_mps or status.angular_rps):
            self._run.ending = GoalInterrupted("a person drove the robot")
        elif self._run and status.latch:
            self._run.ending = GoalFailed(status.latch.refusal)

    @every(0.5)
    def measure(self) -> None:
        if run := self._run:
            pose = self._tracked()
            run.driven_m += pose.distance_to(run.last_pose) if pose and run.last_pose else 0.0
            run.last_pose = pose

    @serve(topics.EXPLORE)
    async def explore(self, request: Explore, progress: Progress) -> Explored:
        run = self._run = _Run(request, progress, self.now_s)
        if status := self.safety.fresh:
            self.yield_to_people(status)
        progress("waiting for the robot to find where it is")
        return await self._carry_out(run)

    @resumable
    async def _carry_out(self, run: _Run) -> Explored:
        try:
            if not (frontiers := run.frontiers):
                first, pose = await self._situation(run)
                frontiers = Frontiers(self.robot, self.site.landmarks.keep_out, pose, run.request.within_m)
                run.frontiers, run.first_m2 = frontiers, first.floor_m2
            finished = await self._visit_all(run, frontiers)
            update, pose = await self._situation(run)
            return Explored(
                finished=finished,
                floor_m2=round(update.floor_m2, 1),
                new_floor_m2=round(max(update.floor_m2 - run.first_m2, 0.0), 1),
                driven_m=round(run.driven_m, 1),
                duration_s=round(self.now_s - run.began_s, 1),
                unreached=await self.in_slices(frontiers.unreached(update.grid(), pose)),
            )
        except GoalFailed as failure:
            floor_m2 = self.map.latest.floor_m2 if self.map.latest else 0.0
            raise type(failure)(f"{failure} ({floor_m2:.0f} m² mapped so far)") from None
        finally:
            self._run = None

    async def _visit_all(self, run: _Run, frontiers: Frontiers) -> bool:
        """False: the time ran out."""
        try:
            while True:
                if (leg := run.leg) and leg.watched:
                    self._judge(run, frontiers, leg, await self._watch(run, frontiers, leg))
                if self._is_late(run):
                    return False
                update, pose = await self._situation(run)
                if (target := await self.in_slices(frontiers.choose(update.grid(), pose))) is not None:
                    await self._situation(run)
                    self._begin_leg(run, _Leg(target, update.floor_m2))
                elif run.last_round or not frontiers.try_again():
                    return True
                else:
                    run.last_round = True
        finally:
            run.cancel_leg()

    def _judge(self, run: _Run, frontiers: Frontiers, leg: _Leg, seen: bool) -> None:
        leg.watched = False
        if seen:
            # Cells that flicker pass for a frontier that is seen again and again.
            run.failures, run.fruitless = 0, 0 if leg.floor_m2 > run.most_m2 + GROWN_M2 else run.fruitless + 1
            run.most_m2 = run.most_m2 if run.fruitless else leg.floor_m2
            if run.fruitless > MAX_FRUITLESS:
                frontiers.give_up(leg.target, NOTHING_MORE, final=True)
        elif leg.failure:
            frontiers.give_up(leg.target, leg.failure, final=run.last_round)
            run.failures += 1
            if run.failures >= MAX_FAILURES:
                raise GoalFailed(f"{run.failures} goals in a row failed, the last because {leg.failure}")
        elif leg.ended:
            frontiers.give_up(leg.target, NOTHING_MORE, final=True)

    def _begin_leg(self, run: _Run, leg: _Leg) -> None:
        where = "{:.1f}, {:.1f}".format(*leg.target.goal)
        run.progress(f"{leg.floor_m2:.0f} m² mapped; going to look from {where}")
        run.cancel_leg()
        run.targets.add(leg.target.goal)
        call = self.prepare_call(topics.GO_TO, GoTo(target=leg.target.goal, origin=run.request.origin))
        run.leg, leg.task = leg, self.spawn(self._drive(run, leg, call))

    @resumable
    async def _drive(self, run: _Run, leg: _Leg, call: Call[GoTo, Arrival]) -> None:
        try:
            await call.result(self._drive, run, leg, call)
        except GoalInterrupted as failure:
            run.ending = run.ending or GoalInterrupted(f"its goal was {failure}")
        except GoalFailed as failure:
            leg.failure = str(failure)
        leg.ended = True

    async def _watch(self, run: _Run, frontiers: Frontiers, leg: _Leg) -> bool:
        """Wait until the target has been seen, and then give True, or until the leg or the time is over."""
        while not leg.ended:
            update = self.map.latest
            left_s = run.began_s + run.request.limit_s - self.now_s
            self.bookmark(self._carry_out, run)
            if not await self.until(
                lambda update=update: leg.ended or run.ending or self.map.latest is not update, left_s
            ):
                return False
            if frontiers.is_seen((await self._situation(run))[0].grid(), leg.target):
                return True
        if not leg.failure:
            await self.until(lambda: run.ending, LOOK_S + (await self._situation(run))[0].period_s)
        return frontiers.is_seen((await self._situation(run))[0].grid(), leg.target)

    async def _situation(self, run: _Run) -> tuple[MapUpdate, Pose2]:
        """The map and the pose, as long as exploring may go on."""

        def known() -> tuple[MapUpdate, Pose2] | None:
            update, pose = self.map.latest, self._tracked()
            return (update, pose) if update and pose and update.floor_m2 else None

        await self.until(lambda: run.ending or known(), POSE_WAIT_S)
        if run.ending:
            raise run.ending
        if situation := known():
            return situation
        cause = "the lidar shows no floor" if self._tracked() else "the robot does not know where it is"
        raise GoalFailed(f"{cause} after {POSE_WAIT_S:g} s; see `zenrig why`")

    def _tracked(self) -> Pose2 | None:
        estimate = self.pose.fresh
        return estimate.pose if estimate and estimate.state == "tracking" else None

    def _is_late(self, run: _Run) -> bool:
        return self.now_s >= run.began_s + run.request.limit_s - 1e-6
