"""How the voxels of a source cloud find their surfaces in a target cloud. Lengths are in voxels."""

import math
from typing import NamedTuple

import numpy as np

from .jit import helper
from .neighbours import LINE_NEIGHBOURS, PLANE_NEIGHBOURS, bound, search, searchable
from .normals import fit_surfaces
from .point_to_surface import robust_weight
from .rigid import Pivot

_NEIGHBOUR_REACH = 200.0
_THICKNESS_GAIN = 1.5  # a fitted surface lies closer to its few points than the true one does
_TILT_VARIANCE = 0.01  # of a normal, which counts for more the further a match is along the surface
_MIN_NOISE = 0.05
_HALF_WEIGHT_POINTS = 3.0  # more points make a centroid surer, up to the error of the surface's shape
_INLIER_MISS = 0.5
# The rows of `pairs`, after the three of the normal
_OFFSET, _VARIANCE, _WEIGHT, _BESIDE = range(3, 7)
PAIR_ROWS = 7


class Target(NamedTuple):
    cells: np.ndarray
    points: np.ndarray
    boxes: np.ndarray
    surfaces: np.ndarray
    axes: int


@helper
def prepare(cells: np.ndarray, axes: int) -> Target:
    points, ranks = searchable(cells), LINE_NEIGHBOURS if axes == 2 else PLANE_NEIGHBOURS
    boxes = bound(points, cells.shape[1])
    _, nearest = search(points, cells.shape[1], boxes, points, axes, ranks, _NEIGHBOUR_REACH)
    return Target(cells, points, boxes, fit_surfaces(cells, nearest, axes), axes)


@helper
def pair(cells: np.ndarray, target: Target, reach: float, pairs: np.ndarray) -> Pivot:
    """Copy the nearest surface of each cell into `pairs`. Returns the matched cells' centre and spread."""
    fixed, points, boxes, surfaces, axes = target
    squares, nearest = search(
        points, fixed.shape[1], boxes, searchable(cells), axes, np.int64(1), max(reach, 1.0)
    )
    count = sx = sy = sz = spread = 0.0
    for index in range(cells.shape[1]):
        other = np.uint64(max(nearest[0, index], 0))
        nx, ny, nz, along = surfaces[0, other], surfaces[1, other], surfaces[2, other], surfaces[4, other]
        used, mine, theirs = 1.0 * ((nearest[0, index] >= 0) & (along > 0)), cells[3, index], fixed[3, other]
        pairs[0, index], pairs[1, index], pairs[2, index] = nx, ny, nz
        pairs[_OFFSET, index] = nx * fixed[0, other] + ny * fixed[1, other] + nz * fixed[2, other]
        pairs[_VARIANCE, index] = _THICKNESS_GAIN * surfaces[3, other] + _TILT_VARIANCE * squares[0, index]
        pairs[_WEIGHT, index] = used * mine * theirs / (mine * theirs + _HALF_WEIGHT_POINTS * (mine + theirs))
        pairs[_BESIDE, index] = used * (squares[0, index] < 1 + along)
        x, y, z = used * cells[0, index], used * cells[1, index], used * cells[2, index]
        count, sx, sy, sz, spread = count + used, sx + x, sy + y, sz + z, spread + x * x + y * y + z * z
    sx, sy, sz = sx / count, sy / count, sz / count
    return Pivot((sx, sy, sz), math.sqrt(max(spread / count - sx * sx - sy * sy - sz * sz, 1.0)))


@helper
def favour_near(cells: np.ndarray, pairs: np.ndarray, pivot: Pivot, distance: float) -> None:
    """While the heading is off, a cell far from the pivot has probably found the wrong surface."""
    x, y, z = pivot.centre
    for index in range(cells.shape[1]):
        lever = (cells[0, index] - x) ** 2 + (cells[1, index] - y) ** 2 + (cells[2, index] - z) ** 2
        pairs[_WEIGHT, index] *= robust_weight(math.sqrt(lever), distance)


@helper
def _miss(cells: np.ndarray, pairs: np.ndarray, index: int) -> float:
    miss = pairs[0, index] * cells[0, index] + pairs[1, index] * cells[1, index]
    return miss + pairs[2, index] * cells[2, index] - pairs[_OFFSET, index]


@helper
def _trust(pairs: np.ndarray, index: int, width: float) -> float:
    """Rough surfaces count for less only once the width has shrunk to their roughness."""
    noise = (width / 4) ** 2 + _MIN_NOISE**2
    return pairs[_WEIGHT, index] * noise / (noise + pairs[_VARIANCE, index])


@helper
def linearise(
    cells: np.ndarray, pairs: np.ndarray, pivot: Pivot, width: float, rows: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Fill in the rows and weights of a step. Returns the total weight and the weighted mean miss."""
    size, scale = len(rows) - 1, 1 / pivot.radius
    axes, count = 2 if size == 3 else 3, len(weights)
    for index in range(count):
        rows[size, index] = _miss(cells, pairs, index)
    for index in range(count):
        weights[index] = _trust(pairs, index, width) * robust_weight(rows[size, index], width)
    for axis in range(axes):
        for index in range(count):
            rows[axis, index] = pairs[axis, index]
    for row in range(axes, size):
        i, j = (row + 1) % 3, (row + 2) % 3
        centre_i, centre_j = pivot.centre[i], pivot.centre[j]
        for index in range(count):
            lever_i, lever_j = cells[i, index] - centre_i, cells[j, index] - centre_j
            rows[row, index] = (lever_i * pairs[j, index] - lever_j * pairs[i, index]) * scale
    total = misses = 0.0
    for index in range(count):
        total, misses = total + weights[index], misses + weights[index] * abs(rows[size, index])
    return total, misses / total


@helper
def grade(cells: np.ndarray, pairs: np.ndarray, width: float) -> np.ndarray:
    """Rows of how far each cell's surface is to be trusted, and how well the cell lies on it."""
    grades = np.empty((2, cells.shape[1]))
    for index in range(cells.shape[1]):
        grades[0, index] = _trust(pairs, index, width)
        grades[1, index] = robust_weight(_miss(cells, pairs, index), width)
    return grades


@helper
def lost_matches(before: np.ndarray, after: np.ndarray) -> float:
    """How many average cells have left their surfaces between two grades.

    The lesser trust counts, so chance matches cancel and a cell that slid off the target's end is no loss.
    """
    lost = total = 0.0
    for index in range(before.shape[1]):
        trust = min(before[0, index], after[0, index])
        lost, total = lost + trust * (before[1, index] - after[1, index]), total + trust
    return lost * before.shape[1] / total


@helper
def measure_fit(cells: np.ndarray, pairs: np.ndarray) -> tuple[float, float]:
    """The share of the points whose cells lie on a surface, and the RMS miss of those."""
    points = inliers = total = 0.0
    for index in range(cells.shape[1]):
        miss = _miss(cells, pairs, index)
        count = cells[3, index] * pairs[_BESIDE, index] * (abs(miss) < _INLIER_MISS)
        points, inliers, total = points + cells[3, index], inliers + count, total + count * miss * miss
    return inliers / points, math.sqrt(total / max(inliers, 1.0))
