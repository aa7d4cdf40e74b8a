"""Plants as a camera sees them and as they stand in the bed, and the order to weed a row."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ..geometry import ORIGIN, NonNegative, Point2, Pose2, Real
from ..weeds.settings import FinderSettings
from .message import Count, Message, Origin, Record, Sender, Text

MAX_PLANTS = 2048
MAX_VIEWS = 64

Label = Literal["crop", "weed", "unsure"]
RowLength = Annotated[float, Field(gt=0, le=10_000)]
Chance = Annotated[float, Field(ge=0, le=1)]
# Messages are decoded strictly, and a Config would then take no list for a tuple.
Finder = Annotated[FinderSettings, BeforeValidator(lambda data: FinderSettings.model_validate(data))]


class Plant(Record):
    """In one photo. Pixels count from the top left."""

    box: tuple[Count, Count, Count, Count]  # left, top, right, bottom; the last two lie just outside it
    point: tuple[Count, Count]  # (u, v), on the plant: where the tool would strike
    label: Label
    confidence: Chance  # in the label


class Sighting(Record):
    """A plant of one frame, placed in the arm's base frame."""

    plant: Plant
    point_m: tuple[Real, Real, Real]  # on the soil, under the plant's point
    outline_m: Annotated[tuple[Point2, ...], Field(min_length=1, max_length=16)]  # convex, round its leaves
    cut: bool  # by the frame's edge


class Sightings(Message):
    """Its stamp is the frame's capture time."""

    plants: Annotated[tuple[Sighting, ...], Field(max_length=MAX_PLANTS)]
    view_m: tuple[Point2, Point2, Point2, Point2]  # the ground that the frame shows
    finder: Finder | None = None  # those in use
    withheld: Text | None = None  # why no plant may be a weed


class FinderChange(Message):
    """It holds until the stack stops."""

    settings: Finder


class Standing(Record):
    """A tracked plant, in the ground frame."""

    id: Count
    label: Label  # from all its looks
    point_m: tuple[Real, Real, Real]
    outline_m: Annotated[tuple[Point2, ...], Field(min_length=1, max_length=16)]
    looks: Count
    error_m: NonNegative = 0.0  # how far its place may be off


class Bed(Message):
    """The plants under and ahead of the robot. Its stamp is the capture time of the newest frame in it.

    The ground frame and the ids begin anew when the tracker restarts. Heights are in the base's frame.
    """

    plants: Annotated[tuple[Standing, ...], Field(max_length=MAX_PLANTS)]
    ground_from_odometry: Pose2 = ORIGIN  # `ground_from_odometry @ Odometry.pose` is where the base is
    odometry: Sender | None = None  # of the sample that it was fitted to: it holds for that incarnation only
    views_m: Annotated[  # convex and overlapping. Outside them the ground is unseen, and may hold crop.
        tuple[tuple[Point2, Point2, Point2, Point2], ...], Field(max_length=MAX_VIEWS)
    ] = ()


class WeedRow(Record):
    length_m: RowLength | None = None  # None: until the crop row ends
    origin: Origin = "program"


class Weeded(Record):
    driven_m: NonNegative
    struck: Count
    spared: Count  # weeds too near a crop, or beyond the tool's reach
    missed: Count
    unsure: Count
