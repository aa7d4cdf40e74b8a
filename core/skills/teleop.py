"""The skill that hands the arm to a leader."""

from ..messages import topics
from ..messages.teleop import Teleoperate
from .registry import Operator, skill


@skill(needs=topics.TELEOPERATE, for_models=False)
async def follow_leader(robot: Operator) -> None:
    """Have the arm follow the leader arm, until this is cancelled or stopped. Only a person may."""
    await robot.call(topics.TELEOPERATE, Teleoperate(origin=robot.origin), robot.progress)
