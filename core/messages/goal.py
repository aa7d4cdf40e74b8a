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
    result: Result | None = None


class Goal(Generic[Request, Result]):
    """Work that takes time and ends with exactly one result.

    An exclusive goal replaces the one before it. A request that arrives late is ignored, unless the
    goal never `expires`.
    """

    def __init__(
        self,
        name: str,
        request: type[Request],
        result: type[Result],
        *,
        version: int = 1,
        exclusive: bool = True,
        expires: bool = True,
    ) -> None:
        self.name, self.exclusive, self.result = name, exclusive, result
        stale_s = 1.0 if expires else float("inf")
        self.requests = Topic(name, GoalRequest[request], version, 64, "control", stale_s=stale_s)
        self.status = Topic(f"{name}_status", GoalStatus[result], version, 64, "control")
