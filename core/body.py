"""The robot's outline seen from above."""

import math
from functools import lru_cache
from itertools import combinations, pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from .config import Config
from .geometry import Point2, Real

Size = Annotated[float, Field(ge=0.005, le=5.0)]


def _side(a: Point2, b: Point2, point: Point2) -> float:
    """Positive where the point lies to the left of the line from a to b."""
    return (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0])


def _check_polygon(corners: tuple[Point2, ...]) -> tuple[Point2, ...]:
    edges = [(a, b) for a, b in pairwise((*corners, corners[0])) if a != b]
    for (a, b), (c, d) in combinations(edges, 2):
        if _side(a, b, c) * _side(a, b, d) < -1e-12 and _side(c, d, a) * _side(c, d, b) < -1e-12:
            raise ValueError("its edges cross; list the corners in order round the body")
    swept_rad = sum(math.atan2(_side(a, b, (0, 0)), a[0] * b[0] + a[1] * b[1]) for a, b in edges)
    if abs(swept_rad) < 1.5 * math.pi or (0, 0) in corners:
        raise ValueError("it must enclose (0, 0), the point midway between the wheels")
    if max(math.hypot(*corner) for corner in corners) > 5:
        raise ValueError("a corner lies more than 5 m from the axle; give the corners in metres")
    return tuple(a for a, _ in edges)


Footprint = Annotated[tuple[Point2, ...], Field(min_length=3, max_length=64), AfterValidator(_check_polygon)]


class _Polygon(Config):
    footprint: Footprint


class Body(Config):
    """A rectangle or a polygon. The base frame lies midway between the wheels.

    A polygon's sizes are those of the smallest rectangle round it that is centred on the x axis.
    """

    length_m: Size
    width_m: Size
    centre_ahead_m: Real = 0.0  # how far the rectangle's centre lies ahead of the axle
    footprint: Footprint | None = None

    def __hash__(self) -> int:
        """Tables that are derived from a body are cached by it."""
        return hash((self.length_m, self.width_m, self.centre_ahead_m, self.footprint))

    @model_validator(mode="before")
    @classmethod
    def _measure_the_footprint(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("footprint") is None:
            return given
        xs, ys = zip(*_Polygon(footprint=given["footprint"]).footprint, strict=True)
        sizes = {
            "length_m": max(xs) - min(xs),
            "width_m": 2 * max(map(abs, ys)),
            "centre_ahead_m": (max(xs) + min(xs)) / 2,
        }
        if any(given.get(key, size) != size for key, size in sizes.items()):
            raise ValueError("give either a footprint, or length_m and width_m")
        return given | sizes

    @model_validator(mode="after")
    def _holds_the_axle(self) -> Self:
        if abs(self.centre_ahead_m) >= self.length_m / 2:
            raise ValueError("centre_ahead_m puts the axle outside the body")
        return self

    @property
    def front_m(self) -> float:
        return self.length_m / 2 + self.centre_ahead_m

    @property
    def back_m(self) -> float:
        return self.length_m / 2 - self.centre_ahead_m

    @property
    def half_width_m(self) -> float:
        return self.width_m / 2

    @property
    def half_span_m(self) -> float:
        """Half of the gap that it fills. For a lopsided body that is less than `half_width_m`."""
        return float(np.ptp(self.corners_m[:, 1])) / 2

    @property
    def turning_radius_m(self) -> float:
        """The radius of the circle that the body sweeps when it turns in place."""
        return self.shape.item(3)

    @property
    def corners_m(self) -> np.ndarray:
        """In order round the body, shape (n, 2)."""
        return self.shape[5:].reshape(-1, 2)

    @property
    def shape(self) -> np.ndarray:
        """As kernels take it: front, back, half width, turning radius, 1 for a polygon, then the corners."""
        return _shape(self.length_m, self.width_m, self.centre_ahead_m, self.footprint)


@lru_cache(maxsize=16)
def _shape(
    length_m: float, width_m: float, ahead_m: float, footprint: tuple[Point2, ...] | None
) -> np.ndarray:
    front, back, side = length_m / 2 + ahead_m, length_m / 2 - ahead_m, width_m / 2
    corners = footprint or ((front, side), (-back, side), (-back, -side), (front, -side))
    radius_m = max(math.hypot(*corner) for corner in corners)
    shape = np.array((front, back, side, radius_m, footprint is not None, *np.ravel(corners)))
    shape.flags.writeable = False
    return shape
