"""The routes node: drives through waypoints one `go_to` at a time, and can pause between any two steps."""

from dataclasses import dataclass

from ..core.errors import GoalFailed, GoalInterrupted
from ..core.geometry import Point2
from ..core.messages import topics
from ..core.messages.errands import Route, RouteResult
from ..core.messages.motion import Halt, SafetyStatus
from ..core.messages.navigation import Arrival, GoTo
from ..core.nav.planning import locate_target
from ..core.runtime.goals import Call, Progress
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, on, serve
from ..core.runtime.tasks import Task, resumable

MIN_LAP_S = 1.0  # a patrol of one place would otherwise ask for goals as fast as it can


@dataclass
class Tour:
    """How far a route has come. A checkpoint holds it, so a patrol can be taken up at any point."""

    route: Route
    progress: Progress
    lap_began_s: float
    lap: int = 1
    done: int = 0  # waypoints of this lap
    reached: int = 0
    skipped: int = 0
    skipped_in_a_row: int = 0
    last_skip: str = ""
    at_m: Point2 | None = None
    going: Task | None = None  # to the next waypoint
    outcome: Arrival | GoalFailed | None = None  # of that

    @property
    def where(self) -> str:
        waypoint = self.route.waypoints[self.done]
        name = waypoint[:100] if isinstance(waypoint, str) else f"({waypoint[0]:g}, {waypoint[1]:g})"
        where = f"waypoint {self.done + 1} of {len(self.route.waypoints)}, {name}"
        return where if self.route.laps == 1 else f"lap {self.lap}, {where}"

    def tell(self, text: str) -> None:
        self.progress(f"{self.where}: {text}")


class Routes(Node):
    safety = Input(topics.SAFETY)
    map = Input(topics.MAP)
    planner = Input(topics.GO_TO.status)

    def start(self) -> None:
        self.halt: Halt | None = None
        self.paused = ""  # why
        self.by_person = False  # then only a person resumes it

    @on(topics.SAFETY)
    def pause_and_resume(self, status: SafetyStatus) -> None:
        """Unlike other goals, a paused route outlasts a latch and a new order."""
        halt, self.halt = status.halt if status.halt != self.halt else None, status.halt
        if status.latch:
            self.paused, self.by_person = "the robot was latched", True
        elif halt and halt.action == "pause":
            self.paused, self.by_person = f"a {halt.origin} asked", self.by_person or halt.origin == "person"
        elif halt and halt.action == "resume" and (halt.origin == "person" or not self.by_person):
            self.paused, self.by_person = "", False

    @serve(topics.ROUTE)
    async def follow(self, route: Route, progress: Progress) -> RouteResult:
        if latch := self._latch():
            raise GoalFailed(latch)
        for waypoint in route.waypoints:
            locate_target(waypoint, self.site.landmarks, self.map.latest and self.map.latest.places)
        self.paused, self.by_person = "", False
        return await self._drive_laps(Tour(route, progress, self.now_s))

    @resumable
    async def _drive_laps(self, tour: Tour) -> RouteResult:
        while tour.route.laps is None or tour.lap <= tour.route.laps:
            while tour.done < len(tour.route.waypoints):
                if isinstance(outcome := await self._visit(tour), Arrival):
                    tour.reached, tour.skipped_in_a_row, tour.at_m = tour.reached + 1, 0, outcome.goal_m
                else:
                    self._skip(tour, outcome)
                tour.done += 1
            await self.sleep(tour.lap_began_s + MIN_LAP_S - self.now_s)
            tour.lap, tour.done, tour.lap_began_s = tour.lap + 1, 0, self.now_s
        return RouteResult(
            reached=tour.reached, skipped=tour.skipped, last_goal_m=tour.at_m, last_skip=tour.last_skip
        )

    def _skip(self, tour: Tour, failure: GoalFailed) -> None:
        tour.skipped, tour.skipped_in_a_row, tour.at_m = tour.skipped + 1, tour.skipped_in_a_row + 1, None
        tour.last_skip = f"{tour.where}: {failure}"[:3000]
        if not tour.route.skip_blocked:
            raise GoalFailed(tour.last_skip)
        if tour.skipped_in_a_row == len(tour.route.waypoints):
            raise GoalFailed(f"no waypoint could be reached; {tour.last_skip}")
        self.warn(f"skipped {tour.last_skip}")

    async def _visit(self, tour: Tour) -> Arrival | GoalFailed:
        """Drive to a waypoint and wait there, however many pauses that takes."""
        while True:
            while reason := self.paused:
                tour.tell(f"paused, since {reason}; `zenrig resume` goes on")
                self.bookmark(self._drive_laps, tour)
                await self.until(lambda reason=reason: self.paused != reason)
            if not (going := tour.going):
                request = GoTo(target=tour.route.waypoints[tour.done], origin=tour.route.origin)
                call = self.prepare_call(topics.GO_TO, request, tour.tell)
                going = tour.going = self.spawn(self._go(tour, call))
            try:
                self.bookmark(self._drive_laps, tour)
                await self.until(lambda: tour.outcome or self.paused)
            finally:
                going.cancel()
            outcome, tour.outcome, tour.going = tour.outcome, None, None
            if isinstance(outcome, GoalInterrupted) and not self.paused:
                self.paused = "another goal took over"
            elif outcome and not self.paused:
                return outcome

    @resumable
    async def _go(self, tour: Tour, call: Call[GoTo, Arrival]) -> None:
        try:
            arrival = await call.result(self._go, tour, call)
        except GoalFailed as failure:
            tour.outcome = failure
        else:
            tour.tell("waiting")
            await self._stay(tour, arrival)

    @resumable
    async def _stay(self, tour: Tour, arrival: Arrival) -> None:
        self.bookmark(self._stay, tour, arrival)
        replaced = await self.until(self._another_goal_runs, tour.route.wait_s)
        tour.outcome = GoalInterrupted("replaced by a newer goal") if replaced else arrival

    def _another_goal_runs(self) -> bool:
        return (status := self.planner.latest) is not None and status.state == "running"

    def _latch(self) -> str:
        latch = self.safety.latest and self.safety.latest.latch
        return latch.refusal if latch else ""
