"""An agent and its cases, checked against each other, and one judged sample at a time."""

import zlib
from functools import cache
from pathlib import Path
from shutil import rmtree
from typing import TYPE_CHECKING

from ...core.agent.loop import tools_of
from ...core.agent.settings import AgentSpec
from ...core.agent.task import clip
from ...core.agent.tools import Tool
from ...core.errors import ConfigError
from ...core.skills.grid_aid import BY_NAME, GRID_TOOLS
from ..learning.subject import Result
from . import desk
from .agent import NamedAgent
from .cases import Case, Cases
from .gate import case_of
from .judges import Judges, Reply

if TYPE_CHECKING:
    from .stage import Stage

MAX_STEPS_SHOWN = 12


class Bench:
    """Making one finds every fault that can be found before a model is asked."""

    def __init__(self, agent: NamedAgent, cases: Cases, spec: AgentSpec) -> None:
        self.agent, self.cases, self._judges = agent, cases, Judges(cases)
        self._spec = spec.model_copy(update={"briefing": agent.spec.briefing})
        self._robot = agent.robot or cases.robot
        self.tools: dict[str, Tool] = tools_of(desk.desk_tools(self._spec.briefing))
        stage = cache(self._stage)
        self._stages: dict[str, Stage] = {}
        for case in cases.by_name.values():
            try:
                if case.scenario or self._robot:
                    self._stages[case.name] = stage(case.scenario, bool(case.input))
            except ConfigError as error:
                if case.scenario:
                    raise cases.error(case, "scenario", str(error)) from error
                raise error if agent.robot else cases.document.error(("robot",), str(error)) from None
        try:
            self._spec.briefing.check(self.tools, (*GRID_TOOLS, *BY_NAME) if self._stages else ())
        except ConfigError as error:
            hint = (
                "" if self._stages else ". A robot's skills need a `robot` or a `scenario` in the cases file."
            )
            raise ConfigError(f"{agent.folder.path}: {error}{hint}") from None

    def sample(self, name: str, texts: dict[str, str], ask: desk.Ask, folder: Path) -> Result:
        """A simulated failure leaves its recording and a picture in `folder`."""
        case = self.cases.by_name[case_of(name)]
        briefing = self.agent.folder.with_texts(texts).spec().briefing
        spec = self._spec.model_copy(update={"briefing": briefing})
        if (stage := self._stages.get(case.name)) is None:
            return self._judged(name, case, desk.answer(spec, case.input or "", ask))
        rmtree(folder, ignore_errors=True)  # what a kill has left
        folder.mkdir(parents=True)
        recording, picture = folder / "recording", folder / "run.png"
        result = self._judged(name, case, stage.act(case, spec, ask, zlib.crc32(name.encode()), recording))
        if result.passed:
            rmtree(folder)
            return result
        stage.draw(recording, picture)
        return result.model_copy(update={"recording": recording.name, "pictures": (picture.name,)})

    def _stage(self, scenario: str | None, has_input: bool) -> "Stage":
        from .stage import Stage  # an agent with no robot does without the simulator

        stage = Stage(scenario, self._robot, self.cases.folder, has_input=has_input)
        self.tools |= stage.tools(self._spec)
        return stage

    def _judged(self, name: str, case: Case, reply: Reply) -> Result:
        complaints = self._judges.complaints(case, reply)
        if complaints and all(step.tier != "model" for step in reply.steps) and case.name in self._stages:
            complaints.append("no step came from a model, so wording may not mend this")
        steps = [
            f"{step.skill or 'a reply'} {step.arguments} -> {step.state}: {step.result}"
            for step in reply.steps[-MAX_STEPS_SHOWN:]
        ]
        details = {
            "input": reply.input,
            "outcome": reply.outcome,
            "answer": clip(reply.text, 2000),
            "steps": steps,
        }
        reason = clip("; ".join(complaints), 1000)
        return Result(case=name, passed=not complaints, weight=case.weight, reason=reason, details=details)
