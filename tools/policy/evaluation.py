"""The runs of an evaluation, part by part, on the scenario runner."""

import shutil
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from ...core.errors import ConfigError
from ...core.geometry import Pose2
from ...core.policy.source import is_server_file, is_url
from ..scenarios.batch import Trial, run_trials
from ..scenarios.file import Scenario, with_lighting
from .failures import FailureWitness, Kind
from .grid import Placement, Region, with_item_at
from .subject import EXPERT, Stage, Subject
from .task import task_of
from .untrained import write_untrained

KEEPS = ("pictures", "recordings")
PARTS = ("random", "open-loop", "untrained", "grid", "outside")
REACH = "reach"  # the expert's try at each pose outside the region
MEANT_TO_FAIL = ("untrained", REACH)  # so nothing is kept of their failures
LIGHTINGS = ("default", "dim", "side")
OUTSIDE_POSES = 16


@dataclass(frozen=True)
class Options:
    parts: Sequence[str] = PARTS
    layouts: int = 50
    first_seed: int = 0
    lightings: Sequence[str] = LIGHTINGS
    baseline: str | None = None  # a policy that stands for the untrained one


@dataclass(frozen=True)
class Row:
    """One run."""

    policy: str
    part: str
    seed: int
    position: str | None = None  # on the grid, or outside the region
    turn_deg: int | None = None
    lighting: str | None = None
    pose: Pose2 | None = None  # of the task's item, at the start
    success: bool = False
    failure: Kind | None = None
    reason: str = ""
    sim_time_s: float = 0.0
    recording: str | None = None
    pictures: list[str] = field(default_factory=list)


class Case(NamedTuple):
    row: Row
    scenario: Scenario


class Evaluation:
    """Making one checks all input. `rows` holds what `run` has done so far."""

    def __init__(self, subjects: Sequence[Subject], stage: Stage, options: Options, scratch: Path) -> None:
        self.subjects, self.options = subjects, options
        self._stage = stage.with_cameras_for(subjects)
        self.scenario = self._stage.load()
        self.task = task_of(self.scenario)
        self.seeds = [*islice(self._unseen(), options.layouts)]
        self.notes: dict[str, dict[str, str]] = {
            subject.name: {} for subject in subjects
        }  # by what they are about
        self.rows: list[Row] = []
        self._cases: list[Case] = []
        self._outside: list[Case] = []
        for number, subject in enumerate(subjects):
            self._plan(subject, scratch / f"untrained-{number}.onnx")
        if self._outside:
            self._cases += self._placed(EXPERT, REACH, self._stage.for_subject(Subject(EXPERT)), self._rim)
        if not self.planned:
            notes = (note for own in self.notes.values() for note in own.values())
            raise ConfigError(f"there is nothing to run: {next(notes, 'these parts do not apply')}")

    @property
    def planned(self) -> int:
        return len(self._cases) + len(self._outside)

    @cached_property
    def region(self) -> Region:
        return Region(self.scenario, self.task.item)

    def run(
        self, jobs: int = 1, keep: Sequence[str] = (), folder: Path | None = None
    ) -> Generator[Row, None, None]:
        """The `folder` gets what is to be kept of each failure."""
        trial = partial(self._trial, keep=keep, folder=folder)
        yield from self._play(self._cases, trial, jobs)
        reached = {row.position for row in self.rows if row.part == REACH and row.success}
        self._outside = [case for case in self._outside if case.row.position in reached]
        yield from self._play(self._outside, trial, jobs)

    @cached_property
    def _grid(self) -> list[Placement]:
        return self.region.grid(self._unseen())

    @cached_property
    def _rim(self) -> list[Placement]:
        return self.region.outside(OUTSIDE_POSES, self._unseen())

    def _unseen(self) -> Iterator[int]:
        """By any of the policies, so that all of them meet the same layouts."""
        seen = {seed for subject in self.subjects if subject.card for seed in subject.card.seeds}
        return (seed for seed in count(self.options.first_seed) if seed not in seen)

    def _plan(self, subject: Subject, untrained: Path) -> None:
        name, parts, closed = subject.name, self.options.parts, self._stage.for_subject(subject)
        if subject.card and (told := closed.steps[0].value["instruction"]) != self.task.instruction:
            self.notes[name]["instruction"] = f"it was told {told!r}, not {self.task.instruction!r}"
        drawn = {}
        if "open-loop" in parts and subject.card:
            drawn["open-loop"] = self._stage.for_subject(subject, open_loop=True)
        if "untrained" in parts and (baseline := self._baseline(subject, untrained)):
            drawn["untrained"] = self._stage.for_subject(baseline)
        if drawn or "random" in parts:  # the others are compared with it
            drawn = {"random": closed} | drawn
        self._cases += [Case(Row(name, part, seed), drawn[part]) for part in drawn for seed in self.seeds]
        for lighting in self.options.lightings if "grid" in parts else ():
            self._cases += self._placed(name, "grid", with_lighting(closed, lighting), self._grid, lighting)
        if "outside" in parts:
            self._outside += self._placed(name, "outside", closed, self._rim)

    def _baseline(self, subject: Subject, file: Path) -> Subject | None:
        notes = self.notes[subject.name]
        if not subject.card:
            return None
        if self.options.baseline:
            notes["untrained"] = self.options.baseline
            return Subject.named(self.options.baseline)
        try:
            if is_url(subject.name) or is_server_file(subject.name):
                raise ConfigError("a server's weights can't be redrawn")
            notes["untrained"] = write_untrained(Path(subject.name), file)
        except ConfigError as error:
            notes["untrained"] = f"not run, as {error}. --baseline names a policy to stand in"
            return None
        return Subject.named(str(file))

    def _placed(
        self,
        name: str,
        part: str,
        scenario: Scenario,
        spots: Iterable[Placement],
        lighting: str | None = None,
    ) -> list[Case]:
        return [
            Case(
                Row(name, part, spot.seed, spot.position, spot.turn_deg, lighting),
                with_item_at(scenario, self.task.item, spot.pose),
            )
            for spot in spots
        ]

    def _play(
        self, cases: list[Case], trial: Callable[[Case, int], Trial], jobs: int
    ) -> Generator[Row, None, None]:
        trials = [trial(case, number) for number, case in enumerate(cases, len(self.rows))]
        with closing(run_trials(trials, jobs)) as outcomes:
            for (row, scenario), outcome in zip(cases, outcomes, strict=True):
                (step,) = scenario.steps
                if outcome.success and outcome.recording:
                    shutil.rmtree(outcome.recording)
                row = replace(
                    row,
                    pose=next(
                        (item["start"] for item in outcome.items if item["name"] == self.task.item), None
                    ),
                    success=outcome.success,
                    failure=None if outcome.success else outcome.testimony or "aborted",
                    reason=outcome.reason.replace(f"step 1, {step.skill} {step.value}: ", ""),
                    sim_time_s=outcome.sim_time_s,
                    recording=None if outcome.success else outcome.recording,
                    pictures=[picture.path for picture in outcome.pictures],
                )
                self.rows.append(row)
                yield row

    def _trial(self, case: Case, number: int, keep: Sequence[str], folder: Path | None) -> Trial:
        trial = Trial(case.scenario, case.row.seed, witness=partial(FailureWitness, self.task))
        if not folder or case.row.part in MEANT_TO_FAIL:
            return trial
        own = folder / f"{number:04d}-{case.row.part}"
        return replace(
            trial,
            recording=own if "recordings" in keep else None,
            cameras=own.with_name(f"{own.name}-pictures") if "pictures" in keep else None,
        )
