"""What a world file may say."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from .bed import BedSpec
from .config import Config
from .geometry import Point2, Pose2, Positive, Real
from .lighting import Lighting
from .nav.masks import SpeedMask
from .table import Items
from .world import Landmarks, Obstacle


class Wall(Config):
    points: Annotated[tuple[Point2, ...], Field(min_length=2, fail_fast=True)]
    thickness_m: Positive = 0.1


class Box(Config):
    centre: Point2
    size_m: tuple[Positive, Positive]
    yaw_rad: Real = 0.0


class WorldFile(Landmarks):
    version: Annotated[int, Field(ge=1, le=1)] = 1
    map: str | None = None  # a ROS map, on which the walls and boxes are drawn
    keep_out_mask: str | None = None  # Nav2's filter masks, which add to the zones
    speed_mask: SpeedMask | None = None
    resolution_m: Annotated[float, Field(ge=0.001, le=10)] = 0.05
    walls: Annotated[tuple[Wall, ...], Field(fail_fast=True)] = ()
    boxes: Annotated[tuple[Box, ...], Field(fail_fast=True)] = ()
    obstacles: Annotated[tuple[Obstacle, ...], Field(max_length=1000)] = ()
    items: Items | None = None  # a table, for an arm
    lighting: Lighting = Lighting()  # for an arm's cameras
    bed: BedSpec | None = None  # of crops, for a weeder
    start: Pose2 | None = None
    indoors: tuple[Point2, ...] = ()  # points on floor that is known although it touches the grid's edge
    fit_scene: bool = False  # the start and the obstacles give way to walls, and are not refused

    @field_validator("speed_mask", mode="before")
    @classmethod
    def _expand_a_bare_file(cls, mask: Any) -> Any:
        return {"file": mask} if isinstance(mask, str) else mask
