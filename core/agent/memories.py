"""What an agent's memory holds. Times are Unix seconds."""

import math
from typing import Literal

from ..geometry import Point2
from ..messages.message import Record

Kind = Literal["user", "agent", "fact", "seen"]


class Entry(Record):
    id: int
    kind: Kind
    thread: str  # of a turn
    name: str  # a turn's speaker, a fact's key, or the thing seen
    text: str  # the words said, the fact's value, or where the thing was
    at: float  # of a sighting: the last time at this place
    point_m: Point2 | None = None  # of a sighting: on the map, or before a bolted arm
    gone_at: float | None = None  # when its place was first seen empty
    person: str = ""  # on a chat app, whose turn or fact it is


class ThreadInfo(Record):
    name: str
    turns: int
    last_at: float
    title: str  # how it began


class Sighting(Record):
    name: str
    where: str
    point_m: Point2 | None  # None: in the gripper, or the robot was lost
    at: float
    within_m: float = 0.0  # a sighting this near is of the same thing, unmoved
    gone: bool = False  # its place is in view, and empty

    def is_at(self, where: str, point_m: Point2 | None) -> bool:
        near = not (point_m and self.point_m) or math.dist(point_m, self.point_m) <= self.within_m
        return near and where == self.where
