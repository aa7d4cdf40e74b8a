"""Where in a bed the tine may be low. The gate judges by it, and a program can plan by it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..geometry import Point2
from ..messages.motion import Intervention
from ..messages.weeding import Bed, Standing
from . import tine_rules as rules

AT_WEED_M = 0.01  # outside a weed's outline, which is all but a point for a seedling
NAMED_M = 0.2  # a refusal gives the distance to a weed that is this near


class BedRule:
    """Places are in the bed's ground frame. `margin_m` is `weeding.crop_margin_m`."""

    def __init__(self, bed: Bed, margin_m: float, tine_radius_m: float) -> None:
        self.bed, self.margin_m, self._radius_m = bed, margin_m, tine_radius_m
        self._points_m = np.array([plant.point_m[:2] for plant in bed.plants]).reshape(-1, 2)
        self._reaches_m = np.array(
            [
                plant.error_m + max(math.dist(plant.point_m[:2], corner) for corner in plant.outline_m)
                for plant in bed.plants
            ]
        )

    def refusal(
        self, start_m: Point2, end_m: Point2 | None = None, spare_m: float = 0.0
    ) -> Intervention | None:
        """Why the tine may not be low at a place, or on the line between two. `spare_m` widens the margin."""
        end_m, margin_m = end_m or start_m, self.margin_m + spare_m
        if near := self.crop_within(margin_m, start_m, end_m):
            return near
        if (inside_m := self._seen_round_m(start_m, end_m, margin_m)) < margin_m:
            return rules.UNSEEN(inside_m, margin_m)
        if any(off_m <= AT_WEED_M for off_m in self._off_weeds_m(start_m, end_m, AT_WEED_M)):
            return None
        return rules.NO_WEED(min(self._off_weeds_m(start_m, end_m, NAMED_M), default=None), AT_WEED_M)

    def crop_within(self, margin_m: float, start_m: Point2, end_m: Point2) -> Intervention | None:
        """The nearest plant that is not surely a weed, if the tine comes that close to it on the line."""
        gap_m, label = min(
            (
                (_gap_m(start_m, end_m, plant.outline_m) - plant.error_m - self._radius_m, plant.label)
                for plant in self._plants_near(start_m, end_m, margin_m + self._radius_m)
                if plant.label != "weed"
            ),
            default=(math.inf, ""),
        )
        if gap_m >= margin_m:
            return None
        return rules.NEAR_CROP(gap_m, margin_m, "a crop" if label == "crop" else "a plant that may be crop")

    def _off_weeds_m(self, start_m: Point2, end_m: Point2, within_m: float) -> Iterator[float]:
        for plant in self._plants_near(start_m, end_m, within_m):
            if plant.label == "weed":
                yield -min(_depth_m(start_m, plant.outline_m), _depth_m(end_m, plant.outline_m))

    def _plants_near(self, start_m: Point2, end_m: Point2, within_m: float) -> Iterator[Standing]:
        gaps_m = np.hypot(*(self._points_m - start_m).T) - self._reaches_m
        return (self.bed.plants[i] for i in np.flatnonzero(gaps_m <= within_m + math.dist(start_m, end_m)))

    def _seen_round_m(self, start_m: Point2, end_m: Point2, enough_m: float) -> float:
        """How far round the tine one view shows the ground, all along the line."""
        best_m = 0.0
        for view in reversed(self.bed.views_m):
            if _contains(view, end_m):
                best_m = max(best_m, min(_depth_m(start_m, view), _depth_m(end_m, view)) - self._radius_m)
                if best_m >= enough_m:
                    break
        return best_m


def _edges(outline: Sequence[Point2]) -> Iterator[tuple[Point2, Point2]]:
    return zip(outline, (*outline[1:], outline[0]), strict=True)


def _contains(outline: Sequence[Point2], point: Point2) -> bool:
    """By the parity of the edges that a ray to the right crosses."""
    x, y = point
    crossed = (
        (ay > y) != (by > y) and x < ax + (bx - ax) * ((y - ay) / (by - ay))
        for (ax, ay), (bx, by) in _edges(outline)
    )
    return sum(crossed) % 2 == 1


def _to_segment_m(point: Point2, a: Point2, b: Point2) -> float:
    x, y, along_x, along_y = point[0] - a[0], point[1] - a[1], b[0] - a[0], b[1] - a[1]
    share = min(max((x * along_x + y * along_y) / (along_x**2 + along_y**2 + 1e-30), 0.0), 1.0)
    return math.hypot(x - share * along_x, y - share * along_y)


def _depth_m(point: Point2, outline: Sequence[Point2]) -> float:
    """The distance to the outline, negative outside it."""
    distance_m = min(_to_segment_m(point, a, b) for a, b in _edges(outline))
    return distance_m if _contains(outline, point) else -distance_m


def _is_left(point: Point2, a: Point2, b: Point2) -> bool:
    return (b[0] - a[0]) * (point[1] - a[1]) > (b[1] - a[1]) * (point[0] - a[0])


def _gap_m(start: Point2, end: Point2, outline: Sequence[Point2]) -> float:
    """Between a line and all that an outline encloses."""
    if any(
        _is_left(a, start, end) != _is_left(b, start, end) and _is_left(start, a, b) != _is_left(end, a, b)
        for a, b in _edges(outline)
    ):
        return 0.0
    corners_m = (_to_segment_m(corner, start, end) for corner in outline)
    return max(min(-_depth_m(start, outline), -_depth_m(end, outline), *corners_m), 0.0)
