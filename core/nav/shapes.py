"""Shapes on a grid. A cell belongs to a shape when its centre lies inside."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ..geometry import Point2, Pose2

# Centres that lie exactly on an outline fall to one side, however the coordinates were rounded.
# The two nudges differ, or they would run along a diagonal outline.
_CENTRE_X, _CENTRE_Y = 0.5 + 1e-6, 0.5 + math.e * 1e-6


def fill(cells: np.ndarray, outline: np.ndarray, value: int) -> None:
    """Set the cells inside a polygon, whose corners are (x, y) in cells. It may reach past the edge."""
    first, last = (math.ceil(y - _CENTRE_Y) for y in (outline[:, 1].min(), outline[:, 1].max()))
    rows = np.arange(max(first, 0), min(last, len(cells)))
    y = rows[:, None] + _CENTRE_Y
    (x0, y0), (x1, y1) = outline.T, np.roll(outline, -1, axis=0).T
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        crossings = np.where((y0 <= y) != (y1 <= y), x0 + (y - y0) * (x1 - x0) / (y1 - y0), np.inf)
    columns = np.clip(np.ceil(np.sort(crossings) - _CENTRE_X), 0, cells.shape[1]).astype(int)
    starts, ends = columns[:, :-1:2], columns[:, 1::2]
    spans = np.nonzero(starts < ends)
    for row, start, end in zip(rows[spans[0]], starts[spans], ends[spans], strict=True):
        cells[row, start:end] = value


def rectangle(centre: Pose2, length_m: float, width_m: float) -> np.ndarray:
    return centre.apply(np.array(((-1, -1), (1, -1), (1, 1), (-1, 1))) * (length_m / 2, width_m / 2))


def stroke(points: Sequence[Point2], thickness_m: float, resolution_m: float) -> Iterator[np.ndarray]:
    """The rectangles of a thick line. Its ends are cut square at the points, and its corners are filled.

    It is never so thin that the grid would leave gaps in it.
    """
    closed = points[0] == points[-1]
    for index, ((x0, y0), (x1, y1)) in enumerate(pairwise(points)):
        yaw_rad, length_m = math.atan2(y1 - y0, x1 - x0), math.hypot(x1 - x0, y1 - y0)
        width_m = max(thickness_m, resolution_m * (abs(math.cos(yaw_rad)) + abs(math.sin(yaw_rad))))
        before_m = width_m / 2 if closed or index > 0 else 0.0
        after_m = width_m / 2 if closed or index < len(points) - 2 else 0.0
        centre = Pose2(x0, y0, yaw_rad) @ Pose2((length_m + after_m - before_m) / 2, 0.0)
        yield rectangle(centre, before_m + length_m + after_m, width_m)
