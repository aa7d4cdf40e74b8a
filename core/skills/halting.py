"""Stop, pause and resume. They go straight to the safety gate, on every robot."""

from ..messages import topics
from ..messages.message import Origin
from ..messages.motion import HaltAction, HaltRequest
from ..runtime.heeding import STATUS_S, halt_of
from .registry import Operator, skill


async def ask_gate(robot: Operator, action: HaltAction, origin: Origin, via: str = "") -> None:
    safety = robot.listen(topics.SAFETY)
    request = HaltRequest(action=action, origin=origin, given_s=robot.now_s, via=via)
    halt = await robot.call(topics.HALT, request)
    # The caller's next order must find it in the status.
    await robot.until(lambda: safety.latest and (seen := halt_of(robot)) and seen.at_s >= halt.at_s, STATUS_S)


@skill(moves=False)
async def stop(robot: Operator) -> None:
    """Stop all motion now and end every task, whoever asked for it. A new order needs no reset."""
    await ask_gate(robot, "stop", robot.origin)


@skill(moves=False)
async def pause(robot: Operator) -> None:
    """Hold all motion now, and keep the task for `resume`."""
    await ask_gate(robot, "pause", robot.origin)


@skill(moves=False)
async def resume(robot: Operator) -> None:
    """Go on with what was paused. Only a person may end a person's pause or stop."""
    await ask_gate(robot, "resume", robot.origin)
