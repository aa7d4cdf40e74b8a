"""A plan: a graph of steps, and what has come of each."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from ..agent.interruption import MAX_CHARACTERS
from ..config import Config
from ..errors import unknown_name
from ..messages.message import Record

MAX_STEPS = 40
GO = "go to "

Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CHARACTERS)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
# interrupted: the host ended under it. missed: it was too late to begin.
State = Literal["waiting", "running", "done", "failed", "stopped", "interrupted", "missed"]
OPEN: tuple[State, ...] = ("waiting", "running")


class Step(Config):
    do: Sentence = Field(description="An order or a question in plain words, such as 'go to the hall'.")
    id: Label | None = Field(default=None, description="Its name in `after`. Null means its number, from 1.")
    after: tuple[Label, ...] | None = Field(
        default=None,
        max_length=MAX_STEPS,
        description="Steps that must succeed first. Null means the one before.",
    )
    photo: bool = Field(default=False, description="Then take a picture for the report.")
    ask: Sentence | None = Field(default=None, description="A question for the model about that picture.")


def _spelt_out(step: Any) -> Any:
    if isinstance(step, dict) and isinstance(step.get("after"), str | int):
        return step | {"after": [step["after"]]}
    return {"do": step} if isinstance(step, str) else step


def linked(steps: Sequence[Step]) -> tuple[Step, ...]:
    """With every `id` and `after` filled in. A graph that can't be run raises ValueError."""
    ids = [step.id or str(number) for number, step in enumerate(steps, 1)]
    if twice := [one for one in ids if ids.count(one) > 1]:
        raise ValueError(f"two steps have the id {twice[0]!r}")
    graph = {
        ids[index]: tuple(ids[index - 1 : index]) if step.after is None else step.after
        for index, step in enumerate(steps)
    }
    if unknown := [one for after in graph.values() for one in after if one not in graph]:
        raise ValueError(unknown_name("step", unknown[0], ids))
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as cycle:
        raise ValueError(f"steps wait for each other: {' -> '.join(cycle.args[1])}") from None
    return tuple(
        step.model_copy(update={"id": one, "after": graph[one]}) for one, step in zip(ids, steps, strict=True)
    )


def legs(places: Iterable[str], ask: str | None) -> list[Step]:
    """No leg of a patrol depends on another, so a blocked one costs only its own picture."""
    return [Step(do=GO + place, after=(), photo=True, ask=ask) for place in places]


Steps = Annotated[
    tuple[Annotated[Step, BeforeValidator(_spelt_out)], ...],
    Field(min_length=1, max_length=MAX_STEPS),
    AfterValidator(linked),
]


class Progress(Record):
    step: Step  # linked
    state: State | Literal["skipped"] = "waiting"
    result: str = ""
    seen: str = ""
    picture: str = ""  # a file's name
    files: tuple[str, ...] = ()  # that came with the result


class Plan(Record):
    number: int = 0  # the store gives it
    name: str
    steps: tuple[Progress, ...] = ()
    state: State = "waiting"
    note: str = ""  # a reminder's text, or why it ended early
    due_s: float  # Unix time; when it was asked for, or its event fell due
    zone: str = "UTC"
    late_s: float | None = None  # how long its start, and each step, may be kept waiting; None: any time
    quiet: bool = False  # the owner hears only of trouble
    thread: str = "main"  # it gets the report
    scheduled: bool = False
    direct: bool = False  # its orders go straight to the robot, so that no model can talk one into a success

    @property
    def resumable(self) -> bool:
        return self.state not in (*OPEN, "done")

    def next_step(self) -> int | None:
        """The first that waits for no other."""
        done = {one.step.id for one in self.steps if one.state == "done"}
        ready = (one.state == "waiting" and done.issuperset(one.step.after or ()) for one in self.steps)
        return next((index for index, is_ready in enumerate(ready) if is_ready), None)

    def with_step(self, index: int, **changes: Any) -> Self:
        steps = list(self.steps)
        steps[index] = steps[index].model_copy(update=changes)
        return self.model_copy(update={"steps": tuple(steps), "state": "running"})

    def finished(self) -> Self:
        """When there is no next step. Those that still wait do so for one that failed."""
        steps = self._restated({"waiting": "skipped"})
        state = "done" if all(one.state == "done" for one in steps) else "failed"
        return self.model_copy(update={"steps": steps, "state": state})

    def cut_short(self, state: State, why: str) -> Self:
        return self.model_copy(
            update={"steps": self._restated({"running": state}), "state": state, "note": why}
        )

    def resumed(self, now_s: float) -> Self:
        """Steps that are done stay done."""
        steps = tuple(one if one.state == "done" else Progress(step=one.step) for one in self.steps)
        return self.model_copy(
            update={"steps": steps, "state": "waiting", "note": "", "due_s": now_s, "quiet": False}
        )

    def _restated(self, states: dict[str, str]) -> tuple[Progress, ...]:
        return tuple(one.model_copy(update={"state": states.get(one.state, one.state)}) for one in self.steps)
