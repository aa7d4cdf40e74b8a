"""A world has two halves: the site, which the robot knows, and the scene, which only the simulator does."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from .bed import CropBed
from .config import Config
from .geometry import NonNegative, Point2, Pose2, Positive
from .lighting import Lighting
from .nav.grid import UNKNOWN, Grid
from .table import Item, Table

MAX_CORNERS, MAX_ZONES, MAX_TABLES = 1000, 200, 64
MIN_ZONE_SPEED_MPS = 0.05

Outline = Annotated[tuple[Point2, ...], Field(min_length=3, max_length=MAX_CORNERS)]


class Room(Config):
    outline: Outline
    goal: Point2 | None = None  # where `go_to` leads; the world's loader fills in the most open spot


class Tag(Config):
    """A 36h11 AprilTag that stands upright. Its pose's yaw is the way that its face looks."""

    id: Annotated[int, Field(ge=0, le=586)]
    pose: Pose2
    height_m: NonNegative = 0.3  # of its centre


class KeepOut(Config):
    """Floor that the robot's body stays off when it drives itself."""

    outline: Outline


class SpeedZone(Config):
    """Floor with a speed limit, which holds while any of the body is on it."""

    outline: Outline
    max_speed_mps: Annotated[float, Field(ge=MIN_ZONE_SPEED_MPS, le=100)] = 100.0
    max_speed_percent: Annotated[float, Field(gt=0, le=100)] | None = None  # of the robot's top speed

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not self.model_fields_set - {"outline"}:
            raise ValueError("a speed zone needs max_speed_mps or max_speed_percent")
        return self

    def for_robot(self, top_speed_mps: float) -> "SpeedZone":
        """With the lower of its limits as `max_speed_mps`, which is all that nodes read."""
        if self.max_speed_percent is None:
            return self
        limit_mps = max(top_speed_mps * self.max_speed_percent / 100, MIN_ZONE_SPEED_MPS)
        return self.model_copy(update={"max_speed_mps": min(self.max_speed_mps, limit_mps)})


class Landmarks(Config):
    rooms: dict[str, Room] = Field(default_factory=dict)
    places: dict[str, Point2 | Pose2] = Field(default_factory=dict)
    tables: Annotated[dict[str, Table], Field(max_length=MAX_TABLES)] = Field(default_factory=dict)
    tags: tuple[Tag, ...] = ()
    tag_size_m: Positive = 0.16  # the side of the black square
    keep_out: Annotated[tuple[KeepOut, ...], Field(max_length=MAX_ZONES)] = ()
    speed_zones: Annotated[tuple[SpeedZone, ...], Field(max_length=MAX_ZONES)] = ()


class Obstacle(Config):
    """A cylinder that is on no map. It stands at `route[0]`, or goes round its route again and again."""

    route: Annotated[tuple[Point2, ...], Field(min_length=1)]
    radius_m: Positive = 0.2
    speed_mps: Positive = 0.5
    start_s: NonNegative = 0.0  # it waits at route[0] until then
    loop: bool = True  # false: it stays at the route's end


class Scene(Config):
    start: Pose2
    obstacles: tuple[Obstacle, ...] = ()
    items: tuple[Item, ...] = ()  # on a bolted arm's table, or on the site's
    table: bool = False  # it is for an arm, and has no floor
    bed: CropBed | None = None
    lighting: Lighting = Lighting()  # for an arm's cameras


@dataclass(frozen=True, eq=False)
class Site:
    grid: Grid
    landmarks: Landmarks

    @classmethod
    def unmapped(cls, landmarks: Landmarks | None = None) -> "Site":
        """What a robot knows before it has mapped anything: one unknown cell."""
        return cls(Grid(np.full((1, 1), UNKNOWN, np.int8), 0.05), landmarks or Landmarks())


@dataclass(frozen=True, eq=False)
class World:
    name: str
    site: Site
    scene: Scene
    truth: Site | None = None  # what the simulator has, where the robot's map is another or none

    @property
    def true_site(self) -> Site:
        return self.truth or self.site

    def known_as(self, site: Site) -> "World":
        """The same simulated world, for a robot that knows only `site`."""
        return replace(self, site=site, truth=self.true_site)
