"""Short moves of a wheeled base, measured by its wheels. They need no map, and go round nothing."""

import math
from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from ..errors import GoalFailed
from ..geometry import Pose2
from ..messages import topics
from ..messages.motion import Velocity
from ..runtime.heeding import sit_out_pause
from .base import newest
from .registry import Operator, skill

PERIOD_S, GAIN_PER_S = 0.05, 2.0
STUCK_STEPS = 40
# A step of odometry beyond these is a restart or a fault, and no motion.
MAX_STEP_M, MAX_STEP_RAD = 0.5, 1.0


@skill(needs="base")
async def drive_by(robot: Operator, distance_m: Annotated[float, Field(ge=-5, le=5)]) -> None:
    """Drive slowly straight ahead, or backwards if the distance is negative. It goes round nothing.

    Parameters
    ----------
    distance_m
        Metres. To reach a place, use `go_to`.
    """

    def command(left_m: float) -> Velocity:
        return Velocity(linear_mps=min(max(GAIN_PER_S * left_m, -0.15), 0.25), origin=robot.origin)

    await _cover(robot, distance_m, 0.005, lambda step: step.x_m, command)


@skill(needs="base")
async def turn_by(robot: Operator, angle_rad: Annotated[float, Field(ge=-6.3, le=6.3)]) -> None:
    """Turn the base on the spot: to the left, or to the right if the angle is negative.

    Parameters
    ----------
    angle_rad
        Radians: 1.57 is a quarter turn.
    """

    def command(left_rad: float) -> Velocity:
        return Velocity(angular_rps=min(max(GAIN_PER_S * left_rad, -0.6), 0.6), origin=robot.origin)

    await _cover(robot, angle_rad, 0.015, lambda step: step.yaw_rad, command)


async def _cover(
    robot: Operator,
    left: float,
    tolerance: float,
    part_of: Callable[[Pose2], float],
    command: Callable[[float], Velocity],
) -> None:
    status = robot.listen(topics.SAFETY)
    last, least, idle = (await newest(robot, topics.ODOMETRY)).pose, math.inf, 0
    try:
        while abs(left) > tolerance:
            await sit_out_pause(robot, robot.progress)
            robot.publish(topics.CMD_VELOCITY, command(left))
            await robot.sleep(PERIOD_S)
            pose = (await newest(robot, topics.ODOMETRY)).pose
            step, last = last.inverse() @ pose, pose
            if math.hypot(step.x_m, step.y_m) > MAX_STEP_M or abs(step.yaw_rad) > MAX_STEP_RAD:
                raise GoalFailed("the odometry jumped, so the move can't be measured")
            left -= part_of(step)
            least, idle = (abs(left), 0) if abs(left) < least - tolerance else (least, idle + 1)
            if (now := status.latest) and now.commanded_by == "person" != robot.origin:
                raise GoalFailed("a person is driving the robot")
            if idle > STUCK_STEPS:
                stop = now and now.intervention
                raise GoalFailed(f"{stop.cause}; {stop.way_out}" if stop else "the base does not move")
    finally:
        robot.publish(topics.CMD_VELOCITY, Velocity(origin=robot.origin))
