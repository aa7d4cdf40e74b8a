"""Poses and boxes in three dimensions. A pose is a 4×4 matrix, named a_from_b."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from .config import Config
from .geometry import Real

Point3 = tuple[Real, Real, Real]
Extent = Annotated[float, Field(gt=0, le=10)]


def pose_from(xyz_m: Point3 | np.ndarray = (0, 0, 0), rpy_rad: Point3 | np.ndarray = (0, 0, 0)) -> np.ndarray:
    """As in a URDF: roll about x, pitch about y and yaw about z, all fixed axes."""
    pose = np.eye(4)
    for axis, angle_rad in enumerate(rpy_rad):
        first, second = (axis + 1) % 3, (axis + 2) % 3
        sine, cosine = math.sin(angle_rad), math.cos(angle_rad)
        pose[first], pose[second] = (
            cosine * pose[first] - sine * pose[second],
            sine * pose[first] + cosine * pose[second],
        )
    pose[:3, 3] = xyz_m
    return pose


def pose_from_quaternion(xyz_m: Sequence[float], wxyz: Sequence[float]) -> np.ndarray:
    w, x, y, z = wxyz
    return np.array(
        (
            (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y), xyz_m[0]),
            (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x), xyz_m[1]),
            (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y), xyz_m[2]),
            (0, 0, 0, 1),
        )
    )


def inverse(a_from_b: np.ndarray) -> np.ndarray:
    b_from_a = np.eye(4)
    b_from_a[:3, :3] = a_from_b[:3, :3].T
    b_from_a[:3, 3] = -a_from_b[:3, 3] @ a_from_b[:3, :3]
    return b_from_a


def apply(a_from_b: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """Points of shape (..., 3), from frame b to frame a."""
    return points_m @ a_from_b[:3, :3].T + a_from_b[:3, 3]


class _Geometry(Config):
    """It is written in files, and travels in messages too."""

    @field_validator("*", mode="before")
    @classmethod
    def _list_as_tuple(cls, value: Any) -> Any:
        """Messages are read strictly, and Config's check of keys has made lists of JSON's arrays by then."""
        return tuple(value) if isinstance(value, list) else value


class Placement(_Geometry):
    xyz_m: Point3 = (0.0, 0.0, 0.0)
    rpy_rad: Point3 = (0.0, 0.0, 0.0)

    def matrix(self) -> np.ndarray:
        return pose_from(self.xyz_m, self.rpy_rad)


class Block(_Geometry):
    """An upright box."""

    centre_m: Point3
    size_m: tuple[Extent, Extent, Extent]
    yaw_rad: Real = 0.0

    @property
    def top_m(self) -> float:
        return self.centre_m[2] + self.size_m[2] / 2

    @property
    def bottom_m(self) -> float:
        return self.centre_m[2] - self.size_m[2] / 2
