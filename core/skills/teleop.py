"""The skills that hand the arm to a leader."""

from ..messages import topics
from ..messages.teleop import Demonstrate, Teleoperate
from .registry import Operator, skill


@skill(needs=topics.TELEOPERATE, for_models=False)
async def follow_leader(robot: Operator) -> None:
    """Have the arm follow the leader arm, until this is cancelled or stopped. Only a person may."""
    await robot.call(topics.TELEOPERATE, Teleoperate(origin=robot.origin), robot.progress)


@skill(needs=topics.DEMONSTRATE, for_models=False)
async def demonstrate(robot: Operator, item: str, into: str | None = None, height_m: float = 0.03) -> None:
    """In simulation, have the scripted expert lift an item by `height_m`, or plug it into a port."""
    await robot.call(topics.DEMONSTRATE, Demonstrate(item=item, into=into, height_m=height_m))
