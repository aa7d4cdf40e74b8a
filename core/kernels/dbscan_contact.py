"""Whether two crowded cells hold a pair of neighbours, without trying every pair.

The points of one set that are too far from the other set's bounding box are dropped. That other set is
halved, and each half is treated likewise, until few pairs are left. Boxes fit
slanted surfaces badly, so each pair of sets is also measured along a line from one to the other.
"""

import math

import numpy as np

from .dbscan_lanes import LANES, first_lanes, near, point_at
from .jit import helper, inlined

_FEW_PAIRS = 2**13  # LANES at a time, these take about as long as halving the sets again
_SLACK = 1 + 1e-12  # covers the rounding of a projection


@inlined
def _swap(places: np.ndarray, one: int, other: int) -> None:
    for axis in range(len(places)):
        places[axis, one], places[axis, other] = places[axis, other], places[axis, one]


@inlined
def _fit_box(places: np.ndarray, first: int, end: int, box: np.ndarray) -> int:
    """Gives the box's longest axis."""
    longest = 0
    for axis in range(len(places)):
        low, high = math.inf, -math.inf
        for point in range(first, end):
            low, high = min(low, places[axis, point]), max(high, places[axis, point])
        box[0, axis], box[1, axis] = low, high
        if high - low > box[1, longest] - box[0, longest]:
            longest = axis
    return longest


@inlined
def _keep_near(places: np.ndarray, first: int, end: int, box: np.ndarray, eps_squared: float) -> int:
    """Move the points within eps of `box` to the front, and give where they end."""
    kept = first
    for point in range(first, end):
        squared = 0.0
        for axis in range(len(places)):
            gap = max(box[0, axis] - places[axis, point], places[axis, point] - box[1, axis], 0.0)
            squared += gap * gap
        _swap(places, point, kept)
        kept += squared <= eps_squared
    return kept


@inlined
def _shadows_apart(places: np.ndarray, first: int, end: int, other: int, stop: int, limit: float) -> bool:
    """Whether a gap of over √limit parts the sets' projections on the line through their first points."""
    x, y, z = point_at(places, first)
    dx, dy, dz = point_at(places, other)
    dx, dy, dz = dx - x, dy - y, dz - z if len(places) == 3 else 0.0
    front, back = 0.0, math.inf
    for point in range(first, end):
        px, py, pz = point_at(places, point)
        front = max(front, (px - x) * dx + (py - y) * dy + (pz - z) * dz)
    for point in range(other, stop):
        px, py, pz = point_at(places, point)
        back = min(back, (px - x) * dx + (py - y) * dy + (pz - z) * dz)
    return back - front > _SLACK * math.sqrt(limit) * math.sqrt(dx * dx + dy * dy + dz * dz)


@inlined
def _halve(places: np.ndarray, first: int, end: int, box: np.ndarray, axis: int) -> int:
    """Move the points in the lower half of `box` to the front, and give where they end."""
    low, middle = box[0, axis], first
    cut = low + (box[1, axis] - low) / 2
    for point in range(first, end):
        value = places[axis, point]
        _swap(places, point, middle)
        middle += (value < cut) | (value == low)  # the cut may round to either side of the box
    return middle


@helper
def in_contact(places: np.ndarray, split: int, count: int, eps_squared: float) -> bool:
    """Whether one of the points before `split` is within eps of one of the rest. Reorders both sets."""
    box = np.empty((2, 3))
    pending, waiting = np.empty((64, 4), np.int64), 1  # the smaller half goes first, so this is deep enough
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = 0, split, split, count
    while waiting:
        waiting -= 1
        first, end, other = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        axis = _fit_box(places, first, end, box)
        stop = _keep_near(places, other, pending[waiting, 3], box, eps_squared)
        if stop == other or _shadows_apart(places, first, end, other, stop, eps_squared):
            continue
        if box[0, axis] == box[1, axis]:  # the box is a point, so that test was exact
            return True
        if (end - first) * (stop - other) <= _FEW_PAIRS:
            for block in range(other, stop, LANES):
                for point in range(first, end):
                    if near(places, block, point_at(places, point), eps_squared) & first_lanes(stop - block):
                        return True
            continue
        middle = _halve(places, first, end, box, axis)
        lower, upper = (first, middle), (middle, end)
        for half in (upper, lower) if middle - first < end - middle else (lower, upper):
            larger = 0 if half[1] - half[0] > stop - other else 2  # the larger set is halved next
            pending[waiting, larger], pending[waiting, larger + 1] = half
            pending[waiting, 2 - larger], pending[waiting, 3 - larger] = other, stop
            waiting += 1
    return False
