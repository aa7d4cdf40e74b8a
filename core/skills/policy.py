"""The skills that hand the arm to a learned policy."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..messages import topics
from ..messages.policy import ActionCount, Duration, Line, Patience, PolicyRun, RunPolicy
from ..policy.source import NAME, located
from .registry import Operator, skill


@skill(needs=topics.RUN_POLICY, for_models=False)
async def run_policy(
    robot: Operator,
    policy: Annotated[Line, Field(min_length=1)],
    instruction: Line | None = None,
    duration_s: Duration | None = None,
    open_loop: bool = False,
    actions_per_look: ActionCount | None = None,
    patience_s: Patience | None = None,
) -> PolicyRun:
    """Have the arm follow a learned policy for a time, and then hold.

    Parameters
    ----------
    policy
        An ONNX file, a server's URL, a YAML file that describes a server, or a name in the robot file.
    instruction
        By default the only one that it was trained on.
    duration_s
        By default one and a half times its longest demonstration.
    open_loop
        Play each chunk blind, with no blending.
    actions_per_look
        By default 1, or in open loop the whole chunk.
    patience_s
        The longest wait for a reply.
    """
    request = RunPolicy(
        policy=located(policy, Path()),
        instruction=instruction,
        duration_s=duration_s,
        open_loop=open_loop,
        actions_per_look=actions_per_look,
        patience_s=patience_s,
        origin=robot.origin,
    )
    return await robot.call(topics.RUN_POLICY, request, robot.progress)


@skill(needs=topics.RUN_POLICY)
async def use_policy(
    robot: Operator, name: Annotated[str, Field(pattern=NAME)], instruction: Line | None = None
) -> PolicyRun:
    """Have the arm follow a learned policy that the robot's file names. Look afterwards whether it worked.

    Parameters
    ----------
    name
        A wrong one is refused with those that there are.
    instruction
        By default the only one that it was trained on.
    """
    return await run_policy(robot, name, instruction)
