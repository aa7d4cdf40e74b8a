"""Tables, and the items that the simulator has on them. Brains never read the items."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, field_validator, model_validator

from .config import Config
from .errors import unknown_name
from .geometry import Pose2
from .space import pose_from

MAX_ITEMS = 64
WALL_M = 0.003  # of a tray's sides and floor
COLOURS = {
    "red": (200, 35, 35),
    "orange": (240, 125, 20),
    "yellow": (235, 205, 35),
    "green": (40, 160, 65),
    "cyan": (40, 190, 200),
    "blue": (35, 75, 200),
    "purple": (125, 50, 170),
    "pink": (240, 130, 180),
    "white": (242, 242, 242),
    "black": (28, 28, 30),
}
_USUAL_SIZES_M = {"tray": (0.11, 0.09, 0.02), "mat": (0.08, 0.08, 0.0005)}

Side = Annotated[float, Field(ge=0.0001, le=1)]


class Item(Config):
    """Its frame is in the middle of its box. A cylinder stands upright."""

    name: Annotated[str, Field(min_length=1, max_length=100)]
    shape: Literal["box", "cylinder", "tray", "mat"] = "box"  # trays and mats are fixed to the table
    colour: str
    size_m: tuple[Side, Side, Side] = (0.03, 0.03, 0.03)
    table: str | None = None  # in a world with a floor, the one that it stands on
    pose: Pose2 | None = None  # in that table's frame, or a bolted arm's; None: drawn from the seed
    above_m: Annotated[float, Field(ge=0, le=1)] = 0.0  # between it and the table, as on top of another
    room_m: Annotated[float, Field(ge=0, le=1)] = 0.0  # a drawn pose leaves this much round it, within reach
    density_kgpm3: Annotated[float, Field(ge=50, le=20_000)] = 600.0
    friction: Annotated[float, Field(ge=0.01, le=2)] = 1.0  # against the fingers

    @model_validator(mode="before")
    @classmethod
    def _size_by_shape(cls, data: Any) -> Any:
        size_m = isinstance(data, dict) and _USUAL_SIZES_M.get(str(data.get("shape")))
        return {"size_m": size_m} | data if size_m else data

    @field_validator("colour")
    @classmethod
    def _is_known(cls, colour: str) -> str:
        if colour not in COLOURS:
            raise ValueError(unknown_name("colour", colour, COLOURS))
        return colour

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.shape == "cylinder" and self.size_m[0] != self.size_m[1]:
            raise ValueError("a cylinder's size_m is [diameter, diameter, height]")
        if self.shape != "mat" and min(self.size_m) < 3 * WALL_M - 1e-9:
            raise ValueError(f"only a mat can be thinner than {3 * WALL_M:g} m")
        return self

    @property
    def fixed(self) -> bool:
        return self.shape in ("tray", "mat")

    def resting_pose(self, table_z_m: float) -> np.ndarray:
        x_m, y_m, yaw_rad = self.pose or (0, 0, 0)
        return pose_from((x_m, y_m, table_z_m + self.above_m + self.size_m[2] / 2), (0, 0, yaw_rad))

    def parts(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The middle and the half sizes of each solid piece."""
        half_m = np.array(self.size_m) / 2
        if self.shape != "tray":
            return [(np.zeros(3), half_m)]
        sides = [(np.arange(3) == axis, sign) for axis, sign in ((2, -1), (0, -1), (0, 1), (1, -1), (1, 1))]
        return [
            (across * sign * (half_m - WALL_M / 2), np.where(across, WALL_M / 2, half_m))
            for across, sign in sides
        ]


def with_unique_names(items: tuple[Item, ...]) -> tuple[Item, ...]:
    names = [item.name for item in items]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two items are named {twice[0]!r}; names must differ")
    return items


Items = Annotated[tuple[Item, ...], Field(max_length=MAX_ITEMS), AfterValidator(with_unique_names)]
Length = Annotated[float, Field(ge=0.2, le=5)]


class Table(Config):
    """A block on a floor. Its pose is its middle, and the yaw is the way that its front looks."""

    pose: Pose2
    size_m: tuple[Length, Length]  # from front to back, and along the front
    height_m: Annotated[float, Field(ge=0.05, le=2)] = 0.3
    items: Items = ()  # only in a file: the world's loader moves them to the scene

    @property
    def map_from_edge(self) -> Pose2:
        """The middle of its front, facing it."""
        return self.pose @ Pose2(self.size_m[0] / 2, 0.0, math.pi)

    def map_from_foot(self) -> np.ndarray:
        return pose_from((*self.pose[:2], 0), (0, 0, self.pose.yaw_rad))

    def covers(self, x_m: float, y_m: float) -> bool:
        ahead_m, left_m, _ = self.pose.inverse() @ Pose2(x_m, y_m)
        return abs(ahead_m) <= self.size_m[0] / 2 and abs(left_m) <= self.size_m[1] / 2
