"""What a model may call: the robot's skills, and three ways to end a task."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import ConfigError
from ..messages.agent import Outcome

if TYPE_CHECKING:
    from .task import Task

Run = Callable[["Task"], Awaitable[Any]]


@dataclass(frozen=True)
class Tool:
    """`bind` checks the arguments and raises ConfigError. What it gives may raise GoalFailed."""

    name: str
    description: str
    parameters: dict[str, Any]  # a strict JSON schema
    moves: bool
    bind: Callable[[dict[str, Any]], Run]
    reads: bool = False  # it changes nothing, so a question may use it
    for_models: bool = True
    strict: bool = True  # the schema is one that an endpoint can enforce


class Ending(NamedTuple):
    """The result of a tool that ends the task."""

    outcome: Outcome
    text: str


def _ending(name: str, outcome: Outcome, argument: str, description: str) -> Tool:
    def bind(arguments: dict[str, Any]) -> Run:
        text = arguments.get(argument)
        if not isinstance(text, str) or not text.strip():
            raise ConfigError(f"{name} takes one argument, `{argument}`, in words")

        async def run(_: "Task") -> Ending:
            return Ending(outcome, text.strip())

        return run

    fields = {"properties": {argument: {"type": "string"}}, "required": [argument]}
    return Tool(
        name, description, {"type": "object", **fields, "additionalProperties": False}, False, bind, True
    )


ENDINGS = {
    tool.name: tool
    for tool in (
        _ending("finish", "done", "summary", "End the task once it is done, or answer the question."),
        _ending("give_up", "failed", "reason", "End a task that can't be done, or that a rule forbids."),
        _ending(
            "ask_person", "asked", "question", "End the task with a question, if the request is unclear."
        ),
    )
}
