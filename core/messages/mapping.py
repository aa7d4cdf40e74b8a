"""The map while it is being made, and the goals that make it."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..geometry import NonNegative, Point2, Pose2, Positive
from ..nav.grid import FREE, OCCUPIED, UNKNOWN, Grid
from ..world import Landmarks, Site, Tag
from .message import Array, Message, Origin, Record, Text

MAX_SIDE = 10_000
MAX_PLACES = 1000
MAX_UNREACHED = 20

Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class MapUpdate(Message):
    """The whole map so far. Its cells, row by row, travel as runs of (value, length)."""

    resolution_m: Annotated[float, Field(ge=0.001, le=10)]
    map_from_grid: Pose2
    rows: Side
    columns: Side
    runs: Annotated[np.ndarray, Array("int32", (None, 2))]
    places: dict[str, Pose2] = Field(default_factory=dict, max_length=MAX_PLACES)  # named in this run
    tags: tuple[Tag, ...] = Field(default=(), max_length=587)  # seen while mapping

    @model_validator(mode="after")
    def _fills_the_grid(self) -> Self:
        values, lengths = self.runs.T
        if (lengths < 1).any() or lengths.sum(dtype=np.int64) != self.rows * self.columns:
            raise ValueError("the runs' lengths must be positive, and add up to rows × columns")
        if not ((values == FREE) | (values == OCCUPIED) | (values == UNKNOWN)).all():
            raise ValueError(f"a cell is {FREE} (free), {OCCUPIED} (occupied) or {UNKNOWN} (unknown)")
        return self

    @classmethod
    def of(cls, grid: Grid, places: dict[str, Pose2], tags: tuple[Tag, ...] = ()) -> Self:
        cells = grid.cells.ravel()
        starts = np.flatnonzero(np.concatenate(([True], cells[1:] != cells[:-1])))
        return cls(
            resolution_m=grid.resolution_m,
            map_from_grid=grid.map_from_grid,
            rows=grid.cells.shape[0],
            columns=grid.cells.shape[1],
            runs=np.column_stack((cells[starts], np.diff(starts, append=cells.size))),
            places=places,
            tags=tags,
        )

    def grid(self) -> Grid:
        cells = np.repeat(self.runs[:, 0].astype(np.int8), self.runs[:, 1])
        return Grid(cells.reshape(self.rows, self.columns), self.resolution_m, self.map_from_grid)

    def site(self, known: Site) -> Site:
        return Site(self.grid(), self.added_to(known.landmarks))

    def added_to(self, landmarks: Landmarks) -> Landmarks:
        """The landmarks with this run's places and tags, which outrank theirs."""
        tags = tuple({tag.id: tag for tag in (*landmarks.tags, *self.tags)}.values())
        return landmarks.model_copy(update={"places": landmarks.places | self.places, "tags": tags})

    @property
    def floor_m2(self) -> float:
        return round(int(self.runs[self.runs[:, 0] == FREE, 1].sum()) * self.resolution_m**2, 6)

    @property
    def period_s(self) -> float:
        """How long the mapper waits before it sends the next, so that a large map costs no more a second."""
        return max(1.0, self.rows * self.columns / 2e6, len(self.runs) / 3e4)


class NamePlace(Record):
    name: Text


class NamedPlace(Record):
    name: Text
    pose: Pose2
    file: Text | None = None  # where it is stored


class SaveMap(Record):
    folder: Text  # an absolute path
    overwrite: bool = False


class SavedMap(Record):
    folder: Text
    floor_m2: NonNegative
    places: int
    tags: int

    def summary(self) -> str:
        counts = ((self.places, "place"), (self.tags, "tag"))
        places, tags = (f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts)
        return f"Saved {self.floor_m2:.0f} m² of floor, {places} and {tags} in {self.folder}"


class Explore(Record):
    within_m: Positive | None = None  # of where it begins
    limit_s: Positive = 3600.0
    origin: Origin = "program"


class Unreached(Record):
    """An opening to unmapped ground that the robot left."""

    at_m: Point2
    length_m: NonNegative
    reason: Text


class Explored(Record):
    finished: bool  # false: the time ran out
    floor_m2: NonNegative
    new_floor_m2: NonNegative
    driven_m: NonNegative
    duration_s: NonNegative
    unreached: Annotated[tuple[Unreached, ...], Field(max_length=MAX_UNREACHED)]  # the longest first

    def summary(self) -> str:
        ending = "Explored" if self.finished else "Ran out of time with"
        left = "".join(
            f"\n  {one.at_m[0]:.1f}, {one.at_m[1]:.1f} ({one.length_m:.1f} m of edge): {one.reason}"
            for one in self.unreached
        )
        return (
            f"{ending} {self.floor_m2:.0f} m² of floor, {self.new_floor_m2:.0f} m² of it new, "
            f"over {self.driven_m:.0f} m in {self.duration_s:.0f} s.{left and ' Not reached:'}{left}"
        )
