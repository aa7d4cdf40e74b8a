"""What an arm reports, the setpoints that it takes, and the motions that it is asked for."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..geometry import Point2, Real
from ..space import Block, Placement, Point3, inverse, pose_from
from .message import Count, Message, Origin, Record

MAX_STEPS = 64
TICK_S = 0.02  # between two setpoints
GRIPPING = 0.3  # the least `grip_load` of fingers that hold something

Joints = Annotated[tuple[Real, ...], Field(min_length=1, max_length=16)]
Width = Annotated[float, Field(ge=0, le=0.5)]
Side = Annotated[float, Field(gt=0, le=0.5)]
Share = Annotated[float, Field(ge=0.02, le=1)]
Axis = Literal["x", "y", "z", "roll", "grip"] | Annotated[int, Field(ge=0, lt=16)]  # a number: that joint
PoseName = Annotated[str, Field(min_length=1, max_length=100)]


class Contact(Record):
    """An upright cylinder in which the hand may come down to the table, though not into it."""

    centre_m: Point2
    radius_m: Annotated[float, Field(gt=0, le=0.25)] = 0.12


class Held(Record):
    """A box between the fingers."""

    size_m: tuple[Side, Side, Side]
    placement: Placement  # of its centre, in the tool's frame

    @classmethod
    def of(cls, block: Block, base_from_tool: np.ndarray) -> Self:
        """`block`, taken hold of with the tool at that pose."""
        pose = inverse(base_from_tool) @ pose_from(block.centre_m, (0, 0, block.yaw_rad))
        yaw_rad = math.atan2(pose[1, 0], pose[0, 0])
        rest = pose_from(rpy_rad=(0, 0, -yaw_rad)) @ pose
        rpy_rad = (math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw_rad)
        return cls(size_m=block.size_m, placement=Placement(xyz_m=pose[:3, 3].tolist(), rpy_rad=rpy_rad))


class JointState(Message):
    q_rad: Joints
    width_m: Real  # between the fingers
    loads: Joints  # each a signed share of the joint's most torque
    grip_load: Real = 0.0  # a share of `gripper.max_force_n`, positive when squeezing
    powered: bool
    target_rad: Joints | None = None  # the setpoint that the servos hold, if it is known
    target_width_m: Real | None = None


class JointCommand(Message):
    """One setpoint of a 50 Hz stream. It expires, and the arm then holds."""

    q_rad: Joints
    width_m: Real | None = None  # None: the gripper keeps its setpoint, and so its grip
    contact: Contact | None = None
    held: Held | None = None
    seen_s: Real | None = None  # the capture time of the perception that the motion relies on
    last: bool = False  # the stream ends here, so the silence after it is no fault
    origin: Origin = "program"


class Step(Record):
    """One stretch of a motion: to joint values, to a place for the tool, or of the fingers alone."""

    q_rad: Joints | None = None
    home: bool = False  # to the robot file's `home_rad`
    xyz_m: Point3 | None = None
    approach: Point3 | None = None  # the tool's z axis. None: as near to the present one as can be
    across: Point3 | None = None  # its x axis, along which the fingers close. None: any
    straight: bool = False  # the tool keeps to a line; otherwise the path is planned round what is in the way
    width_m: Width | None = None  # the fingers go there on the way. None: they keep their width or grip
    grip: bool = False  # on arrival, close until the fingers stall, and keep squeezing
    speed: Share = 1.0  # of the arm's limits
    contact: Contact | None = None
    held: Held | None = None
    ignore: Annotated[tuple[Count, ...], Field(max_length=256)] = ()  # things that are no obstacle, by id
    precise: bool = False  # stop here, and trim the error that sag and backlash leave

    @model_validator(mode="after")
    def _has_one_goal(self) -> Self:
        if sum(map(bool, (self.q_rad, self.home, self.xyz_m or self.approach or self.across))) > 1:
            raise ValueError("give only one of q_rad, home and a place for the tool")
        if any(axis and math.hypot(*axis) < 1e-6 for axis in (self.approach, self.across)):
            raise ValueError("a direction can't be zero")
        return self


class Move(Record):
    steps: Annotated[tuple[Step, ...], Field(min_length=1, max_length=MAX_STEPS)]
    seen_s: Real | None = None  # the capture time of the sighting that the steps were made from
    origin: Origin = "program"


class Moved(Record):
    """The arm as measured."""

    q_rad: Joints
    xyz_m: Point3  # of the tool
    approach: Point3
    across: Point3
    width_m: Real
    max_width_m: Real
    grip_load: Real
    gripping: bool  # the fingers are stalled on something


class Jog(Message):
    """Move along one axis for as long as these keep coming, at 10 Hz or more."""

    axis: Axis
    speed: Annotated[float, Field(ge=-1, le=1)]  # a share of the jogging speed; 0 stops
    origin: Origin = "program"


class Teach(Record):
    name: PoseName | None = None  # None: only list them
    action: Literal["set", "append", "forget"] = "set"


class Taught(Record):
    poses: dict[PoseName, Count]  # how many each name has


class Replay(Record):
    name: PoseName
    speed: Share = 1.0
    origin: Origin = "program"
