"""Goals that are made of several drives: routes, and docking."""

from typing import Annotated

from pydantic import Field

from ..geometry import Point2, Pose2
from .message import Count, Origin, Record, Text

MAX_WAYPOINTS = 500

Laps = Annotated[int, Field(ge=1, le=10**9)]
Wait = Annotated[float, Field(ge=0, le=86_400)]
TagId = Annotated[int, Field(ge=0, le=586)]
Gap = Annotated[float, Field(ge=0, le=2)]
Aside = Annotated[float, Field(ge=-0.5, le=0.5)]


class Route(Record):
    waypoints: Annotated[tuple[Text | Point2 | Pose2, ...], Field(min_length=1, max_length=MAX_WAYPOINTS)]
    laps: Laps | None = 1  # None: until it is cancelled
    wait_s: Wait = 0.0  # at each waypoint
    skip_blocked: bool = False
    origin: Origin = "program"


class RouteResult(Record):
    reached: Count
    skipped: Count
    last_goal_m: Point2 | None = None  # where it stands; None if the last waypoint was skipped
    last_skip: Text = ""  # which waypoint, and why


class Dock(Record):
    tag: TagId
    gap_m: Gap | None = None  # from the body's front; None: the gate's least
    left_m: Aside = 0.0  # of the tag's centre, as the robot faces it
    origin: Origin = "program"


class Docked(Record):
    tag: TagId
    tag_from_dock: Pose2  # where the base should stand
    error: Pose2  # the base in the frame of the docked pose, by the robot's own measurement
    attempts: Count
