"""What an arm reports, and the setpoints that it takes."""

from typing import Annotated

from pydantic import Field

from ..geometry import Real
from .message import Message, Origin

Joints = Annotated[tuple[Real, ...], Field(min_length=1, max_length=16)]


class JointState(Message):
    q_rad: Joints
    width_m: Real  # between the fingers
    loads: Joints  # each a signed share of the joint's most torque
    grip_load: Real = 0.0  # a share of `gripper.max_force_n`, positive when squeezing
    powered: bool


class JointCommand(Message):
    """One setpoint of a 50 Hz stream. It expires, and the arm then holds."""

    q_rad: Joints
    width_m: Real
    origin: Origin = "program"
