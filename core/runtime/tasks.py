"""Timers, and sequences: coroutines that a node's own loop drives, on the node's clock."""

import math
from collections.abc import Callable, Coroutine, Generator
from dataclasses import dataclass
from inspect import CORO_CLOSED, getcoroutinestate
from typing import Any, NamedTuple, TypeVar

Sequence = Coroutine[Any, Any, Any]
Method = TypeVar("Method", bound=Callable[..., Sequence])

RESUMABLE = "__zenrig_resumable__"


def resumable(method: Method) -> Method:
    """Marks an `async def` method that a bookmark may name. Restoring a checkpoint calls no other."""
    setattr(method, RESUMABLE, True)
    return method


class Bookmark(NamedTuple):
    """A call that leads to the wait where a sequence is, and does all that the sequence has left to do."""

    method: Callable[..., Sequence]
    arguments: tuple[Any, ...]
    at_s: float
    counter: int  # the host's, from which a job gets its number


class Cancelled(BaseException):
    """Raised inside a sequence, at its `await`, when it is cancelled."""


@dataclass(frozen=True, slots=True)
class Wait:
    """The one thing that a sequence can await. It gives True on the condition, False on the deadline."""

    condition: Callable[[], object] | None
    deadline_s: float

    def __await__(self) -> Generator["Wait", bool, bool]:
        return (yield self)


@dataclass
class Timer:
    period_s: float
    handler: Callable[[], Any]
    due_s: float = math.inf


class Task:
    """A running sequence."""

    unsaved = ("_tasks", "_sequence", "waiting")
    waiting: Wait | None = None
    bookmark: Bookmark | None = None  # of the present wait
    contained = done = False  # contained: a bad message ends the sequence, and not the node

    @property
    def title(self) -> str:
        """The functions that it waits in, from the outermost."""
        names, sequence = [], self._sequence
        while code := getattr(sequence, "cr_code", None):
            names.append(code.co_qualname.replace(".<locals>", ""))
            sequence = getattr(sequence, "cr_await", None)
        return " > ".join(name for name in names if not name.startswith(("Host.", "GoalServer.")))

    def cancel(self) -> None:
        """Raise Cancelled in the sequence, so that its `finally` blocks run now."""
        # When a whole node is collected, Python closes its sequences in any order.
        if self.waiting is not None and getcoroutinestate(self._sequence) != CORO_CLOSED:
            self._advance(self._sequence.throw, Cancelled())

    def begin(self, tasks: "Tasks", sequence: Sequence) -> None:
        self._tasks, self._sequence = tasks, sequence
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
        tasks = self._tasks
        self.waiting, self.done = None, True
        self.bookmark = tasks.bookmark = None
        try:
            awaited = enter(argument)
        except (StopIteration, Cancelled) as end:
            # Its traceback leads back here. That cycle would keep each frame's arrays until a collection.
            tasks.bookmark = end.__traceback__ = None
            return
        if not isinstance(awaited, Wait):
            raise TypeError("a node can await only its own sleep, until, call and off_loop, not asyncio")
        self.waiting, self.done = awaited, False
        self.bookmark, tasks.bookmark = tasks.bookmark, None


class Tasks:
    """The sequences of one node. They resume in the order in which they began."""

    def __init__(self) -> None:
        self.running: list[Task] = []
        self.deadline_s = math.inf
        self.bookmark: Bookmark | None = None  # for the wait that the running sequence is about to reach

    def spawn(self, sequence: Sequence) -> Task:
        return self.take_up(Task(), sequence)

    def take_up(self, task: Task, sequence: Sequence) -> Task:
        self.running.append(task)
        task.begin(self, sequence)
        return task

    def abandon(self) -> None:
        """End every sequence. Their `finally` blocks run now, and may spawn more."""
        while self.running:
            self.running.pop().cancel()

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
