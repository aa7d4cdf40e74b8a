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


HaltAction = Literal["stop", "pause", "resume", "order"]  # a new order ends a halt and resumes nothing


Via = Annotated[str, Field(max_length=32, exclude_if=lambda name: not name)]  # a hosted agent's name


class HaltRequest(Record):
    action: HaltAction
    origin: Origin = "program"
    given_s: float = 0.0  # an order, or a resume that gives it, ends no halt that came after it
    via: Via = ""  # a person who speaks through it may be far from the robot


class Halt(Record):
    """The last word on stopping and pausing."""

    action: HaltAction
    origin: Origin
    at_s: float
    stopped_s: float | None = None  # of the last stop, for whoever missed it
    via: Via = ""  # unless a person has also halted the robot in another way

    @property
    def holds(self) -> bool:
        return self.action in ("stop", "pause")

    def yields_to(self, origin: Origin, via: str = "") -> bool:
        return self.origin != "person" or (origin == "person" and via in ("", self.via))

    @property
    def refusal(self) -> str:
        who = "a person's" if self.origin == "person" else "a"
        done = "stopped" if self.action == "stop" else "paused"
        return f"a {self.origin} {done} the robot; it stays so until {who} new order or `resume`"


Device = Annotated[str, Field(max_length=100)]  # a section of the robot file, or "NAME camera"
Cause = Annotated[str, Field(max_length=1000)]  # what is wrong, and what to do about it


class DeviceReport(Message):
    """From a driver: repeated while its device fails, and once with no cause when it is back."""

    device: Device
    cause: Cause


class Trouble(Record):
    device: Device
    cause: Cause

    def __str__(self) -> str:
        return f"the {self.device} is silent: {self.cause}"


class SafetyStatus(Message):
    linear_mps: Real  # what went to the motors
    angular_rps: Real
    commanded_by: Origin | None = None  # None: no command is in force
    intervention: Intervention | None = None  # the one in force
    latch: Intervention | None = None  # an e-stop or a near miss, until a person resets it
    halt: Halt | None = None
    recent_stops: Annotated[tuple[Intervention, ...], Field(max_length=8)] = ()  # the newest last
    # Every device that fails now, whether or not that stops the robot.
    troubles: Annotated[tuple[Trouble, ...], Field(max_length=16, exclude_if=lambda some: not some)] = ()


class EStop(Record):
    reason: Text = ""
    origin: Origin = "program"


class Reset(Record):
    origin: Origin = "program"  # only a person's counts
    given_s: float = 0.0  # it clears no later latch, however often it is repeated; 0: the message's stamp
