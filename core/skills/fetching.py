"""The skills of a base that carries an arm from table to table."""

from ..messages import topics
from ..messages.fetching import Fetch, Handled, Park, Parked, PutDown, Take
from ..messages.message import Text
from ..messages.perception import Word
from .registry import Operator, skill


@skill(needs=topics.FETCH)
async def fetch(robot: Operator, thing: Word, to: Text, source: Text | None = None) -> Handled:
    """Bring a thing from one table to another. It does all the driving, and the gripper must be empty.

    Parameters
    ----------
    thing
        Words such as "red cube".
    to
        The table to put it on, or the room that the table is in.
    source
        The table or room that it is in now. Without it, the robot searches its tables.
    """
    request = Fetch(thing=thing, to=to, source=source, origin=robot.origin)
    return await robot.call(topics.FETCH, request, robot.progress)


@skill(needs=topics.TAKE)
async def take(robot: Operator, thing: Word, source: Text | None = None) -> Handled:
    """Drive to a thing on a table, pick it up, and stow the arm with it. The gripper must be empty.

    Parameters
    ----------
    thing
        Words such as "red cube".
    source
        The table or room that it is in. Without it, the robot searches its tables, the nearest first.
    """
    return await robot.call(
        topics.TAKE, Take(thing=thing, source=source, origin=robot.origin), robot.progress
    )


@skill(needs=topics.PUT)
async def put(robot: Operator, to: Text | None = None) -> Handled:
    """Drive to a table, put what the gripper holds on a free spot of it, and stow the arm.

    Parameters
    ----------
    to
        The table, or the room that it is in. Without it, the table at which the robot is parked.
    """
    return await robot.call(topics.PUT, PutDown(to=to, origin=robot.origin), robot.progress)


@skill(needs=topics.PARK)
async def park(robot: Operator, table: Text) -> Parked:
    """Drive to a table and stand close before it, so that the camera sees it and the arm reaches it.

    Parameters
    ----------
    table
        The table, or the room that it is in.
    """
    return await robot.call(topics.PARK, Park(table=table, origin=robot.origin), robot.progress)
