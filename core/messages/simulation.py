"""The simulator's truth. Only simulated drivers, scoring and display may read it."""

from typing import Annotated

from pydantic import Field

from ..geometry import Pose2, Positive, Real
from .arm import Joints
from .message import Count, Message, Text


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


class SimCable(Message):
    """Pull the cable of an emulated device, or put it back."""

    device: Text  # its section of the robot file
    plugged: bool


class SimArm(Message):
    """The arm and its table."""

    q_rad: Joints  # of the links
    width_m: Real
    loads: Joints
    grip_load: Real
    target_rad: Joints | None  # None: the motors are off
    target_width_m: Real | None
    # For each of the scene's items: x, y and z of its middle, and a quaternion w, x, y, z.
    item_poses: Annotated[tuple[tuple[Real, Real, Real, Real, Real, Real, Real], ...], Field(max_length=64)]
    items_moving: bool
    contacts: (
        Count  # how many times the arm has touched the table or itself, or an item with more than fingers
    )
    last_contact: Text
    base_pose: Pose2 | None = None  # of the base that carries it; the items are in the arm's frame even so


class SimServos(Message):
    q_rad: Joints
    width_m: Real


class SimUpset(Message):
    """Something that goes wrong at the arm's table. What is left out stays as it is."""

    item: Text | None = None  # it is taken, also out of the gripper, and put down at `pose`
    pose: Pose2 | None = None  # None: out of every camera's sight
    blocked: bool | None = None  # something holds the joints, and the servos strain against it
    echoing: bool | None = None  # the arm stands still, and reports its setpoints as its position
