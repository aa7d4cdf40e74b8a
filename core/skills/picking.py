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


@skill
async def pick(robot: Operator, thing: Meant) -> Picked:
    """Take hold of a thing and lift it. Name it by words such as "red cube", by its id, or as [x, y]."""
    return await robot.call(topics.PICK, Pick(thing=thing, origin=robot.origin), robot.progress)


@skill
async def place(robot: Operator, on: Meant | None = None, at: Spot | None = None) -> Put:
    """Put what is held on a thing, on a free spot of a mat or a tray, or at [x, y]."""
    if (to := at if on is None else on) is None or None not in (on, at):
        raise GoalFailed("place takes either `on` a thing or `at` [x, y]")
    return await robot.call(topics.PLACE, Place(to=to, origin=robot.origin), robot.progress)


@skill
async def push(robot: Operator, thing: Meant, to: Meant) -> Put:
    """Slide a thing with closed fingers to [x, y], onto a mat, or up to another thing."""
    return await robot.call(topics.PUSH, Push(thing=thing, to=to, origin=robot.origin), robot.progress)
