"""ICP of a scan against a map's signed distance field, which stands in for the neighbour search.

The field is positive in free space, and its cell (row, column) has its centre at (column, row) × cell size.
"""

import math

import numpy as np

from .jit import Field, Matrix, OutMatrix, OutVector, Vector, helper, kernel
from .point_to_surface import invert, is_harmless, newton_step, normal_equations, robust_weight

POINT_SIGMA_M = 0.04
INDEPENDENT_POINTS = 60  # neighbouring points share the map's errors, so more of them add no certainty
MAX_ITERATIONS = 24
CHORD_M = (0.35, 0.9)  # long enough to average noise out, too short to span a corridor
MIN_CHORD_TILT = 0.25
MIN_TILTED_CHORDS = 4


@helper
def sample(distance_m: np.ndarray, per_m: float, x_m: float, y_m: float) -> tuple[float, float, float]:
    """The field and its gradient, interpolated. Off the field, a point lies deep in the solid."""
    x, y = x_m * per_m, y_m * per_m
    if not (0 <= x < distance_m.shape[1] - 1 and 0 <= y < distance_m.shape[0] - 1):
        return -1e3, 0.0, 0.0
    column, row = int(x), int(y)
    x, y = x - column, y - row
    corner, above = float(distance_m[row, column]), float(distance_m[row + 1, column])
    slope, slope_above = distance_m[row, column + 1] - corner, distance_m[row + 1, column + 1] - above
    low, high = corner + x * slope, above + x * slope_above
    return low + y * (high - low), (slope + y * (slope_above - slope)) * per_m, (high - low) * per_m


@helper
def _blind_axis(points_m: np.ndarray, weights: np.ndarray) -> float:
    """The bearing along which all the matched surfaces run, or NaN if some stand across it.

    It is read from chords of the scan, since the staircase of a map's slanted wall looks like structure.
    """
    chords = np.empty((len(points_m), 2))
    count, ahead, twice_cos, twice_sin = 0, 0, 0.0, 0.0
    for index in range(len(points_m)):
        if weights[index] < 0.3:
            continue
        ahead = max(ahead, index + 1)
        while ahead < len(points_m):
            x, y = points_m[ahead, 0] - points_m[index, 0], points_m[ahead, 1] - points_m[index, 1]
            length = math.sqrt(x * x + y * y)
            if weights[ahead] >= 0.3 and length >= CHORD_M[0]:
                if length <= CHORD_M[1]:
                    x, y = x / length, y / length
                    chords[count, 0], chords[count, 1] = x, y
                    count, twice_cos, twice_sin = count + 1, twice_cos + x * x - y * y, twice_sin + 2 * x * y
                break
            ahead += 1
    axis_rad = math.atan2(twice_sin, twice_cos) / 2
    cos, sin, tilted = math.cos(axis_rad), math.sin(axis_rad), 0
    for index in range(count):
        tilted += abs(cos * chords[index, 1] - sin * chords[index, 0]) > MIN_CHORD_TILT
    return axis_rad if count >= 3 * MIN_TILTED_CHORDS and tilted < MIN_TILTED_CHORDS else math.nan


@helper
def _count_matches(
    distance_m: np.ndarray, per_m: float, depth_m: float, points_m: np.ndarray, pose: tuple[float, ...]
) -> float:
    cos, sin, count = math.cos(pose[2]), math.sin(pose[2]), 0.0
    for index in range(len(points_m)):
        x_m = pose[0] + cos * points_m[index, 0] - sin * points_m[index, 1]
        y_m = pose[1] + sin * points_m[index, 0] + cos * points_m[index, 1]
        count += 1 / (1 + ((sample(distance_m, per_m, x_m, y_m)[0] + depth_m) / max(0.1, 2 / per_m)) ** 4)
    return count


@helper
def _restore_variance(
    axis: tuple[float, float], prior_covariance: np.ndarray, covariance: np.ndarray
) -> None:
    gained_m2 = 0.0
    for i in range(2):
        for j in range(2):
            gained_m2 += axis[i] * (prior_covariance[i, j] - covariance[i, j]) * axis[j]
    for i in range(2):
        for j in range(2):
            covariance[i, j] += axis[i] * max(gained_m2, 0.0) * axis[j]


@kernel
def align(
    distance_m: Field,
    cell_m: float,
    depth_m: float,
    points_m: Matrix,
    prior: Vector,
    prior_covariance: Matrix,
    reach_m: float,
    pose: OutVector,
    covariance: OutMatrix,
) -> tuple[float, float, float, bool]:
    """Move `pose` to where the points lie `depth_m` inside the solid, by Gauss-Newton.

    Points have Geman-McClure weights, whose width shrinks from `reach_m`. The prior is a Student's t, so
    a scan can overrule it. Returns the share of points that match, the squared Mahalanobis distance from
    the prior, the depth that these points suggest, and whether the scan fixes every direction.
    """
    information, system, offset, step = np.empty((3, 3)), np.empty((3, 4)), np.empty(3), np.empty(3)
    rows, weights = np.empty((4, len(points_m))), np.empty(len(points_m))
    invert(prior_covariance, information)
    per_m, count = 1 / cell_m, max(len(points_m), 1)
    final_width_m = max(0.1, 2 * cell_m)
    width_m = max(reach_m, final_width_m)
    precision = min(1.0, INDEPENDENT_POINTS / count) / max(POINT_SIGMA_M, cell_m / 2) ** 2
    matched = depths_m = surprise = 0.0
    for _ in range(MAX_ITERATIONS):
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        matched = depths_m = 0.0
        for index in range(len(points_m)):
            x = cos * points_m[index, 0] - sin * points_m[index, 1]
            y = sin * points_m[index, 0] + cos * points_m[index, 1]
            height_m, nx, ny = sample(distance_m, per_m, pose[0] + x, pose[1] + y)
            # No beam ends on a wall's far face: such a point belongs at least a cell further back.
            behind = nx * x + ny * y > 0
            miss_m = height_m + (max(depth_m, cell_m - depth_m) if behind else depth_m)
            rows[0, index], rows[1, index], rows[2, index], rows[3, index] = nx, ny, ny * x - nx * y, miss_m
            weight = weights[index] = robust_weight(miss_m, width_m)
            matched += weight
            depths_m += weight * (max(-height_m, cell_m + height_m) if behind else -height_m)
        normal_equations(rows, weights, system)
        offset[0], offset[1] = pose[0] - prior[0], pose[1] - prior[1]
        offset[2] = (pose[2] - prior[2] + math.pi) % math.tau - math.pi
        surprise = 0.0
        for i in range(3):
            for j in range(3):
                surprise += offset[i] * information[i, j] * offset[j]
        trust = 1 / (1 + surprise / 9)
        for i in range(3):
            system[i, 3] *= precision
            for j in range(3):
                system[i, 3] += trust * information[i, j] * offset[j]
                system[i, j] = precision * system[i, j] + trust * information[i, j]
        newton_step(system, covariance, step)
        for i in range(3):
            pose[i] += step[i]
        moved_m = abs(step[0]) + abs(step[1]) + 3 * abs(step[2])
        if width_m == final_width_m and moved_m < 0.001:
            break
        width_m = max(0.8 * width_m, final_width_m)
    axis_rad = pose[2] + _blind_axis(points_m, weights)
    blind = not math.isnan(axis_rad)
    if blind:
        axis = (math.cos(axis_rad), math.sin(axis_rad))
        slide_m = axis[0] * (pose[0] - prior[0]) + axis[1] * (pose[1] - prior[1])
        held = (pose[0] - slide_m * axis[0], pose[1] - slide_m * axis[1], pose[2])
        loss = _count_matches(distance_m, per_m, depth_m, points_m, (pose[0], pose[1], pose[2]))
        loss -= _count_matches(distance_m, per_m, depth_m, points_m, held)
        if is_harmless(loss, count):
            pose[0], pose[1] = held[0], held[1]
            _restore_variance(axis, prior_covariance, covariance)
    return matched / count, surprise, depths_m / max(matched, 1.0), not blind
