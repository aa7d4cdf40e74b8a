"""Goals of a base that carries an arm from table to table. Tables go by their name, or by their room's."""

from ..geometry import Pose2
from .message import Origin, Record, Text
from .perception import Thing, Word


class Park(Record):
    table: Text
    origin: Origin = "program"


class Parked(Record):
    table: Text
    pose: Pose2  # by the robot's own estimate
    gap_m: float  # between the body's front and the table, by the lidar


class Take(Record):
    thing: Word
    source: Text | None = None  # None: it searches the tables
    origin: Origin = "program"


class PutDown(Record):
    to: Text | None = None  # None: the table at which it is parked
    origin: Origin = "program"


class Fetch(Take):
    to: Text


class Handled(Record):
    thing: Thing  # as it was last seen on the table, in the arm's frame as that was then
    table: Text  # that it was taken from, or put on
