"""What the arm's cameras see, and what is made of it. Positions are in the arm's base frame."""

from typing import Annotated, Literal

from pydantic import Field

from ..geometry import NonNegative, Point2, Real
from ..space import Block
from .arm import Held
from .message import Count, Message, Record, Text
from .sensors import Frame, Intrinsics

MAX_GLIMPSE_PX = 1024

Pixels = Annotated[int, Field(ge=8, le=MAX_GLIMPSE_PX)]
Word = Annotated[str, Field(max_length=100)]
Row4 = tuple[Real, Real, Real, Real]
Row3 = tuple[Real, Real, Real]


class CameraFrame(Frame):
    camera: Word  # its name under `cameras` in the robot file


class Look(Message):
    """Cameras idle at a low rate. This asks for one frame that is exposed after now."""

    camera: Word | None = None  # None: all of them
    # With a width and a height, the answer is a Glimpse in place of the frame.
    size_px: Annotated[tuple[Pixels, Pixels] | None, Field(exclude_if=lambda size: size is None)] = None


class Thing(Record):
    id: Count  # it stays the same while the thing is tracked
    label: Word  # "cube", "block", "cylinder", "tray", "mat", "object", or a detector's class
    colour: Word
    block: Block
    state: Literal["seen", "hidden", "held", "missing"]  # missing: its place is in view, and it is not there
    seen_s: Real  # the capture time of its last sighting
    confidence: NonNegative = 1.0
    height_assumed: bool = False  # it was seen without depth


class Things(Message):
    """The world model. Its stamp is the capture time of the newest frame in it."""

    things: Annotated[tuple[Thing, ...], Field(max_length=256)]


class Observe(Record):
    """Take new frames, and give the world model with them in it."""

    prompt: Text = ""  # what to look for, for detectors that take words


class Observed(Record):
    things: Annotated[tuple[Thing, ...], Field(max_length=256)]
    seen_s: Real
    table_m: Annotated[
        tuple[Point2, ...], Field(max_length=256)
    ] = ()  # on a base: the table's outline, as seen


class Holding(Message):
    """Which thing is in the gripper. The world model ignores it, and expects it where it is let go."""

    id: Count | None = None
    held: Held | None = None  # the mover checks it as a part of the hand
    released: Block | None = None


class CameraCalibration(Record):
    mount_from_optical: tuple[Row4, Row4, Row4, Row4] | None = None  # None: as the robot file has it
    intrinsics: Intrinsics | None = None  # None: as the driver reports them
    table_from_pixels: tuple[Row3, Row3, Row3] | None = None  # a homography, from undistorted pixels


class Calibration(Message):
    cameras: dict[Word, CameraCalibration] = Field(default_factory=dict, max_length=16)
