"""What is practised: a sentence, and a scenario whose layouts and success are fixed beforehand."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import yaml

from ...core.builtin import Kind, builtin_files, locate
from ...core.config import Document
from ...core.errors import ConfigError
from ...core.runtime.lockstep import LockStep
from ...core.skills.offer import offered
from ...core.skills.registry import Skill
from ..scenarios.file import Scenario, load_scenario
from ..scenarios.success import Ending
from ..scenarios.trial import JUDGES, draw_layout

Author = Literal["grammar", "model", "user"]

MAX_SOLVED_IN_A_ROW = 20  # layouts that need no work, before the task is refused
UNSETTLED = "the items did not come to rest"  # says a judge that has not yet seen the simulator
_FILES: dict[str, Kind] = {"robot": "robot", "world": "world", "map": "world"}


@dataclass(frozen=True)
class Task:
    sentence: str
    text: str  # a scenario file that can lie anywhere. A program takes the place of its steps.
    author: Author

    @classmethod
    def of(cls, sentence: str, settings: dict[str, Any], author: Author) -> "Task":
        """From the keys of a scenario. Its one step is the sentence, so `zenrig run` gives a baseline."""
        data = {**settings, "steps": [{"do": sentence}]}
        return cls(
            sentence,
            yaml.safe_dump(data, sort_keys=False, default_flow_style=None, allow_unicode=True),
            author,
        )

    @cached_property
    def scenario(self) -> Scenario:
        with TemporaryDirectory(prefix="zenrig-") as folder:
            (path := Path(folder) / "task.yaml").write_text(self.text, encoding="utf-8")
            try:
                return load_scenario(path)
            except ConfigError as error:
                raise ConfigError(str(error).replace(str(path), path.name)) from None

    @property
    def offer(self) -> dict[str, Skill]:
        setup = self.scenario.stack.setup
        return offered(setup.robot, setup.folder)

    def layouts(self, first_seed: int, how_many: int) -> list[int]:
        """Seeds from `first_seed` on, less those on which the task is done before it begins."""
        return list(islice(self._unsolved(first_seed), how_many))

    def check(self) -> "Task":
        """Refuses a task that can't be laid out or done, or that a program would pass by doing nothing."""
        success = self.scenario.settings.success
        if not (success.items or success.near or success.in_room or success.weeds_struck):
            raise ConfigError(
                "the task's `success` asks for nothing; give it `items`, `near`, `in_room` or `weeds_struck`"
            )
        if success.fails_safely:
            raise ConfigError("a task can't have `fails_safely`, since a program that fails would pass it")
        for name, ending in success.items.items():
            self._check_ending(name, ending)
        self.layouts(0, 3)
        return self

    def _check_ending(self, name: str, ending: Ending) -> None:
        """Only what is plainly out of reach, so that no budget is spent on it."""
        robot = self.scenario.stack.setup.robot
        if any(item.fixed and item.name == name for item in self.scenario.items):
            raise ConfigError(f"{name} is fixed to the table")
        if name in (ending.on, ending.near):
            raise ConfigError(f"{name} can't end on or near itself")
        endings, below = self.scenario.settings.success.items, ending.on
        for _ in endings:
            if (below := endings[below].on if below in endings else None) == name:
                raise ConfigError(f"{name} can't end both on {ending.on} and under it")
        workspace = self.scenario.stack.setup.arm.spec.safety.workspace
        low_m, high_m = workspace.low_m, workspace.high_m
        if (ending.lifted_m or 0) > high_m[2] - low_m[2]:
            raise ConfigError(f"{robot.name} can't lift {name} by {ending.lifted_m:g} m within its workspace")
        point = ending.near if isinstance(ending.near, tuple) and not robot.has_base else ()
        if not all(low <= each <= high for low, each, high in zip(low_m, point, high_m, strict=False)):
            raise ConfigError(f"{list(point)} is outside the workspace of {robot.name}")

    def _unsolved(self, first_seed: int) -> Iterator[int]:
        solved = 0
        for seed in count(first_seed):
            solved = solved + 1 if self._holds_at_start(seed) else 0
            if solved == MAX_SOLVED_IN_A_ROW:
                raise ConfigError("the task's `success` holds from the start, so there is nothing to learn")
            if not solved:
                yield seed

    def _holds_at_start(self, seed: int) -> bool:
        setup, success = draw_layout(self.scenario, seed)[0], self.scenario.settings.success
        judge = JUDGES[setup.robot.kind](LockStep(setup, {}), success)
        return not set(judge.complaints()) - {UNSETTLED}


def task_from_scenario(name_or_path: str | Path, robot: str | None = None, sentence: str = "") -> Task:
    """The layouts and success of a scenario file or a built-in one. It needs no steps."""
    loaded = load_scenario(name_or_path, robot, {"steps": [{"wait": 1}]})
    document = Document.read(locate("scenario", name_or_path))
    data = {"robot": loaded.settings.robot} | document.data
    data |= {
        key: anchored(kind, data[key], document.path.parent) for key, kind in _FILES.items() if key in data
    }
    if robot:
        data["robot"] = anchored("robot", robot)
    elif str(name_or_path) in builtin_files("scenario") and loaded.name != document.path.stem:
        data["robot"] = loaded.stack.setup.robot.name  # as in `rebot-lift`
    match data.get("steps"):
        case [{"do": str(order)}]:
            sentence = sentence or order
    return Task.of(sentence or loaded.name, data, "user").check()


def anchored(kind: Kind, name_or_path: Any, folder: Path = Path()) -> Any:
    """A name for the same file from any folder."""
    if name_or_path is None or name_or_path in builtin_files(kind):
        return name_or_path
    return str(locate(kind, name_or_path, folder).absolute())
