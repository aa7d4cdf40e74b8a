"""The simulator's truth. Only simulated drivers, scoring and display may read it."""

from typing import Annotated

from pydantic import Field

from ..geometry import Pose2, Positive, Real
from .message import Count, Message


class SimState(Message):
    pose: Pose2
    linear_mps: Real
    angular_rps: Real
    wheel_angles_rad: tuple[Real, Real]  # left, right
    contacts: Count = 0  # how many times the body has touched something
    obstacles: Annotated[tuple[tuple[Real, Real, Positive], ...], Field(max_length=1000)] = ()  # x, y, radius


class SimMotors(Message):
    left_rps: Real
    right_rps: Real


class SimCarry(Message):
    """Pick the robot up and put it down elsewhere, with its wheels still."""

    pose: Pose2
