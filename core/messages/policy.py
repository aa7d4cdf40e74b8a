"""The goal that has an arm follow a learned policy."""

from typing import Annotated

from pydantic import Field

from ..geometry import NonNegative
from .message import Count, Origin, Record

MAX_RUN_S = 600.0

Line = Annotated[str, Field(max_length=1000)]
Duration = Annotated[float, Field(gt=0, le=MAX_RUN_S)]
Patience = Annotated[float, Field(ge=0.1, le=120)]
ActionCount = Annotated[int, Field(ge=1, le=500)]


class RunPolicy(Record):
    policy: Annotated[Line, Field(min_length=1)]  # a name in the robot file, a whole path or a URL
    instruction: Line | None = None
    duration_s: Duration | None = None
    open_loop: bool = False
    actions_per_look: ActionCount | None = None
    patience_s: Patience | None = None
    origin: Origin = "program"


class PolicyRun(Record):
    """The time has run out. Whether the task is done, the policy does not say."""

    instruction: Line
    duration_s: NonNegative
    played: Count  # replies
    late: Count  # those that were dropped for their age
    refused: Count  # and those that failed or were unusable
    delay_s: NonNegative  # from the pictures to a reply that was played: the median
    stop_and_go: bool  # at the end
