"""The skill of a robot that weeds."""

from ..messages import topics
from ..messages.weeding import RowLength, Weeded, WeedRow
from .registry import Operator, skill


@skill(needs=topics.WEED_ROW)
async def weed_row(robot: Operator, length_m: RowLength | None = None) -> Weeded:
    """Drive along the crop row ahead, and strike its weeds.

    Parameters
    ----------
    length_m
        For how many metres. By default until the row ends.
    """
    return await robot.call(topics.WEED_ROW, WeedRow(length_m=length_m, origin=robot.origin), robot.progress)
