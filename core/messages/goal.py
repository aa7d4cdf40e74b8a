"""What a goal is: a pair of topics, one for requests and one for their status."""

from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from .message import Message, Record, Text
from .topic import Topic

Request = TypeVar("Request", bound=Record)
Result = TypeVar("Result", bound=Record)
GoalId = Annotated[str, Field(min_length=1, max_length=100)]


class Done(Record):
    """The result of a goal that has nothing to add."""


class GoalRequest(Message, Generic[Request]):
    """Repeated until the result comes. Once the server has answered, `request` is left out."""

    id: GoalId
    request: Request | None = None
    cancel: bool = False


class GoalStatus(Message, Generic[Result]):
    id: GoalId
    state: Literal["running", "succeeded", "failed"]
    text: Text = ""  # the progress, or the reason for a failure
    interrupted: bool = False  # it failed because it was cancelled or replaced
    result: Result | None = None


class Goal(Generic[Request, Result]):
    """Work that takes time and ends with exactly one result.

    An exclusive goal replaces the one before it. A `repeatable` one is safe to run twice, so it runs for
    every request, however late; any other ignores late and repeated requests.

    A goal that moves the robot says what it does `on_pause`, and a stop then ends it. "restart": its method
    is cancelled, and runs again on `resume`. "wait": it runs on, since the goals that it calls wait.
    """

    def __init__(
        self,
        name: str,
        request: type[Request],
        result: type[Result],
        *,
        version: int = 1,
        exclusive: bool = True,
        repeatable: bool = False,
        on_pause: Literal["restart", "wait"] | None = None,
        max_bytes: int = 2**15,
    ) -> None:
        self.name, self.exclusive, self.repeatable, self.result = name, exclusive, repeatable, result
        self.on_pause = on_pause
        stale_s = float("inf") if repeatable else 1.0
        self.requests = Topic(
            name, GoalRequest[request], version, 64, "control", stale_s=stale_s, max_bytes=max_bytes
        )
        self.status = Topic(f"{name}_status", GoalStatus[result], version, 64, "control", max_bytes=max_bytes)
