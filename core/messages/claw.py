"""A claw on one hobby servo."""

from typing import Annotated

from pydantic import Field

from .message import Message, Origin, Record

Opening = Annotated[float, Field(ge=0, le=1)]  # 0 is closed and 1 is open


class ClawState(Message):
    """What the servo is told. It reports nothing itself."""

    opening: Opening | None = None  # None: it gets no pulses, and is limp


class MoveClaw(Record):
    opening: Opening
    origin: Origin = "program"


class ClawMoved(Record):
    opening: Opening | None  # None: not known
