"""The skills that are made of several drives: routes, patrols and docking."""

from typing import Annotated

from pydantic import Field

from ..messages import topics
from ..messages.errands import (
    MAX_WAYPOINTS,
    Aside,
    Dock,
    Docked,
    Gap,
    Laps,
    Route,
    RouteResult,
    TagId,
    Wait,
)
from .base import Target
from .registry import Operator, skill

Waypoints = Annotated[tuple[Target, ...], Field(min_length=1, max_length=MAX_WAYPOINTS)]


@skill(needs=(topics.ROUTE, topics.GO_TO))
async def route(robot: Operator, waypoints: Waypoints, wait_s: Wait = 0.0) -> RouteResult:
    """Drive to each room, place or point in turn. It fails at the first that it can't reach.

    Parameters
    ----------
    waypoints
        Each is a room's or a place's name, or [x, y] in metres on the map.
    wait_s
        Seconds to stand at each.
    """
    request = Route(waypoints=waypoints, wait_s=wait_s, origin=robot.origin)
    return await robot.call(topics.ROUTE, request, robot.progress)


@skill(needs=(topics.ROUTE, topics.GO_TO))
async def patrol(
    robot: Operator, waypoints: Waypoints, laps: Laps | None = None, wait_s: Wait = 0.0
) -> RouteResult:
    """Drive round the waypoints, by default until cancelled. It skips those that it can't reach.

    Parameters
    ----------
    waypoints
        Each is a room's or a place's name, or [x, y] in metres on the map.
    laps
        How many rounds. Without it there is no end.
    wait_s
        Seconds to stand at each.
    """
    request = Route(waypoints=waypoints, laps=laps, wait_s=wait_s, skip_blocked=True, origin=robot.origin)
    return await robot.call(topics.ROUTE, request, robot.progress)


@skill(needs=topics.DOCK)
async def dock(robot: Operator, tag: TagId, gap_m: Gap | None = None, left_m: Aside = 0.0) -> Docked:
    """Drive up to an AprilTag, and stand squarely before it.

    Parameters
    ----------
    tag
        The tag's number.
    gap_m
        Metres between the tag and the body's front. By default the least that is safe.
    left_m
        Metres to the left of the tag's centre.
    """
    request = Dock(tag=tag, gap_m=gap_m, left_m=left_m, origin=robot.origin)
    return await robot.call(topics.DOCK, request, robot.progress)
