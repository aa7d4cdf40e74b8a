"""Whether two crowded cells hold a pair of neighbours, without trying every pair.

Points of one set that are too far from the other set's bounding box are dropped. That other set is halved,
and each half is treated likewise with the roles swapped, until a set is empty or a box is one point.
"""

import math

import numpy as np

from .dbscan_lanes import inlined
from .jit import helper


@inlined
def _fit_box(coordinates: np.ndarray, members: np.ndarray, first: int, end: int, box: np.ndarray) -> int:
    """Gives the box's longest axis."""
    longest = 0
    for axis in range(len(coordinates)):
        low, high = math.inf, -math.inf
        for slot in range(first, end):
            value = coordinates[axis, members[slot]]
            low, high = min(low, value), max(high, value)
        box[0, axis], box[1, axis] = low, high
        if high - low > box[1, longest] - box[0, longest]:
            longest = axis
    return longest


@inlined
def _keep_near(
    coordinates: np.ndarray, members: np.ndarray, first: int, end: int, box: np.ndarray, eps_squared: float
) -> int:
    """Move the points within eps of `box` to the front, and give where they end."""
    kept = first
    for slot in range(first, end):
        point, squared = members[slot], 0.0
        for axis in range(len(coordinates)):
            gap = max(box[0, axis] - coordinates[axis, point], coordinates[axis, point] - box[1, axis], 0.0)
            squared += gap * gap
        if squared <= eps_squared:
            members[slot], members[kept] = members[kept], point
            kept += 1
    return kept


@helper
def in_contact(coordinates: np.ndarray, members: np.ndarray, split: int, eps_squared: float) -> bool:
    """Whether a point of members[:split] is within eps of one of members[split:]. Reorders both."""
    box = np.empty((2, 3))
    pending = np.empty((64, 4), np.int64)  # the smaller half goes first, so this is deep enough
    first, end, other, other_end, waiting = 0, split, split, len(members), 0
    while True:
        axis = _fit_box(coordinates, members, first, end, box)
        low, high = box[0, axis], box[1, axis]
        other_end = _keep_near(coordinates, members, other, other_end, box, eps_squared)
        if other_end == other:
            if not waiting:
                return False
            waiting -= 1
            first, end = pending[waiting, 0], pending[waiting, 1]
            other, other_end = pending[waiting, 2], pending[waiting, 3]
            continue
        if low == high:  # the box is a point, so that test was exact
            return True
        middle, cut = first, low + (high - low) / 2
        for slot in range(first, end):
            point = members[slot]
            if coordinates[axis, point] < cut or coordinates[axis, point] == low:
                members[slot], members[middle] = members[middle], point
                middle += 1
        front_is_smaller = middle - first < end - middle
        pending[waiting, 0], pending[waiting, 1] = other, other_end
        pending[waiting, 2], pending[waiting, 3] = (middle, end) if front_is_smaller else (first, middle)
        waiting += 1
        half, half_end = (first, middle) if front_is_smaller else (middle, end)
        first, end, other, other_end = other, other_end, half, half_end
