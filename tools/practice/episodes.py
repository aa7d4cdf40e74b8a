"""A program on the layouts of a task: what practice with a model and the search without one share."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from shutil import rmtree
from typing import Annotated, Any

from pydantic import Field

from ...core.config import Config
from ...core.programs.program import BadProgram, Program
from ...hal.sandbox import check_program
from ..learning.run import Run
from ..learning.subject import Attempt, Purpose, Result, Subject
from ..scenarios.batch import Trial, run_trials
from ..scenarios.file import with_program
from ..scenarios.trial import Outcome
from .task import Task

PROGRAM = "program.py"  # the one text of a version
PURPOSES: tuple[Purpose, ...] = ("practice", "recheck", "final", "search")
BLOCK = 100_000  # of seeds, for one purpose in one round; no two blocks overlap

HowMany = Annotated[int, Field(ge=1, le=2000)]


class Layouts(Config):
    """How many of them each purpose gets. Another `seed` gives other ones throughout."""

    practice: HowMany = 8
    recheck: HowMany = 16
    final: HowMany = 50
    seed: Annotated[int, Field(ge=0, le=9999)] = 0

    def seeds(self, task: Task, purpose: Purpose, round: int) -> list[int]:
        """Each round has new ones. A search gets as many as practice."""
        block = (self.seed * BLOCK + round) * len(PURPOSES) + PURPOSES.index(purpose)
        return task.layouts(block * BLOCK, getattr(self, purpose, self.practice))


class Episodes(Subject):
    """A subject but for `first` and `revise`. A case is a seed of the task's scenario, such as "seed-7"."""

    def __init__(self, task: Task, run: Run, layouts: Layouts | None = None) -> None:
        self.task, self.run, self.layouts = task, run, layouts or Layouts()
        self.offer = task.offer
        self._seeds = lru_cache(maxsize=16)(self.layouts.seeds)

    def cases(self, purpose: Purpose, round: int) -> Sequence[str]:
        return [f"seed-{seed}" for seed in self._seeds(self.task, purpose, round)]

    def flaw(self, source: str) -> str:
        """Why a program can't be tried, if it can't. Nothing runs."""
        try:
            check_program(Program(source, PROGRAM), self.offer)
        except BadProgram as error:
            return str(error)
        return ""

    def evaluate(self, attempts: Sequence[Attempt]) -> Iterator[Result]:
        """Their programs must have no `flaw`. A failure keeps pictures and a recording, but in a search."""
        sources = {attempt.texts[PROGRAM] for attempt in attempts}
        scenarios = {
            source: with_program(self.task.scenario, Program(source, PROGRAM), check=False)
            for source in sources
        }
        trials = []
        for attempt in attempts:
            kept: dict[str, Any] = {}
            if attempt.purpose != "search":
                rmtree(attempt.folder, ignore_errors=True)  # what a kill has left
                attempt.folder.mkdir(parents=True)
                kept = {"recording": attempt.folder / "recording", "cameras": attempt.folder}
            trials.append(
                Trial(scenarios[attempt.texts[PROGRAM]], int(attempt.case.removeprefix("seed-")), **kept)
            )
        with closing(run_trials(trials, self.run.jobs)) as outcomes:
            for attempt, outcome in zip(attempts, outcomes, strict=True):
                if outcome.success:
                    rmtree(attempt.folder, ignore_errors=True)
                yield _result(attempt, outcome)


def _result(attempt: Attempt, outcome: Outcome) -> Result:
    details: dict[str, Any] = {"sim_time_s": round(outcome.sim_time_s, 3), "contacts": outcome.contacts}
    if outcome.success:
        return Result(case=attempt.case, passed=True, details=details)
    trace = outcome.program
    if attempt.purpose != "search":
        details["trace"] = trace.text() if trace else ""
        details["stops"] = [f"{stop['at_s']:.1f} s: {stop['cause']}" for stop in outcome.stops]
        details["items"] = [*map(_journey, outcome.items)]
        details["captions"] = [picture.caption for picture in outcome.pictures]
    return Result(
        case=attempt.case,
        passed=False,
        score=outcome.progress,
        reason=outcome.reason.removeprefix(f"step 1, program {PROGRAM}: "),
        line=trace.line if trace else None,
        details=details,
        pictures=tuple(picture.path for picture in outcome.pictures),
        recording=outcome.recording,
    )


def _journey(item: dict[str, Any]) -> str:
    start, end = ([round(value, 3) for value in item[key]] for key in ("start", "final_m"))
    return f"{item['name']} began at x, y, yaw {start} on its table, and ended at x, y, z {end}"
