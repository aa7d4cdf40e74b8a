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
CHAMFER_M = 0.001  # round the tip of a plug's pin, at 45 degrees
_USUAL_SIZES_M = {
    "tray": (0.11, 0.09, 0.02),
    "mat": (0.08, 0.08, 0.0005),
    "plug": (0.028, 0.016, 0.044),
    "port": (0.044, 0.034, 0.02),
}

Side = Annotated[float, Field(ge=0.0001, le=1)]
PinSide = Annotated[float, Field(ge=4 * CHAMFER_M, le=1)]
Part = tuple[np.ndarray, np.ndarray]  # a solid piece's middle and half sizes


class Patch(Config):
    """The least and the most x, y and yaw of a drawn pose."""

    low: Pose2
    high: Pose2

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if any(low > high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("no part of `low` may be more than that of `high`")
        return self


class Item(Config):
    """Its frame is in the middle of its box. A cylinder stands upright.

    A plug is a body with a pin under it, and a port is a block with a socket in its top.
    """

    name: Annotated[str, Field(min_length=1, max_length=100)]
    shape: Literal["box", "cylinder", "tray", "mat", "plug", "port"] = "box"
    colour: str
    size_m: tuple[Side, Side, Side] = (0.03, 0.03, 0.03)
    table: str | None = None  # in a world with a floor, the one that it stands on
    pose: Pose2 | None = None  # in that table's frame, or a bolted arm's; None: drawn from the seed
    patch: Patch | None = None  # in which a pose is drawn; None: anywhere
    above_m: Annotated[float, Field(ge=0, le=1)] = 0.0  # between it and the table, as on top of another
    room_m: Annotated[float, Field(ge=0, le=1)] = 0.0  # a drawn pose leaves this much round it, within reach
    density_kgpm3: Annotated[float, Field(ge=50, le=20_000)] = 600.0
    friction: Annotated[float, Field(ge=0.01, le=2)] = 1.0  # against the fingers
    pin_m: tuple[PinSide, PinSide, PinSide] = (0.014, 0.008, 0.016)  # a plug's, or the one that a port is for
    clearance_m: Annotated[float, Field(ge=0.0002, le=0.05)] = 0.001  # a socket's width less the pin's
    stands_in: str | None = None  # the port in which a plug begins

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
        spare_m = np.subtract(self.size_m, self.pin_m) + 1e-9
        if self.shape == "plug" and (spare_m < (0, 0, 3 * WALL_M)).any():
            raise ValueError(f"a plug's size_m must take in its pin_m, and {3 * WALL_M:g} m of body above it")
        if self.shape == "port" and (spare_m < (*[self.clearance_m + 2 * WALL_M] * 2, WALL_M)).any():
            raise ValueError(f"a port's size_m must take in pin_m, clearance_m and walls of {WALL_M:g} m")
        if self.stands_in is not None and self.shape != "plug":
            raise ValueError("`stands_in` is for a plug")
        return self

    @property
    def fixed(self) -> bool:
        """To the table."""
        return self.shape in ("tray", "mat", "port")

    @property
    def socket_m(self) -> np.ndarray:
        """The size of a port's hole."""
        return np.array((*np.add(self.pin_m[:2], self.clearance_m), self.size_m[2] - WALL_M))

    def takes(self, plug: "Item") -> bool:
        """Whether it is a port that this plug goes into all the way."""
        fits = (np.array(plug.pin_m) <= self.socket_m + 1e-9).all()
        return (self.shape, plug.shape) == ("port", "plug") and bool(fits)

    def resting_pose(self, table_z_m: float) -> np.ndarray:
        x_m, y_m, yaw_rad = self.pose or (0, 0, 0)
        return pose_from((x_m, y_m, table_z_m + self.above_m + self.size_m[2] / 2), (0, 0, yaw_rad))

    def parts(self) -> list[Part]:
        """Its solid pieces. A plug's are its body and its pin."""
        half_m = np.array(self.size_m) / 2
        if self.shape == "tray":
            return open_box(half_m, np.full(3, WALL_M))
        if self.shape == "port":
            return open_box(half_m, np.array((*(half_m - self.socket_m / 2)[:2], WALL_M)))
        if self.shape == "plug":
            pin_m, up = np.array(self.pin_m) / 2, np.array((0, 0, 1))
            return [(up * pin_m, half_m - up * pin_m), (up * (pin_m - half_m), pin_m)]
        return [(np.zeros(3), half_m)]


def open_box(half_m: np.ndarray, walls_m: np.ndarray) -> list[Part]:
    """A floor and four sides, which are `walls_m` thick along each axis."""
    sides = [(np.arange(3) == axis, sign) for axis, sign in ((2, -1), (0, -1), (0, 1), (1, -1), (1, 1))]
    return [
        (across * sign * (half_m - walls_m / 2), np.where(across, walls_m / 2, half_m))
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
