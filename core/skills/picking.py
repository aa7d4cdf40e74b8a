"""The skills that handle things on the table."""

from typing import Annotated, Any

from pydantic import ValidationError, WrapValidator

from ..errors import GoalFailed
from ..messages import topics
from ..messages.picking import Pick, Picked, Place, Push, Put, Spot, Which
from .registry import Operator, skill


def _explain(value: Any, validate: Any) -> Any:
    try:
        if not isinstance(value, bool):
            return validate(value)
    except ValidationError:
        pass
    raise ValueError(f"expected a few words, a thing's id, or [x, y] in metres, got {value!r:.60}")


Meant = Annotated[Which, WrapValidator(_explain)]


@skill(needs=(topics.PICK, topics.OBSERVE, topics.MOVE))
async def pick(robot: Operator, thing: Meant) -> Picked:
    """Find a thing on the table, take hold of it and lift it. The gripper must be empty.

    Parameters
    ----------
    thing
        Words such as "red cube", an id from `observe`, or [x, y] in metres from the arm's base.
    """
    return await robot.call(topics.PICK, Pick(thing=thing, origin=robot.origin), robot.progress)


@skill(needs=(topics.PLACE, topics.OBSERVE, topics.MOVE))
async def place(robot: Operator, on: Meant | None = None, at: Spot | None = None) -> Put:
    """Put down what the gripper holds. Give either `on` or `at`.

    Parameters
    ----------
    on
        The thing, mat or tray to put it on or in: words such as "tray", or an id.
    at
        [x, y] on the table, in metres from the arm's base: x forward, y left.
    """
    if (to := at if on is None else on) is None or None not in (on, at):
        raise GoalFailed("place takes either `on` a thing or `at` [x, y]")
    return await robot.call(topics.PLACE, Place(to=to, origin=robot.origin), robot.progress)


@skill(needs=(topics.PUSH, topics.OBSERVE, topics.MOVE))
async def push(robot: Operator, thing: Meant, to: Meant) -> Put:
    """Slide a thing over the table with closed fingers.

    Parameters
    ----------
    thing
        Words such as "red cube", an id from `observe`, or [x, y] in metres from the arm's base.
    to
        A mat to push it onto or a thing to push it up to, by words or id; or [x, y] in metres.
    """
    return await robot.call(topics.PUSH, Push(thing=thing, to=to, origin=robot.origin), robot.progress)
