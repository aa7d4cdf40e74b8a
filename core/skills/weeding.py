"""The skill of a robot that weeds."""

from ..messages import topics
from ..messages.weeding import RowLength, Weeded, WeedRow
from .registry import Operator, skill


@skill
async def weed_row(robot: Operator, length_m: RowLength | None = None) -> Weeded:
    """Drive along the crop row ahead and strike its weeds, for `length_m` or until the row ends."""
    return await robot.call(topics.WEED_ROW, WeedRow(length_m=length_m, origin=robot.origin), robot.progress)
