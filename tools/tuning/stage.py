"""A simulated robot in a scenario, whose agent has the wording on trial."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, cast

from ...core.agent.loop import tools_of
from ...core.agent.settings import AgentSpec
from ...core.agent.tools import Tool
from ...core.builtin import builtin_files, locate
from ...core.errors import ConfigError, GoalFailed
from ...core.messages.agent import Answer, Outcome
from ...core.skills.functions import own_tools
from ...core.skills.grid_aid import GridAid
from ...core.skills.language import say
from ...core.skills.offer import offered
from ...core.skills.registry import Operator
from ...core.skills.toolbox import as_tool
from ...core.vision.detector import has_no_detector
from ...nodes.agent import Agent
from ..compile import compile_kernels
from ..scenarios.batch import Trial, perform
from ..scenarios.file import Step, load_scenario
from ..timeline import load_timeline
from ..views.pictures import save_picture
from .cases import Case
from .desk import Ask
from .judges import Reply


@dataclass(frozen=True)
class _Spoken(Step):
    """A `do` step whose answer is kept."""

    answers: list[Answer] = field(default_factory=list, compare=False)
    expected: Outcome | None = None

    def bind(self, trace: object = None) -> Callable[[Operator], Awaitable[Any]]:
        async def run(operator: Operator) -> Answer:
            self.answers.append(answer := await say(operator, _words(self)))
            if not answer.ok and answer.outcome != self.expected:
                raise GoalFailed(answer.text)
            return answer

        return run


def _words(step: Step) -> str:
    return str(step.value["text"] if isinstance(step.value, dict) else step.value)


class Stage:
    """With no scenario named, the robot stands in its own world. Names begin at `folder`."""

    def __init__(self, scenario: str | None, robot: str | None, folder: Path, *, has_input: bool) -> None:
        compile_kernels()
        robot = robot and str(locate("robot", robot, folder))
        if scenario is None:
            with TemporaryDirectory(prefix="zenrig-") as scratch:
                (file := Path(scratch) / "case.yaml").write_text("steps: [wait: 1]")
                loaded = load_scenario(file, robot)
        else:  # a built-in name may choose the arm, which its path would not
            built_in = scenario in builtin_files("scenario")
            loaded = load_scenario(scenario if built_in else locate("scenario", scenario, folder), robot)
        if not has_input and all(step.skill != "do" for step in loaded.steps):
            raise ConfigError(
                f"{scenario} has no `do` step, so no agent acts in it; give the case an `input`"
            )
        self._agents = {
            name: one for name, one in loaded.stack.blueprints.items() if issubclass(one.part_class, Agent)
        }
        if not self._agents:
            raise ConfigError(f"{loaded.stack.setup.robot.name} has no agent node")
        self._scenario = loaded

    def tools(self, spec: AgentSpec) -> dict[str, Tool]:
        """As its model would get them, before any wording."""
        setup = self._scenario.stack.setup
        robot = setup.robot.model_copy(update={"agent": spec})
        nobody = cast(Operator, SimpleNamespace(robot=robot))
        skills = {name: as_tool(one, nobody) for name, one in offered(robot, setup.folder).items()}
        aids = [GridAid(nobody)] if "pick" in skills and has_no_detector(robot) else []
        return tools_of(own_tools(spec.briefing, nobody, skills), aids)

    def act(self, case: Case, spec: AgentSpec, ask: Ask, seed: int, recording: Path) -> Reply:
        """The case's input replaces the steps. Its outcome and its judges of text go by the last answer."""
        scenario, stack = self._scenario, self._scenario.stack
        answers: list[Answer] = []
        steps = [Step("do", case.input)] if case.input else list(scenario.steps)
        spoken = [index for index, step in enumerate(steps) if step.skill == "do"]
        for index in spoken:
            expected = case.outcome if index == spoken[-1] else None
            steps[index] = _Spoken("do", steps[index].value, answers=answers, expected=expected)
        agents = {
            name: replace(one, part_class=_asking(one.part_class, ask)) for name, one in self._agents.items()
        }
        setup = replace(stack.setup, robot=stack.setup.robot.model_copy(update={"agent": spec}))
        stack = replace(stack, setup=setup, blueprints=stack.blueprints | agents)
        outcome = perform(Trial(replace(scenario, stack=stack, steps=tuple(steps)), seed, recording))
        last = answers[-1] if answers else Answer(outcome="failed", text="")
        decisions = tuple(one for answer in answers if answer.trace for one in answer.trace.decisions)
        said = "; then: ".join(_words(steps[index]) for index in spoken)
        return Reply(said, last.text, last.outcome, decisions, "" if outcome.success else outcome.reason)

    def draw(self, recording: Path, picture: Path) -> None:
        save_picture(load_timeline(recording), picture)


def _asking(node: type, ask: Ask) -> type:
    """Its requests go through the run, which counts and caps them."""
    return type(node.__name__, (node,), {"ask": lambda _, prompt, wanted, draft: ask(prompt)})
