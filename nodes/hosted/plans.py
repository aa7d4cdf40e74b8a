"""The tools by which a model makes plans, and the words by which the owner resumes them."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ...core.agent.toolbox import Toolbox
from ...core.agent.tools import Ending
from ...core.errors import GoalFailed
from ...core.plans import wording
from ...core.plans.plan import Label, Plan, Progress, Steps
from ...core.skills.functions import function_tool
from ...hal.schedule import EventsFile
from .faculty import Faculty
from .plan_queue import PlanQueue
from .robot import RobotLink

if TYPE_CHECKING:
    from .turn import Turn

LISTED = 10
_ASKED = re.compile(
    r"(?:please )?(?:(?P<verb>resume|continue|drop|show) plan #?(?P<number>[0-9]{1,9})|(?:list|show) plans)"
    r"(?:,? please)?[.!]?"
)


def require_owner(turn: "Turn") -> None:
    """Or a plan could keep itself going for ever."""
    if turn.by != "owner":
        raise GoalFailed("only a request of the owner's can change plans or the schedule")


class Plans(Faculty):
    def toolboxes(self) -> Sequence[Toolbox]:
        return self._boxes

    @cached_property
    def _boxes(self) -> list[Toolbox]:
        tools = [function_tool(one) for one in (self.make_plan, self.drop_plan)]
        tools += [function_tool(one, reads=True) for one in (self.list_plans, self.show_plan)]
        summary = "run a long job in the background and report on it; see how such jobs went"
        return [Toolbox("plans", summary, tools, open=False, for_delegates=False)]

    @property
    def _queue(self) -> PlanQueue:
        return self.agent.faculty(PlanQueue)

    async def understand(self, turn: "Turn") -> Ending | None:
        """No tool resumes a plan, so nothing that a model reads can restart one."""
        if turn.by != "owner" or not (asked := _ASKED.fullmatch(turn.text.strip().lower())):
            return None
        agent, number = self.agent, int(asked["number"] or 0)
        if not asked["verb"]:
            return Ending("answered", await agent.off_loop(self.list_plans))
        if asked["verb"] == "show":
            return Ending("answered", await agent.off_loop(lambda: self.show_plan(number)))
        if asked["verb"] == "drop":
            return Ending("done", await self.drop_plan(turn, number))
        await agent.off_loop(lambda: self._queue.book.resumable(number), Plan)
        await agent.faculty(RobotLink).lift(turn)
        await self._queue.enqueue(lambda: self._queue.book.resume(number, agent.clock()))
        return Ending("done", f"I am resuming plan {number}, and will report at its end.")

    async def make_plan(self, turn: "Turn", name: Label, steps: Steps) -> str:
        """Start a job of several steps in the background. The owner gets its report, so finish after this.

        Parameters
        ----------
        name
            A few words for the owner.
        steps
            When one fails, those that wait for it are skipped.
        """
        require_owner(turn)
        if not turn.may_move:
            raise GoalFailed("this request had a stop in it, so it can't start a plan")
        agent, progress = self.agent, tuple(Progress(step=step) for step in steps)

        def add() -> Plan:
            zone = EventsFile(agent.home, agent.settings.timezone).default_zone()
            plan = Plan(name=name, steps=progress, due_s=agent.clock(), zone=zone, thread=turn.thread)
            return self._queue.book.add(plan)

        agent.faculty(RobotLink).admit(turn)
        return f"Plan {(await self._queue.enqueue(add)).number} is stored, and runs in its turn."

    def list_plans(self) -> str:
        """List the newest plans, with their numbers and states."""
        return "\n".join(map(wording.headline, self._queue.book.newest(LISTED))) or "I have no plans."

    def show_plan(self, number: int) -> str:
        """Give a plan's steps, and what came of each. Only the owner's own words can resume it."""
        return wording.report(self._queue.book.get(number))

    async def drop_plan(self, turn: "Turn", number: int) -> str:
        """End a plan that waits or runs."""
        require_owner(turn)
        await self._queue.drop(number)
        return f"Plan {number} is dropped."
