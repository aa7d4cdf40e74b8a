"""Sequences: coroutines that a node's own loop drives, on the node's clock."""

import math
from collections.abc import Callable, Coroutine, Generator
from dataclasses import dataclass
from typing import Any

Sequence = Coroutine[Any, Any, Any]


class Cancelled(BaseException):
    """Raised inside a sequence, at its `await`, when it is cancelled."""


@dataclass(frozen=True, slots=True)
class Wait:
    """The one thing that a sequence can await. It gives True on the condition, False on the deadline."""

    condition: Callable[[], object] | None
    deadline_s: float

    def __await__(self) -> Generator["Wait", bool, bool]:
        return (yield self)


class Task:
    """A running sequence."""

    def __init__(self, sequence: Sequence) -> None:
        self._sequence = sequence
        self.waiting: Wait | None = None
        self.done = False

    def cancel(self) -> None:
        """Raise Cancelled in the sequence, so that its `finally` blocks run now."""
        if self.waiting is not None:
            self._advance(self._sequence.throw, Cancelled())

    def begin(self) -> None:
        self._advance(self._sequence.send, None)

    def try_resume(self, wait: Wait, now_s: float) -> bool:
        """Resume if the wait is over. An error in its condition is raised at the `await`."""
        try:
            met = bool(wait.condition and wait.condition())
        except Exception as error:
            self._advance(self._sequence.throw, error)
            return True
        if met or now_s >= wait.deadline_s:
            self._advance(self._sequence.send, met)
            return True
        return False

    def _advance(self, enter: Callable[[Any], Any], argument: Any) -> None:
        self.waiting, self.done = None, True
        try:
            awaited = enter(argument)
        except (StopIteration, Cancelled):
            return
        if not isinstance(awaited, Wait):
            raise TypeError("a node can await only its own sleep, until, call and off_loop, not asyncio")
        self.waiting, self.done = awaited, False


class Tasks:
    """The sequences of one node. They resume in the order in which they began."""

    def __init__(self) -> None:
        self.running: list[Task] = []
        self.deadline_s = math.inf

    def spawn(self, sequence: Sequence) -> Task:
        task = Task(sequence)
        self.running.append(task)
        task.begin()
        return task

    def poll(self, now_s: float) -> None:
        """Resume every sequence whose wait is over, until none is left."""
        progressed = True
        while progressed:
            progressed, self.deadline_s = False, math.inf
            for task in tuple(self.running):
                wait = task.waiting
                if wait is None:
                    self.running.remove(task)
                elif task.try_resume(wait, now_s):
                    progressed = True
                elif wait.deadline_s < self.deadline_s:
                    self.deadline_s = wait.deadline_s
