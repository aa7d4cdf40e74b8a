"""Asking another agent of the same host. It works with no toolbox that the asker lacks."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, get_args

from pydantic import Field

from ...core.agent.toolbox import Toolbox
from ...core.errors import GoalFailed, GoalInterrupted, unknown_name
from ...core.messages.agent import RobotToolbox
from ...core.messages.conversation import MAX_TEXT, MAX_THREAD, End
from ...core.runtime.tasks import Cancelled
from ...core.skills.functions import function_tool
from ...hal.agent_files import read_file
from .faculty import Faculty
from .robot import RobotLink
from .switch import Switch

if TYPE_CHECKING:
    from .node import HostedAgent
    from .turn import Turn

MAX_DEPTH = 3
MOVING = {*get_args(RobotToolbox)}
OF_THE_ROBOT = {"camera", "sightings", *MOVING}


class Delegation(Faculty):
    def toolboxes(self) -> Sequence[Toolbox]:
        return self._boxes

    @cached_property
    def _boxes(self) -> list[Toolbox]:
        names = self.agent.settings.delegates
        summary = f"hand a job to another agent: {', '.join(names)}"
        return [Toolbox("delegates", summary, [function_tool(self.delegate)] * bool(names))]

    async def delegate(
        self, turn: "Turn", agent: str, request: Annotated[str, Field(min_length=1, max_length=MAX_TEXT)]
    ) -> str:
        """Have another agent do a job, and wait for its answer. It sees only your request."""
        me = self.agent
        if agent not in me.settings.delegates:
            raise GoalFailed(unknown_name("agent", agent, me.settings.delegates))
        if agent in (chain := (*turn.chain, me.name)):
            raise GoalFailed(f"{agent} is already working on this, so do it yourself")
        if len(chain) > MAX_DEPTH:
            raise GoalFailed(f"a job is passed on at most {MAX_DEPTH} times, so do it yourself")
        end = await self._ask(agent, request, turn, chain)
        if not end.ok and end.outcome != "asked":
            raise (GoalInterrupted if end.outcome == "stopped" else GoalFailed)(f"{agent}: {end.text}")
        copies = [await me.save_file(file.name, lambda file=file: read_file(file)) for file in end.files]
        return end.text + "".join(f"\n[file: {file.name}]" for file in copies)

    async def _ask(self, name: str, request: str, turn: "Turn", chain: tuple[str, ...]) -> End:
        """The two loops share nothing: each posts to the other."""
        post, rights = self.agent.params.post, {*self.agent.faculty(Switch).allowed(turn)}
        if not turn.may_move or self.agent.faculty(RobotLink).void(turn):
            rights -= MOVING
        robot, thread = self.agent.settings.robot, f"{chain[-1]}/{turn.thread}"[:MAX_THREAD]
        ends: list[End] = []
        working: list[Any] = []

        def moving() -> None:
            post(chain[-1], lambda _: turn.note_motion())

        async def work(other: "HostedAgent") -> None:
            within = rights if other.settings.robot == robot else rights - OF_THE_ROBOT
            end = End(outcome="failed", text="it went down before it answered")
            try:
                end = await other.handle(
                    request, thread=thread, by="agent", within=within, chain=chain, on_motion=moving
                )
            finally:
                post(chain[-1], lambda _: ends.append(end))

        if not post(name, lambda other: working.append(other.spawn(work(other)))):
            raise GoalFailed(f"the agent {name} is not live")
        try:
            await self.agent.until(lambda: ends)
        except Cancelled:
            post(name, lambda _: [task.cancel() for task in working])
            raise
        return ends[0]
