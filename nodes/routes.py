"""The routes node: drives through waypoints one `go_to` at a time, and can pause between any two steps."""

import itertools
from collections.abc import Callable

from ..core.errors import GoalFailed, GoalInterrupted
from ..core.geometry import Point2, Pose2
from ..core.messages import topics
from ..core.messages.errands import Route, RouteResult
from ..core.messages.motion import Halt, SafetyStatus
from ..core.messages.navigation import Arrival, GoTo
from ..core.nav.planning import locate_target
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, on, serve

MIN_LAP_S = 1.0  # a patrol of one place would otherwise ask for goals as fast as it can

Progress = Callable[[str], None]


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
        return await self._drive_laps(route, progress)

    async def _drive_laps(self, route: Route, progress: Progress) -> RouteResult:
        reached, skipped, in_a_row, last_skip, at_m = 0, 0, 0, "", None
        for lap in itertools.islice(itertools.count(1), route.laps):
            began_s = self.now_s
            for number, waypoint in enumerate(route.waypoints, 1):
                name = waypoint[:100] if isinstance(waypoint, str) else f"({waypoint[0]:g}, {waypoint[1]:g})"
                where = f"waypoint {number} of {len(route.waypoints)}, {name}"
                where = where if route.laps == 1 else f"lap {lap}, {where}"
                outcome = await self._visit(route, waypoint, lambda text, at=where: progress(f"{at}: {text}"))
                if isinstance(outcome, Arrival):
                    reached, in_a_row, at_m = reached + 1, 0, outcome.goal_m
                    continue
                skipped, in_a_row, at_m = skipped + 1, in_a_row + 1, None
                last_skip = f"{where}: {outcome}"[:3000]
                if not route.skip_blocked:
                    raise GoalFailed(last_skip)
                if in_a_row == len(route.waypoints):
                    raise GoalFailed(f"no waypoint could be reached; {last_skip}")
                self.warn(f"skipped {last_skip}")
            await self.sleep(began_s + MIN_LAP_S - self.now_s)
        return RouteResult(reached=reached, skipped=skipped, last_goal_m=at_m, last_skip=last_skip)

    async def _visit(
        self, route: Route, waypoint: str | Point2 | Pose2, progress: Progress
    ) -> Arrival | GoalFailed:
        """Drive to a waypoint and wait there, however many pauses that takes."""
        outcomes: list[Arrival | GoalFailed] = []

        async def go() -> None:
            try:
                arrival = await self.call(topics.GO_TO, GoTo(target=waypoint, origin=route.origin), progress)
                progress("waiting")
                if await self.until(self._another_goal_runs, route.wait_s):
                    raise GoalInterrupted("replaced by a newer goal")
                outcomes.append(arrival)
            except GoalFailed as failure:
                outcomes.append(failure)

        while True:
            if self.paused:
                progress(f"paused, since {self.paused}; `zenrig resume` goes on")
                await self.until(lambda: not self.paused)
            going = self.spawn(go())
            try:
                await self.until(lambda: outcomes or self.paused)
            finally:
                going.cancel()
            outcome = outcomes.pop() if outcomes else None
            if isinstance(outcome, GoalInterrupted) and not self.paused:
                self.paused = "another goal took over"
            elif outcome and not self.paused:
                return outcome

    def _another_goal_runs(self) -> bool:
        return (status := self.planner.latest) is not None and status.state == "running"

    def _latch(self) -> str:
        latch = self.safety.latest and self.safety.latest.latch
        return latch.refusal if latch else ""
