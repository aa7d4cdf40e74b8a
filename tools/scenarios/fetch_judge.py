"""Judges a base that carries an arm: the floor and the tables together."""

from typing import Any

from ...core.runtime.lockstep import LockStep
from .file import Step
from .floor_judge import FloorJudge
from .progress import Progress
from .success import Success
from .table_judge import TableJudge


class FetchJudge(FloorJudge):
    def __init__(self, runner: LockStep, wanted: Success) -> None:
        super().__init__(runner, wanted)
        self._tables = TableJudge(runner, wanted)

    @property
    def contacts(self) -> int:
        return super().contacts + self._tables.contacts

    def items(self) -> list[dict[str, Any]]:
        return self._tables.items()

    def is_still(self) -> bool:
        return super().is_still() and self._tables.is_still()

    def check_step(self, step: Step, result: Any) -> None:
        super().check_step(step, result)
        self._tables.check_step(step, result)

    def complaints(self) -> list[str]:
        return super().complaints() + self._tables.complaints()

    def progress(self) -> Progress:
        return super().progress().joined(self._tables.progress())
