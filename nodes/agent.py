"""The agent node: serves `do`, and gives the agent's logic its senses, skills, model and storage."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, cast

from ..core.agent.aids import Aid
from ..core.agent.dispatch import Dispatcher
from ..core.agent.draft import Draft
from ..core.agent.loop import tools_of
from ..core.agent.prompt import Prompt
from ..core.agent.replies import Completion
from ..core.agent.situation import Call, Situation
from ..core.agent.task import Exhausted, Task, clip
from ..core.agent.tools import Tool
from ..core.errors import ConfigError, GoalFailed
from ..core.messages import topics
from ..core.messages.agent import Answer, Enact, Inquiry, Outlook, Say, StandingRules, Trace
from ..core.messages.goal import GoalRequest
from ..core.messages.message import Origin, Record
from ..core.messages.motion import HaltAction, HaltRequest, SafetyStatus
from ..core.runtime.goals import Progress
from ..core.runtime.heeding import give_order
from ..core.runtime.ports import Output, on, serve
from ..core.runtime.setup import Setup
from ..core.skills.functions import own_tools
from ..core.skills.grid_aid import GRID_TOOLS, GridAid, TableAid
from ..core.skills.lending import outlook
from ..core.skills.map_aids import LayoutAid, TraceAid
from ..core.skills.offer import offered
from ..core.skills.registry import Operator, Skill
from ..core.skills.results import result_text
from ..core.skills.senses import Senses
from ..core.skills.toolbox import as_tool
from ..core.vision.detector import has_no_detector
from ..hal.model import ask_model, complete


class Agent(Operator):
    """Until it is first spoken to, it hears only the safety status."""

    unsaved = ("_offer", "_tools")
    trace = Output(topics.TRACE)
    rules = Output(topics.RULES)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        """Wording that suits no tool is refused before anything starts."""
        briefing, nobody = setup.robot.agent.briefing, cast(Operator, None)
        if briefing.tools or briefing.tool_files:
            try:
                skills = {
                    name: as_tool(one, nobody) for name, one in offered(setup.robot, setup.folder).items()
                }
                briefing.check(tools_of(own_tools(briefing, nobody, skills)), GRID_TOOLS)
            except ConfigError as error:
                raise ConfigError(f"the agent's folder: {error}") from None

    async def start(self) -> None:
        self._dispatcher = Dispatcher(self, self.robot.agent)
        self._senses: Senses | None = None
        self._storing = False
        await self._dispatcher.start()

    @property
    def origin(self) -> Origin:
        """Whoever speaks, words never pass for a person at the controls."""
        return "model"

    @serve(topics.DO)
    async def do(self, request: Say, progress: Progress) -> Answer:
        return await self._dispatcher.hear(request, progress)

    @serve(topics.ENACT)
    async def enact(self, request: Enact, progress: Progress) -> Answer:
        call = Call(request.skill, request.arguments)
        return await self._dispatcher.hear(Say(text=clip(str(call)), origin="model"), progress, call)

    @serve(topics.INQUIRE)
    async def inquire(self, request: Inquiry, progress: Progress) -> Outlook:
        try:
            situation = await self._dispatcher.prepare()
            return outlook(request, situation, self._offer, self._tools, self.robot)
        except Exhausted as error:
            raise GoalFailed(str(error)) from None

    @on(topics.SAFETY)
    def heed(self, status: SafetyStatus) -> None:
        self._dispatcher.heed(status)

    def progress(self, text: str) -> None:
        self._dispatcher.tell(text)

    def aids(self) -> list[Aid]:
        return self._aids

    def skills(self) -> dict[str, Tool]:
        return self._tools

    def in_words(self, result: Any) -> str:
        return result_text(result)

    async def wake(self) -> None:
        if self._senses is None:
            self._senses = Senses(self, self._offer, self.robot, self.site)
            for goal in topics.MOTIONS:
                self.listen(goal.requests).handlers.append(self._notice)
        await self._senses.refresh()

    def sense(self) -> Situation:
        return self._senses.situation() if self._senses else Situation()

    def show(self, trace: Trace) -> None:
        self.trace.publish(trace)

    def show_rules(self, rules: tuple[str, ...]) -> None:
        self.rules.publish(StandingRules(rules=rules))

    async def interrupt(self, action: HaltAction, origin: Origin) -> None:
        await self.call(topics.HALT, HaltRequest(action=action, origin=origin, given_s=self.now_s))

    async def claim(self, task: Task) -> None:
        await give_order(self, task.origin, task.progress, task.began_s)

    async def complete(self, prompt: Prompt, words: Callable[[str], object]) -> Completion:
        return await ask_model(self, partial(self.ask, prompt), words)

    def ask(self, prompt: Prompt, wanted: Callable[[], object], draft: Draft) -> Completion:
        """It blocks, off the loop."""
        return complete(self.robot.agent, prompt, wanted, draft=draft)

    async def keep(self, name: str, value: Record) -> None:
        """One write at a time, so that an older one can't land last."""
        await self.until(lambda: not self._storing)
        self._storing = True
        try:
            await self.remember(name, value, durable=True)
        finally:
            self._storing = False

    def _notice(self, asked: GoalRequest[Any]) -> None:
        """A person's own goal ends the task, even while the model thinks and there is none to replace."""
        if getattr(asked.request, "origin", None) == "person":
            self._dispatcher.yield_to_person()

    @cached_property
    def _aids(self) -> list[Aid]:
        aids: list[Aid] = [TraceAid(self)]
        if "go_to" in self._offer:
            aids.append(LayoutAid(self))
        if "pick" in self._offer:
            aids.append(GridAid(self) if has_no_detector(self.robot) else TableAid())
        return aids

    @cached_property
    def _offer(self) -> dict[str, Skill]:
        return {name: skill for name, skill in offered(self.robot, self.folder).items() if name != "do"}

    @cached_property
    def _tools(self) -> dict[str, Tool]:
        skills = {name: as_tool(skill, self) for name, skill in self._offer.items()}
        return own_tools(self.robot.agent.briefing, self, skills)
