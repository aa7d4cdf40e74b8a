"""Goals that handle things: pick, place and push."""

from typing import Annotated

from pydantic import Field

from ..geometry import Point2
from .arm import Held, Width
from .message import Count, Origin, Record
from .perception import Thing, Word

Metres = Annotated[float, Field(ge=-100, le=100)]
Spot = tuple[Metres, Metres]  # on the table
Which = Count | Word | Spot  # a thing's id, words for it, or where it is


class Pick(Record):
    thing: Which
    origin: Origin = "program"


class Picked(Record):
    thing: Thing  # as it was last seen on the table
    width_m: Width  # by the gripper
    attempts: Count


class Place(Record):
    to: Which
    origin: Origin = "program"


class Push(Record):
    thing: Which
    to: Which
    origin: Origin = "program"


class Put(Record):
    """Where a thing was placed or pushed to."""

    thing: Thing  # as it was seen afterwards
    goal_m: Point2
    miss_m: float  # by the camera
    strokes: Count = 0


class Grip(Record):
    """What the fingers hold."""

    thing: Thing | None  # None: they were closed by hand on something that no camera had seen
    held: Held
    width_m: Width
