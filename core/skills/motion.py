"""The skills that move an arm. Positions are the fingertips', in the arm's base frame."""

import math
from typing import Annotated, Any

from pydantic import Field

from ..messages import topics
from ..messages.arm import Axis, Jog, Joints, Move, Moved, PoseName, Replay, Share, Step, Taught, Teach, Width
from ..messages.goal import Done
from ..space import Point3
from .registry import Operator, skill

Offset = Annotated[float, Field(ge=-10, le=10)]
DOWN = (0.0, 0.0, -1.0)


async def _step(robot: Operator, **fields: Any) -> Moved:
    return await robot.call(topics.MOVE, Move(steps=(Step(**fields),), origin=robot.origin), robot.progress)


@skill(needs=topics.MEASURE_ARM, moves=False)
async def joints(robot: Operator) -> Moved:
    """The arm's joint values, where its tool is, and whether it grips something."""
    return await robot.call(topics.MEASURE_ARM, Done())


@skill(needs=topics.MOVE)
async def move(
    robot: Operator, xyz_m: Point3, down: bool = True, straight: bool = False, speed: Share = 1.0
) -> Moved:
    """Move the fingertips to a point, round what is in the way. To take hold of a thing, use `pick`.

    Parameters
    ----------
    xyz_m
        [x, y, z] in metres from the arm's base: x forward, y left, z up.
    down
        Keep the tool pointing down. Otherwise it may tilt.
    straight
        Keep to a straight line.
    speed
        A share of the arm's top speed.
    """
    approach = DOWN if down else None
    return await _step(robot, xyz_m=xyz_m, approach=approach, straight=straight, speed=speed, precise=True)


@skill(needs=topics.MOVE)
async def move_by(robot: Operator, offset_m: tuple[Offset, Offset, Offset], speed: Share = 1.0) -> Moved:
    """Move the fingertips on a straight line, from where they are.

    Parameters
    ----------
    offset_m
        [forward, left, up] in metres: [0, 0, 0.05] is 5 cm up.
    speed
        A share of the arm's top speed.
    """
    xyz_m = tuple(map(sum, zip((await joints(robot)).xyz_m, offset_m, strict=True)))
    return await _step(robot, xyz_m=xyz_m, straight=True, speed=speed, precise=True)


@skill(needs=topics.MOVE)
async def move_joints(robot: Operator, q_rad: Joints, speed: Share = 1.0) -> Moved:
    """Move to joint values, round what is in the way.

    Parameters
    ----------
    q_rad
        One for each joint from the base on, in radians; metres for a sliding joint.
    speed
        A share of the arm's top speed.
    """
    return await _step(robot, q_rad=q_rad, speed=speed, precise=True)


@skill(needs=(topics.MOVE, "gripper"))
async def turn(
    robot: Operator, angle_rad: Annotated[float, Field(ge=-3.1, le=3.1)], speed: Share = 1.0
) -> Moved:
    """Turn the hand about its own axis.

    Parameters
    ----------
    angle_rad
        Radians, clockwise as seen from the wrist.
    speed
        A share of the arm's top speed.
    """
    now = await joints(robot)
    (a, b, c), (x, y, z) = now.approach, now.across
    left = (b * z - c * y, c * x - a * z, a * y - b * x)
    across = [
        math.cos(angle_rad) * u + math.sin(angle_rad) * v for u, v in zip(now.across, left, strict=True)
    ]
    return await _step(robot, across=across, straight=True, speed=speed, precise=True)


@skill(needs=(topics.MOVE, "gripper"))
async def open(robot: Operator, width_m: Width | None = None) -> Moved:
    """Open the gripper. What it holds falls, so use `place` to put a thing down.

    Parameters
    ----------
    width_m
        Metres between the fingers. By default it opens fully.
    """
    return await _step(robot, width_m=(await joints(robot)).max_width_m if width_m is None else width_m)


@skill(needs=(topics.MOVE, "gripper"))
async def close(robot: Operator) -> Moved:
    """Close the gripper until it stalls, and keep the grip."""
    return await _step(robot, grip=True)


@skill(needs=topics.MOVE)
async def home(robot: Operator, speed: Share = 1.0) -> Moved:
    """Move the arm to its home pose, clear of the cameras' view.

    Parameters
    ----------
    speed
        A share of the arm's top speed.
    """
    return await _step(robot, home=True, speed=speed)


@skill(needs=topics.END_JOG, for_models=False)
async def jog(
    robot: Operator,
    axis: Axis,
    speed: Annotated[float, Field(ge=-1, le=1)] = 0.5,
    duration_s: Annotated[float, Field(gt=0, le=60)] = 0.5,
) -> Moved:
    """Move the arm slowly along one axis. It ends early at a limit.

    Parameters
    ----------
    axis
        x, y, z, roll, grip, or a joint's number from 0.
    speed
        A signed share of the jogging speed.
    duration_s
        For how many seconds.
    """
    await joints(robot)  # the mover is then known to listen
    end_s = robot.now_s + duration_s
    try:
        while robot.now_s < end_s - 1e-6:
            robot.publish(topics.CMD_JOG, Jog(axis=axis, speed=speed, origin=robot.origin))
            await robot.sleep(min(0.05, end_s - robot.now_s))
    finally:
        robot.publish(topics.CMD_JOG, Jog(axis=axis, speed=0, origin=robot.origin))
    return await robot.call(topics.END_JOG, Done())


@skill(needs=topics.TEACH, moves=False, for_models=False)
async def teach(robot: Operator, name: PoseName, append: bool = False) -> Taught:
    """Keep the arm's present pose under a name. Appending makes a sequence, the gripper included."""
    return await robot.call(topics.TEACH, Teach(name=name, action="append" if append else "set"))


@skill(needs=topics.REPLAY)
async def replay(robot: Operator, name: PoseName, speed: Share = 1.0) -> Moved:
    """Move to a taught pose, or through a taught sequence.

    Parameters
    ----------
    name
        One of those that `taught` lists.
    speed
        A share of the arm's top speed.
    """
    return await robot.call(
        topics.REPLAY, Replay(name=name, speed=speed, origin=robot.origin), robot.progress
    )


@skill(needs=topics.TEACH, moves=False, for_models=False)
async def forget(robot: Operator, name: PoseName) -> Taught:
    """Delete a taught pose or sequence."""
    return await robot.call(topics.TEACH, Teach(name=name, action="forget"))


@skill(needs=topics.TEACH, moves=False)
async def taught(robot: Operator) -> Taught:
    """The taught names, and how many poses each has."""
    return await robot.call(topics.TEACH, Teach())
