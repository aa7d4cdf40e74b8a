"""Poses in the plane. Frames follow REP-103: x forward, y left, yaw anticlockwise."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Interval

# Wide enough for UTM coordinates, and small enough that no product of such numbers overflows.
Real = Annotated[float, Interval(ge=-1e8, le=1e8)]
Positive = Annotated[float, Interval(gt=0, le=1e8)]
NonNegative = Annotated[float, Interval(ge=0, le=1e8)]
Point2 = tuple[Real, Real]


def wrap_angle(angle_rad: float) -> float:
    """The same direction, within [-π, π]."""
    return math.remainder(angle_rad, math.tau)


class Pose2(NamedTuple):
    """A rigid transform. Name it by direction: `map_from_lidar = map_from_base @ base_from_lidar`."""

    x_m: Real
    y_m: Real
    yaw_rad: Real = 0.0

    def __matmul__(self, other: "Pose2") -> "Pose2":
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return Pose2(
            self.x_m + cos * other.x_m - sin * other.y_m,
            self.y_m + sin * other.x_m + cos * other.y_m,
            wrap_angle(self.yaw_rad + other.yaw_rad),
        )

    def inverse(self) -> "Pose2":
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return Pose2(-cos * self.x_m - sin * self.y_m, sin * self.x_m - cos * self.y_m, -self.yaw_rad)

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Transform points of shape (..., 2)."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return points @ np.array(((cos, sin), (-sin, cos))) + (self.x_m, self.y_m)

    def distance_to(self, other: "Pose2 | tuple[float, float]") -> float:
        return math.hypot(other[0] - self.x_m, other[1] - self.y_m)


ORIGIN = Pose2(0.0, 0.0, 0.0)


def arc(distance_m: float, turn_rad: float) -> Pose2:
    """Where a base ends up, seen from where it began, after driving along a circular arc."""
    half_rad = turn_rad / 2
    chord_m = distance_m * (math.sin(half_rad) / half_rad if half_rad else 1.0)
    return Pose2(chord_m * math.cos(half_rad), chord_m * math.sin(half_rad), turn_rad)
