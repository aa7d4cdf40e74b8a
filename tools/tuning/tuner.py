"""An agent's wording, as a subject of the learning loop."""

import importlib
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count

from ...core.agent.prompt import Prompt
from ...core.agent.replies import Completion
from ...core.agent.requests import retry_wait_s
from ...core.config import Config
from ...core.errors import ZenrigError
from ..learning.models import ModelFailed
from ..learning.run import Run
from ..learning.subject import Attempt, Past, Purpose, Result, Revision, Subject
from ..workers import Lost, spread
from .bench import Bench
from .edits import USUAL_KINDS, Kind
from .gate import Gate, case_of, sample_name
from .reviser import Reviser

AGENT = "agent"  # the role under test
PRACTICE_SAMPLES = 3


class Plan(Config):
    """What a run keeps in order to resume. Tools, judges and scenarios are read again from their files."""

    agent: str
    texts: dict[str, str]  # of the agent's folder, when the run began
    cases_path: str
    cases_text: str
    gate: Gate = Gate()
    edits: tuple[Kind, ...] = USUAL_KINDS
    gate_only: bool = False


class Tuner(Subject):
    """Practice never has a held-out case. A recheck and the final gate draw new samples of all."""

    def __init__(self, plan: Plan, bench: Bench, run: Run) -> None:
        self._plan, self._bench, self._run = plan, bench, run

    def first(self) -> Revision:
        return Revision(texts=self._plan.texts)

    def cases(self, purpose: Purpose, round: int) -> Sequence[str]:
        samples, draw = self._plan.gate.samples, f"{purpose} {round}."
        if purpose == "practice":
            samples, draw = min(samples, PRACTICE_SAMPLES), "practice "
        return [
            sample_name(case.name, f"{draw}{number}")
            for case in self._bench.cases.by_name.values()
            if purpose in ("recheck", "final") or not case.held_out
            for number in range(1, samples + 1)
        ]

    def evaluate(self, attempts: Sequence[Attempt]) -> Iterator[Result]:
        if self._run.models:
            importlib.import_module("openai")  # once, and not in each worker
        with closing(spread(self._sample, attempts, self._run.jobs)) as results:
            for attempt, result in zip(attempts, results, strict=True):
                if isinstance(result, Lost):
                    weight = self._bench.cases.by_name[case_of(attempt.case)].weight
                    result = Result(
                        case=attempt.case, passed=False, weight=weight, reason=f"its worker {result.cause}"
                    )
                yield result

    def revise(self, best: Past, history: Sequence[Past]) -> Revision | None:
        """If practice has no failure though the recheck had, more samples may show a rare one."""
        run, bench = self._run, self._bench
        if not (failures := best.failures):
            more = run.attempt(self, [(best.texts, name) for name in self.cases("search", run.round)])
            failures = [result for result in more if not result.passed]
        if not failures:
            return None
        reviser = Reviser(run.ask, bench.tools, self._plan.edits)
        return reviser.revise(bench.agent.folder.with_texts(best.texts), failures, history)

    def good_enough(self, results: Sequence[Result]) -> bool:
        return not self._plan.gate.ruling(results).complaints

    def regressed(self, new: Sequence[Result], old: Sequence[Result]) -> bool:
        return super().regressed(new, old) and not self.good_enough(new)

    def accepts(self, new: Sequence[Result], old: Sequence[Result], *, practised_better: bool) -> bool:
        """The gate comes first: a higher overall rate is no gain if it leaves a case under its own."""
        if (clears := self.good_enough(new)) != self.good_enough(old):
            return clears
        return super().accepts(new, old, practised_better=practised_better)

    def _sample(self, attempt: Attempt) -> Result:
        """A cap or a dead endpoint is no failure of the wording, though a robot's agent takes it for one."""
        stops: list[ZenrigError | OSError] = []

        def ask(prompt: Prompt) -> Completion:
            try:
                return self._ask(prompt)
            except (ZenrigError, OSError) as stop:
                stops.append(stop)
                raise

        result = self._bench.sample(attempt.case, dict(attempt.texts), ask, attempt.folder)
        if stops:
            raise stops[0]
        return result

    def _ask(self, prompt: Prompt) -> Completion:
        """It waits here, since a simulated robot's own waits take no real time."""
        for attempts in count(1):
            reply = self._run.complete(AGENT, prompt)
            if not reply.error or (reply.remedy == "no_tools" and prompt.tools_field):
                return reply
            if (wait_s := retry_wait_s(reply, attempts)) is None or wait_s >= self._run.budget.left_s:
                raise ModelFailed(f"the {AGENT} model failed: {reply.error}")
            time.sleep(wait_s)
        raise AssertionError
