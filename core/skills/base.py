"""The skills of a wheeled base."""

from typing import Annotated, Any

from pydantic import Field, ValidationError, WrapValidator

from ..errors import GoalFailed
from ..geometry import NonNegative, Point2, Pose2, Real
from ..messages import topics
from ..messages.message import Text
from ..messages.motion import EStop, Reset, SafetyStatus, Velocity
from ..messages.navigation import Arrival, GoTo, PoseEstimate, SetPose
from ..messages.topic import M, Topic
from ..runtime.heeding import sit_out_pause
from .registry import Operator, skill

PATIENCE_S = 3.0


def _explain_target(value: Any, validate: Any) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(
            f"expected a name, [x, y] or [x, y, yaw] in finite numbers, got {value!r:.60}"
        ) from None


Target = Annotated[Text | Point2 | Pose2, WrapValidator(_explain_target)]


@skill(needs=topics.GO_TO)
async def go_to(robot: Operator, target: Target) -> Arrival:
    """Drive to a room, a place or a point, round what is in the way.

    Parameters
    ----------
    target
        A room's or a place's name, or [x, y] or [x, y, yaw] on the map, in metres and radians.
    """
    return await robot.call(topics.GO_TO, GoTo(target=target, origin=robot.origin), robot.progress)


@skill(needs="base", for_models=False)
async def drive(
    robot: Operator,
    linear_mps: Real,
    angular_rps: Real = 0.0,
    duration_s: Annotated[float, Field(gt=0, le=600)] = 1.0,
) -> None:
    """Hold a velocity for a while. It fails if the safety gate is stopping the robot at the end.

    Parameters
    ----------
    linear_mps
        Forward speed; negative is backwards.
    angular_rps
        Radians a second; positive is to the left.
    duration_s
        For how many seconds.
    """
    status = robot.listen(topics.SAFETY)
    await newest(robot, topics.SAFETY)
    end_s = robot.now_s + duration_s
    try:
        while robot.now_s < end_s - 1e-6:
            left_s = end_s - robot.now_s
            await sit_out_pause(robot, robot.progress)
            end_s = robot.now_s + left_s
            command = Velocity(linear_mps=linear_mps, angular_rps=angular_rps, origin=robot.origin)
            robot.publish(topics.CMD_VELOCITY, command)
            await robot.sleep(min(0.05, end_s - robot.now_s))
        last = status.latest
    finally:
        robot.publish(topics.CMD_VELOCITY, Velocity(origin=robot.origin))
    if last and last.commanded_by == "person" != robot.origin:
        raise GoalFailed("a person is driving the robot")
    if last and (stop := last.intervention) and stop.action != "slow":
        raise GoalFailed(f"{stop.cause}; {stop.way_out}")


@skill(moves=False)
async def wait(robot: Operator, duration_s: NonNegative) -> None:
    """Do nothing for a while.

    Parameters
    ----------
    duration_s
        For how many seconds.
    """
    await robot.sleep(duration_s)


@skill(moves=False)
async def estop(robot: Operator, reason: Text = "") -> None:
    """Stop the robot in an emergency. It stays stopped until a person resets it.

    Parameters
    ----------
    reason
        Why, for that person.
    """
    await robot.call(topics.ESTOP, EStop(reason=reason, origin=robot.origin))


@skill(moves=False, for_models=False)
async def reset(robot: Operator) -> None:
    """Clear an e-stop or a latch. Only a person may."""
    await robot.call(topics.RESET, Reset(origin=robot.origin, given_s=robot.now_s))


@skill(needs=topics.SET_POSE, moves=False, for_models=False)
async def set_pose(robot: Operator, pose: Pose2 | None = None) -> None:
    """Tell the robot where it is.

    Parameters
    ----------
    pose
        [x, y, yaw] on the map, in metres and radians. Without it the robot searches the whole map.
    """
    await robot.call(topics.SET_POSE, SetPose(pose=pose))


@skill(needs=topics.POSE, moves=False)
async def where(robot: Operator) -> PoseEstimate:
    """Where the robot believes it is: [x, y, yaw] on the map, in metres and radians."""
    return await newest(robot, topics.POSE)


@skill(moves=False)
async def safety(robot: Operator) -> SafetyStatus:
    """What the safety gate is doing, and its last stops."""
    return await newest(robot, topics.SAFETY)


async def newest(robot: Operator, topic: Topic[M], timeout_s: float = PATIENCE_S) -> M:
    """A fresh message of a topic."""
    inbox = robot.listen(topic)
    await robot.until(lambda: inbox.fresh, timeout_s)
    if message := inbox.fresh:
        return message
    raise GoalFailed(f"nothing fresh came on {topic.name} in {timeout_s:g} s; see `zenrig status`")
