"""What a gamepad and a leader arm report, and who is asked to lead the arm."""

from typing import Annotated, Literal

from pydantic import Field

from ..geometry import Real
from .arm import Joints
from .message import Message, Origin, Record

Tilt = Annotated[float, Field(ge=-1, le=1)]
Travel = Annotated[float, Field(ge=0, le=1)]
# By position, so that one name serves every make: `south` is a DualSense's cross and an Xbox pad's A.
Button = Literal["south", "east", "west", "north", "l1", "r1", "select", "start"]


class PadState(Message):
    left_stick: tuple[Tilt, Tilt] = (0.0, 0.0)  # forward, left
    right_stick: tuple[Tilt, Tilt] = (0.0, 0.0)
    triggers: tuple[Travel, Travel] = (0.0, 0.0)  # left, right
    buttons: Annotated[tuple[Button, ...], Field(max_length=8)] = ()
    accel_mps2: tuple[Real, Real, Real] | None = None  # its noise shows that reports still arrive


class LeaderState(Message):
    """In the follower's joint values, whether or not the follower may go there."""

    q_rad: Joints
    opening: Travel  # of the trigger: 0 is closed


class Teleoperate(Record):
    origin: Origin = "program"  # only a person's counts


class Demonstrate(Record):
    item: Annotated[str, Field(min_length=1, max_length=100)]
    into: Annotated[str, Field(min_length=1, max_length=100)] | None = None  # a port; None: only lift it
    height_m: Annotated[float, Field(gt=0, le=0.5)] = 0.03
