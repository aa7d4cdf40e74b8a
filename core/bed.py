"""A simulated crop bed: what a world file says of it, its plants and its ground.

The bed's frame has its origin at the head, x along the row, and z = 0 at the soil's mean level.
"""

import math
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from .config import Config
from .geometry import ORIGIN, Point2, Pose2
from .robot import Robot
from .space import pose_from

MIN_STALK_M, STALK_SHARE = 0.0012, 0.055  # a stalk's width: at the least, and as a share of its leaf's length
ALONG = np.linspace(0.0, 1.0, 33)  # where a leaf's edges are given, from the stem to its tip
WAVES = 6

Kind = Literal["crop", "grass", "rosette", "sprout", "goosefoot"]


class BedSpec(Config):
    head: Pose2 = ORIGIN  # where the row begins, and the way that it runs
    length_m: Annotated[float, Field(ge=0.5, le=200)] = 6.0
    width_m: Annotated[float, Field(ge=0.1, le=2)] = 0.4
    crop_spacing_m: Annotated[float, Field(ge=0.08, le=2)] = 0.2
    gaps: Annotated[float, Field(ge=0, le=0.5)] = 0.1  # the share of crops that never came up
    wander_m: Annotated[float, Field(ge=0, le=0.2)] = 0.03  # of the row, to either side
    weeds_per_m: Annotated[float, Field(ge=0, le=50)] = 8.0
    clumped: Annotated[float, Field(ge=0, le=1)] = 0.2  # the share of weeds that grow beside another
    uneven_m: Annotated[float, Field(ge=0, le=0.03)] = 0.01  # the ground is within this, up or down, at 99%
    light_change: Annotated[float, Field(ge=0, le=0.6)] = 0.3  # a share of the mean brightness, either way


class Leaf(NamedTuple):
    """Flat, and rising from the top of the stem to its tip. Lengths are as seen from above."""

    yaw_rad: float
    length_m: float
    width_m: float
    tip_m: float  # above the soil
    stalk: float  # this and the next three are shares: of the length,
    widest: float  # of the blade's length, from its foot,
    bend: float  # of the length, by which the tip curves to the left,
    notch: float  # and of the width, by which lobes are cut in
    shade: float  # a factor on the plant's colour

    def edges_m(self) -> np.ndarray:
        """How far the right and the left edge lie to the left of the leaf's axis, at `ALONG`."""
        blade = np.clip((ALONG - self.stalk) / (1 - self.stalk), 0, 1)
        skewed = blade ** (math.log(0.5) / math.log(self.widest))
        lobes = 1 - self.notch * np.square(np.sin(3.5 * math.pi * blade))
        stalk_m = max(MIN_STALK_M, STALK_SHARE * self.length_m)
        half_m = np.maximum(self.width_m * np.sqrt(skewed * (1 - skewed)) * lobes, stalk_m / 2)
        return self.bend * self.length_m * ALONG**2 + np.outer((-1, 1), half_m)


class Seedling(Config):
    kind: Kind
    stem_m: Point2
    stem_height_m: float
    rgb: tuple[int, int, int]
    leaves: tuple[Leaf, ...]

    @property
    def is_crop(self) -> bool:
        return self.kind == "crop"

    @property
    def height_m(self) -> float:
        return max(self.stem_height_m, *(leaf.tip_m for leaf in self.leaves))

    def outlines_m(self) -> np.ndarray:
        """Its leaves from above, as polygons: (leaves, corners, 2)."""
        along = np.concatenate((ALONG, ALONG[::-1]))
        outlines = []
        for leaf in self.leaves:
            right_m, left_m = leaf.edges_m()
            corners_m = np.column_stack((along * leaf.length_m, np.concatenate((right_m, left_m[::-1]))))
            outlines.append(Pose2(*self.stem_m, leaf.yaw_rad).apply(corners_m))
        return np.array(outlines)


class CropBed(BedSpec):
    """With `seed` and `plants` once it is sown. The seed also gives the ground, the soil and the light."""

    seed: int = 0
    plants: tuple[Seedling, ...] = ()

    def row_m(self, x_m: np.ndarray | float) -> np.ndarray:
        """How far the crop row lies to the left of the bed's middle."""
        return self.wander_m / 2 * self.waves("row", 2, (3.0, 7.0), x_m, 0.0, spread_rad=0.0)

    def ground_m(self, x_m: np.ndarray | float, y_m: np.ndarray | float) -> np.ndarray:
        return self.uneven_m / 2.4 * math.sqrt(2 / WAVES) * self.waves("ground", WAVES, (0.35, 1.6), x_m, y_m)

    def waves(
        self,
        name: str,
        count: int,
        lengths_m: tuple[float, float],
        x_m: np.ndarray | float,
        y_m: np.ndarray | float,
        spread_rad: float = 1.3,
    ) -> np.ndarray:
        """A smooth field without end: the sum of plane waves of unit height, drawn from seed and name."""
        along, across, phases_rad = _waves(self.seed, name, count, lengths_m, spread_rad)
        return np.sin(np.multiply.outer(x_m, along) + np.multiply.outer(y_m, across) + phases_rad).sum(
            axis=-1
        )

    def bed_from_base(self, robot: Robot, pose: Pose2) -> np.ndarray:
        """The chassis lies in the plane that fits its wheels best, and tilts about its axle's middle."""
        flat, radius_m, rests_m = self.head.inverse() @ pose, robot.base.wheel_radius_m, wheels_m(robot)
        heights_m, middle_m = self.ground_m(*flat.apply(rests_m).T), rests_m.mean(axis=0)
        rise, lean = heights_m @ (rests_m - middle_m) / np.square(rests_m - middle_m).sum(axis=0)
        axle_m = heights_m.mean() - rise * middle_m[0] + radius_m
        tilted = pose_from((flat.x_m, flat.y_m, axle_m), (math.atan(lean), -math.atan(rise), flat.yaw_rad))
        tilted[:3, 3] -= radius_m * tilted[:3, 2]
        return tilted


def wheels_m(robot: Robot) -> np.ndarray:
    """Where the base touches the ground: on both tracks, at both ends of the body."""
    ahead_m = max(robot.body.length_m / 2 - robot.base.wheel_radius_m, robot.body.length_m / 4)
    corners = np.array(((1, 1), (1, -1), (-1, 1), (-1, -1)))
    return corners * (ahead_m, robot.base.track_m / 2) + (robot.body.centre_ahead_m, 0)


@lru_cache(maxsize=16)
def _waves(seed: int, name: str, count: int, lengths_m: tuple[float, float], spread_rad: float) -> np.ndarray:
    rng = np.random.default_rng([seed, *name.encode()])
    per_m = math.tau / np.geomspace(*lengths_m, count) * rng.uniform(0.9, 1.1, count)
    ways_rad = rng.uniform(-spread_rad, spread_rad, count)
    return np.array((per_m * np.cos(ways_rad), per_m * np.sin(ways_rad), rng.uniform(0, math.tau, count)))
