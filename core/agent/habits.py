"""Plans that a model made and that worked, kept for the same request."""

from collections.abc import Sequence
from typing import Literal

from ..messages.message import Record
from .situation import Call, Situation


class Habit(Record):
    request: str
    calls: tuple[Call, ...]


class Habits(Record):
    version: Literal[1] = 1
    kept: tuple[Habit, ...] = ()

    @property
    def requests(self) -> tuple[str, ...]:
        return tuple(habit.request for habit in self.kept)

    def find(self, text: str, situation: Situation) -> tuple[Call, ...] | None:
        return next((habit.calls for habit in self.kept if habit.request == text), None)

    def learn(
        self, text: str, calls: Sequence[Call], situation: Situation, *, clean: bool = True
    ) -> "Habits":
        new = (Habit(request=text, calls=tuple(calls)),) if clean and calls else ()
        return Habits(kept=self.without(text).kept + new)

    def without(self, *texts: str) -> "Habits":
        return Habits(kept=tuple(habit for habit in self.kept if habit.request not in texts))
