"""The body against obstacles, at rest and along an arc. Points are (n, 2) arrays in the base frame."""

import math
from typing import NamedTuple

import numpy as np

from ..body import Body
from ..kernels import body as kernels

MAX_HORIZON_M = 100.0


class Twist(NamedTuple):
    linear_mps: float
    angular_rps: float

    def scaled(self, factor: float) -> "Twist":
        """The same arc at another speed."""
        return Twist(self.linear_mps * factor, self.angular_rps * factor)


STILL = Twist(0.0, 0.0)


def corner_speed_mps(body: Body, twist: Twist) -> float:
    """The speed of the body's fastest point."""
    return kernels.corner_speed(body.shape, twist.linear_mps, twist.angular_rps)


def nearest(body: Body, points: np.ndarray) -> tuple[float, int]:
    """The clearance, negative for a point inside the body, and that point's index. No points: (inf, -1)."""
    return kernels.nearest(_checked(points), body.shape)


def free_travel_m(body: Body, points: np.ndarray, twist: Twist, margin_m: float, horizon_m: float) -> float:
    """How far the fastest corner goes, up to the horizon, before a point comes within `margin_m` of the body.

    Divide by `corner_speed_mps` for the time. The answer is at most 4 mm short. A body that is within
    the margin already gets 0, unless the motion takes it away.
    """
    speed_mps = corner_speed_mps(body, twist)
    if not (math.isfinite(speed_mps + sum(twist) + margin_m) and 0 <= horizon_m <= MAX_HORIZON_M):
        raise ValueError(f"twist and margin must be finite, and the horizon 0 to {MAX_HORIZON_M:g} m")
    if speed_mps == 0:
        return horizon_m
    return kernels.free_travel(
        _checked(points),
        body.shape,
        twist.linear_mps / speed_mps,
        twist.angular_rps / speed_mps,
        margin_m,
        horizon_m,
    )


def _checked(points: np.ndarray) -> np.ndarray:
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"points must have shape (n, 2), not {points.shape}")
    return np.ascontiguousarray(points, np.float64)
