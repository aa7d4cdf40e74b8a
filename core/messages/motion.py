"""Commands to the base, and what the safety gate made of them."""

from typing import Annotated, Literal

from pydantic import Field

from ..geometry import Real
from .message import Message, Origin, Record, Text


class Velocity(Message):
    """A wish to move, which expires. A person's outranks any other."""

    linear_mps: Real = 0.0
    angular_rps: Real = 0.0
    origin: Origin = "program"


class Intervention(Record):
    """The one record of why the robot is slower than asked."""

    rule: Text
    action: Literal["slow", "stop", "latch"]
    cause: Text  # in plain words
    measured: Real | None = None
    limit: Real | None = None
    unit: Text = ""
    way_out: Text
    at_s: float = 0.0  # when it began

    @property
    def refusal(self) -> str:
        """Of a latch: why a goal fails."""
        return f"the robot is latched: {self.cause}; {self.way_out}"


class SafetyStatus(Message):
    linear_mps: Real  # what went to the motors
    angular_rps: Real
    commanded_by: Origin | None = None  # None: no command is in force
    intervention: Intervention | None = None  # the one in force
    latch: Intervention | None = None  # an e-stop or a near miss, until a person resets it
    recent_stops: Annotated[tuple[Intervention, ...], Field(max_length=8)] = ()  # the newest last


class EStop(Record):
    reason: Text = ""
    origin: Origin = "program"


class Reset(Record):
    origin: Origin = "program"  # only a person's counts
