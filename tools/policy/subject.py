"""What an evaluation measures: a policy or the expert, as the one step of a scenario."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.builtin import builtin_files
from ...core.errors import ConfigError
from ...core.policy.actions import check_suits
from ...core.policy.card import Card
from ...core.policy.source import is_url
from ...core.policy.start import acting_time_s
from ...core.robot import Robot, read_robot
from ...hal.policy import open_policy
from ..scenarios.file import Scenario, load_scenario
from .task import load_with_expert, task_of

EXPERT = "expert"
SPARE_S = 15.0  # of a scenario's timeout, beyond the policy's own time


@dataclass(frozen=True)
class Subject:
    name: str
    card: Card | None = None  # None: the expert

    @classmethod
    def named(cls, name: str) -> "Subject":
        return cls(name, None if name == EXPERT else open_policy(name).card)


@dataclass(frozen=True)
class Stage:
    """The scenario and the robot, and what every policy is told."""

    scenario: str
    robot: str | None = None
    instruction: str | None = None
    duration_s: float | None = None

    def load(self) -> Scenario:
        return load_scenario(self.scenario, self.robot)

    def with_cameras_for(self, subjects: Sequence[Subject]) -> "Stage":
        """Unless a robot is named, a built-in variant of the scenario's own may lend it the cameras."""
        robot = self.load().stack.setup.robot
        needed = {camera for subject in subjects if subject.card for camera in subject.card.cameras}
        if not (missing := needed - robot.cameras.keys()):
            return self
        for name in () if self.robot else sorted(builtin_files("robot")):
            if (
                name.startswith(f"{robot.name}-")
                and needed <= read_robot(name).validate(Robot).cameras.keys()
            ):
                return replace(self, robot=name)
        raise ConfigError(
            f"the policy needs the camera {min(missing)!r}, which {robot.name} lacks; "
            "name the robot that it was trained on with --robot"
        )

    def for_subject(self, subject: Subject, *, open_loop: bool = False) -> Scenario:
        if not (card := subject.card):
            return load_with_expert(self.scenario, self.robot)
        plain = self.load()
        # A lone instruction is in its demonstrator's words, which need not be the scenario's.
        setup, lone = plain.stack.setup, self.instruction is None and len(card.instructions) == 1
        try:
            check_suits(card, setup.arm, [*setup.robot.cameras])
            instruction = card.instruction_for(
                None if lone else self.instruction or task_of(plain).instruction
            )
        except ConfigError as error:
            raise ConfigError(f"{subject.name}: {error}") from None
        step = {
            "policy": subject.name if is_url(subject.name) else str(Path(subject.name).absolute()),
            "instruction": instruction,
            "duration_s": self.duration_s,
            "open_loop": open_loop,
        }
        timeout_s = max(plain.settings.timeout_s, (self.duration_s or acting_time_s(card)) + SPARE_S)
        changes = {"steps": [{"run_policy": step}], "timeout_s": timeout_s}
        return load_scenario(self.scenario, self.robot, changes)
