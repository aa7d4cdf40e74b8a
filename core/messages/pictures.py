"""Small pictures. Unlike raw frames they are recorded, so a node that uses them still replays."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ..geometry import Real
from ..space import Extent, Point3
from .arm import Width
from .message import Array, Message, Origin, Record
from .perception import MAX_GLIMPSE_PX, Word
from .picking import Spot

MAX_BYTES = 200_000

Jpeg = Annotated[np.ndarray, Array("uint8", (None,), MAX_BYTES)]


class SnapshotWanted(Message):
    camera: Word | None = None  # None: all of them
    side_px: Annotated[int, Field(ge=16, le=1280)] = 640  # the most, of the longer side
    max_bytes: Annotated[int, Field(ge=4000, le=MAX_BYTES)] = MAX_BYTES


class Snapshot(Message):
    camera: Word
    jpeg: Jpeg  # empty: the camera has no frame
    wanted: tuple[int, int]  # the side and the bytes that were asked for


class Glimpse(Message):
    """Exactly what a policy sees. Its stamp is the capture time."""

    camera: Word
    rgb: Annotated[np.ndarray, Array("uint8", (None, None, 3), 3 * MAX_GLIMPSE_PX**2)]


class Jaws(Record):
    """Where the open fingers will come down."""

    centre_m: Point3  # on top of what they are to take
    yaw_rad: Real  # of the line along which they close
    opening_m: Width


class ShowTable(Record):
    """A camera's next frame as seen from straight above, under a grid."""

    camera: Word
    jaws: Jaws | None = None  # a close-up, with them marked


class Sight(Record):
    """A grid is true at one level. Higher things lean away from the eye."""

    eye_m: Point3
    level_m: Real
    has_depth: bool
    assumed_height_m: Extent | None = None  # of things, without depth. None: as high as wide


class TablePicture(Record):
    jpeg: Jpeg
    sight: Sight
    low_m: Spot  # the corners of what it shows
    high_m: Spot


class Aim(Record):
    """Make ready to grasp what a picture shows at a point."""

    at_m: Spot
    sight: Sight
    yaw_rad: Real  # of the line along which the fingers close
    width_m: Annotated[float, Field(gt=0, le=0.5)]  # of the thing, unless depth measures it
    corrects: bool = False  # the aim before it, even where depth disagrees
    hover: bool = True  # False: only plan, so that a fixed camera still sees the thing
    origin: Origin = "program"


class Seize(Record):
    """Close on what was aimed at, and lift it."""

    origin: Origin = "program"


class Seized(Record):
    width_m: Width  # by the gripper


class PutAt(Record):
    at_m: Spot
    sight: Sight
    on_top: bool = False  # of the thing that is there
    origin: Origin = "program"


class Withdraw(Record):
    """Rise, and go out of the cameras' way."""

    origin: Origin = "program"
