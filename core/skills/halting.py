"""Stop, pause and resume. They go straight to the safety gate, on every robot."""

from typing import Literal

from ..messages import topics
from ..messages.motion import HaltRequest
from ..runtime.heeding import STATUS_S, halt_of
from .registry import Operator, skill


async def _ask(robot: Operator, action: Literal["stop", "pause", "resume"]) -> None:
    safety = robot.listen(topics.SAFETY)
    halt = await robot.call(topics.HALT, HaltRequest(action=action, origin=robot.origin, given_s=robot.now_s))
    # The caller's next order must find it in the status.
    await robot.until(lambda: safety.latest and (seen := halt_of(robot)) and seen.at_s >= halt.at_s, STATUS_S)


@skill(moves=False)
async def stop(robot: Operator) -> None:
    """Stop all motion now and end every task, whoever asked for it. A new order needs no reset."""
    await _ask(robot, "stop")


@skill(moves=False)
async def pause(robot: Operator) -> None:
    """Hold all motion now, and keep the task for `resume`."""
    await _ask(robot, "pause")


@skill(moves=False)
async def resume(robot: Operator) -> None:
    """Go on with what was paused. Only a person may end a person's pause or stop."""
    await _ask(robot, "resume")
