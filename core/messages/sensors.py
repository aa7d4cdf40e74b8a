"""What sensors report."""

import math
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..geometry import ORIGIN, NonNegative, Pose2, Positive, Real, wrap_angle
from .message import Array, Count, Message, Record

MAX_BEAMS = 20_000
MAX_SIGHTINGS = 256


class LaserScan(Message):
    """One sweep. Beam `i` points along `angle_min_rad + i * angle_step_rad` in the lidar's frame.

    A range of `inf`, or of `range_max_m` and above, means that the ray is clear. NaN, 0 and ranges
    under `range_min_m` say nothing.
    """

    angle_min_rad: Real
    angle_step_rad: Annotated[float, Field(ge=-math.tau, le=math.tau)]  # negative: a clockwise sweep
    range_min_m: NonNegative = 0.0
    range_max_m: Annotated[float, Field(gt=0, le=1e4)]
    ranges_m: Annotated[np.ndarray, Array("float32", (None,), MAX_BEAMS, max_magnitude=None)]
    base_from_lidar: Pose2 = ORIGIN
    beam_interval_s: Annotated[float, Field(ge=-1, le=1)] = 0.0  # beam `i` is `i` of these after the stamp

    @property
    def sweep_s(self) -> float:
        """From the stamp to the last beam."""
        return self.beam_interval_s * max(len(self.ranges_m) - 1, 0)

    def directions(self) -> np.ndarray:
        """Each beam's unit vector in the base frame, shape (beams, 2), read-only."""
        first_rad = self.angle_min_rad + self.base_from_lidar.yaw_rad
        return _directions(first_rad, self.angle_step_rad, len(self.ranges_m))

    def valid(self) -> np.ndarray:
        """Which beams say something: an obstacle or a clear ray."""
        return self.ranges_m >= np.float32(max(self.range_min_m, 1e-6))

    def hits(self) -> np.ndarray:
        """Which beams ended on an obstacle."""
        return self.valid() & (self.ranges_m < np.float32(self.range_max_m))

    def points(self) -> np.ndarray:
        """The obstacles in the base frame, in beam order, shape (hits, 2)."""
        hits = self.hits()
        return self.directions().compress(hits, axis=0) * self.ranges_m[hits, None] + self.base_from_lidar[:2]

    def range_at(self, bearing_rad: float) -> float:
        """The range from the lidar along a direction of the base frame; always finite.

        It comes from the nearest valid beam within 5°. A clear ray gives `range_max_m`, and a direction
        that the lidar can't see gives 0.
        """
        bearing_rad = wrap_angle(bearing_rad)
        alignment = np.where(
            self.valid(), self.directions() @ (math.cos(bearing_rad), math.sin(bearing_rad)), -1
        )
        if not alignment.size or alignment.max() < math.cos(math.radians(5)):
            return 0.0
        return min(float(self.ranges_m[alignment.argmax()]), self.range_max_m)


@lru_cache(maxsize=64)
def _directions(first_rad: float, step_rad: float, beams: int) -> np.ndarray:
    angles_rad = first_rad + step_rad * np.arange(beams)
    directions = np.column_stack((np.cos(angles_rad), np.sin(angles_rad)))
    directions.flags.writeable = False
    return directions


class Odometry(Message):
    """Wheel odometry. The pose is in a frame of its own, which begins anew when its node restarts."""

    pose: Pose2
    linear_mps: Real
    angular_rps: Real


class Imu(Message):
    yaw_rate_rps: Real  # about the base's z axis, bias included
    forward_mps2: Real = 0.0
    leftward_mps2: Real = 0.0


class Intrinsics(Record):
    fx_px: Positive
    fy_px: Positive
    cx_px: Real
    cy_px: Real
    distortion: tuple[Real, Real, Real, Real, Real] = (0.0, 0.0, 0.0, 0.0, 0.0)  # OpenCV's k1 k2 p1 p2 k3

    def matrix(self) -> np.ndarray:
        return np.array([[self.fx_px, 0, self.cx_px], [0, self.fy_px, self.cy_px], [0, 0, 1]])


class Frame(Message):
    """A camera image with its intrinsics, and with depth aligned to it where the camera has that."""

    rgb: Annotated[np.ndarray, Array("uint8", (None, None, 3), borrow=True)]
    depth_m: Annotated[np.ndarray, Array("float32", (None, None), max_magnitude=None, borrow=True)] | None = (
        None
    )
    intrinsics: Intrinsics

    @model_validator(mode="after")
    def _has_matching_pixels(self) -> Self:
        if not self.rgb.size or (self.depth_m is not None and self.depth_m.shape != self.rgb.shape[:2]):
            raise ValueError("rgb must have pixels, and depth_m the same height and width")
        return self


class TagSighting(Record):
    id: Count
    base_from_tag: Pose2  # in the floor's plane; the yaw is the way that the tag's face looks
    range_sigma_m: Positive
    yaw_sigma_rad: Positive  # large when the view is too frontal or too small to tell the yaw
    corners_px: Annotated[tuple[tuple[Real, Real], ...], Field(min_length=4, max_length=4)]


class TagSightings(Message):
    tags: Annotated[tuple[TagSighting, ...], Field(max_length=MAX_SIGHTINGS)]
