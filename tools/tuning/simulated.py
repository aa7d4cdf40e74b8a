"""One sample on a simulated robot: a scenario whose agent has the wording on trial."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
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
from ..scenarios.batch import Trial, perform
from ..scenarios.file import Scenario, Step, load_scenario
from .cases import Case
from .desk import Ask
from .judges import Reply


@dataclass(frozen=True)
class _Spoken(Step):
    """A `do` step whose answer is kept."""

    answers: list[Answer] = field(default_factory=list, compare=False)
    expected: Outcome | None = None

    def bind(self) -> Callable[[Operator], Awaitable[Any]]:
        async def run(operator: Operator) -> Answer:
            self.answers.append(answer := await say(operator, _words(self)))
            if not answer.ok and answer.outcome != self.expected:
                raise GoalFailed(answer.text)
            return answer

        return run


def _words(step: Step) -> str:
    return str(step.value["text"] if isinstance(step.value, dict) else step.value)


def bare_scenario(robot: str, folder: Path) -> Scenario:
    """The robot in its own world, with a step that a case's input replaces."""
    with TemporaryDirectory(prefix="zenrig-") as scratch:
        (file := Path(scratch) / "case.yaml").write_text(json.dumps({"steps": [{"do": "hello"}]}))
        return _with_an_agent(load_scenario(file, str(locate("robot", robot, folder))))


def case_scenario(name: str, folder: Path, robot: str | None, *, has_input: bool) -> Scenario:
    file = name if name in builtin_files("scenario") else locate("scenario", name, folder)
    scenario = load_scenario(file, robot and str(locate("robot", robot, folder)))
    if not has_input and all(step.skill != "do" for step in scenario.steps):
        raise ConfigError(f"{name} has no `do` step, so no agent acts in it; give the case an `input`")
    return _with_an_agent(scenario)


def _with_an_agent(scenario: Scenario) -> Scenario:
    if not any(issubclass(one.part_class, Agent) for one in scenario.stack.blueprints.values()):
        raise ConfigError(f"{scenario.stack.setup.robot.name} has no agent node")
    return scenario


def robot_tools(scenario: Scenario, spec: AgentSpec) -> dict[str, Tool]:
    """As its model would get them, before any wording."""
    setup = scenario.stack.setup
    robot = setup.robot.model_copy(update={"agent": spec})
    nobody = cast(Operator, type("Nobody", (), {"robot": robot})())
    skills = {name: as_tool(one, nobody) for name, one in offered(robot, setup.folder).items()}
    aids = [GridAid(nobody)] if "pick" in skills and has_no_detector(robot) else []
    return tools_of(own_tools(spec.briefing, nobody, skills), aids)


def act(scenario: Scenario, case: Case, spec: AgentSpec, ask: Ask, seed: int, recording: Path) -> Reply:
    """The case's outcome and its judges of text are held against the last answer."""
    answers: list[Answer] = []
    steps = [Step("do", case.input)] if case.input else list(scenario.steps)
    spoken = [index for index, step in enumerate(steps) if step.skill == "do"]
    for index in spoken:
        expected = case.outcome if index == spoken[-1] else None
        steps[index] = _Spoken("do", steps[index].value, None, answers, expected)
    stack = scenario.stack
    blueprints = {
        name: replace(one, part_class=_asking(one.part_class, ask))
        if issubclass(one.part_class, Agent)
        else one
        for name, one in stack.blueprints.items()
    }
    setup = replace(stack.setup, robot=stack.setup.robot.model_copy(update={"agent": spec}))
    staged = replace(scenario, stack=replace(stack, setup=setup, blueprints=blueprints), steps=tuple(steps))
    outcome = perform(Trial(staged, seed, recording))
    last = answers[-1] if answers else Answer(outcome="failed", text="")
    decisions = tuple(one for answer in answers if answer.trace for one in answer.trace.decisions)
    said = "; then: ".join(_words(steps[index]) for index in spoken)
    return Reply(said, last.text, last.outcome, decisions, "" if outcome.success else outcome.reason)


def _asking(node: type, ask: Ask) -> type:
    """Its requests go through the run, which counts and caps them."""
    return type(node.__name__, (node,), {"ask": lambda _, prompt, wanted: ask(prompt)})
