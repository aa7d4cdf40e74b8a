"""Opening and closing a servo claw."""

from ..messages import topics
from ..messages.claw import ClawMoved, MoveClaw, Opening
from .registry import Operator, skill


@skill(needs=topics.MOVE_CLAW)
async def open_claw(robot: Operator, opening: Opening = 1.0) -> ClawMoved:
    """Open the claw. What it holds falls.

    Parameters
    ----------
    opening
        From 0, closed, to 1, fully open.
    """
    return await robot.call(topics.MOVE_CLAW, MoveClaw(opening=opening, origin=robot.origin))


@skill(needs=topics.MOVE_CLAW)
async def close_claw(robot: Operator, opening: Opening = 0.0) -> ClawMoved:
    """Close the claw, and keep the grip. It can't feel whether it holds anything.

    Parameters
    ----------
    opening
        From 0, closed, to 1, fully open. For a hard thing, stop a little inside its width.
    """
    return await robot.call(topics.MOVE_CLAW, MoveClaw(opening=opening, origin=robot.origin))
