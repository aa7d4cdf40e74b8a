"""Merging surfels into a submap, and point-to-line ICP against it.

A submap's surfels are chained by cell: `heads` holds each cell's first and `links` each one's next. The cells
wrap round, so that the table's size doesn't depend on the submap's.
"""

import math
from typing import Annotated

import numpy as np

from .jit import Field, Matrix, OutMatrix, OutVector, Vector, array, helper, inlined, kernel
from .point_to_surface import newton_step, normal_equations, robust_weight
from .surfels import OutSurfels

Indices = Annotated[np.ndarray, array(np.int32, 1)]
OutIndices = Annotated[np.ndarray, array(np.int32, 1, writable=True)]

CELL_M, SIDE = 0.3, 128
MERGE_M, MAX_REACH_M = 0.07, 0.45
ALIKE = 0.7  # the cosine between two normals
POINT_SIGMA_M = 0.025
INDEPENDENT_POINTS = 60  # neighbouring points share their errors, so more of them add no certainty
FINAL_WIDTH_M = 0.08
CLUTTER_WEIGHT = 0.25
MIN_TILT = 0.3  # a wall that is turned less than this from a corridor's axis says nothing about that axis
MIN_SUPPORT = 1.5
MAX_ITERATIONS = 25


@inlined
def _cell(column: int, row: int) -> int:
    return (row & (SIDE - 1)) * SIDE + (column & (SIDE - 1))


@inlined
def placed(surfels: np.ndarray, index: int, pose: np.ndarray, cos: float, sin: float) -> tuple[float, ...]:
    x, y, nx, ny = surfels[index, 0], surfels[index, 1], surfels[index, 2], surfels[index, 3]
    return pose[0] + cos * x - sin * y, pose[1] + sin * x + cos * y, cos * nx - sin * ny, sin * nx + cos * ny


@kernel
def merge_surfels(
    surfels: Field, pose: Vector, merged: OutSurfels, count: int, heads: OutIndices, links: OutIndices
) -> int:
    """Average each surfel, placed by `pose`, into a like one close by, or append it. Returns the new count.

    A row of `merged` has the number of surfels in it as a fifth column.
    """
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for index in range(len(surfels)):
        x, y, nx, ny = placed(surfels, index, pose, cos, sin)
        cell, flat = _cell(math.floor(x / CELL_M), math.floor(y / CELL_M)), nx != 0 or ny != 0
        other = heads[cell]
        while other >= 0:
            if (merged[other, 0] - x) ** 2 + (merged[other, 1] - y) ** 2 < MERGE_M**2:
                mx, my = merged[other, 2], merged[other, 3]
                if (nx * mx + ny * my > 0.85) if flat else (mx == 0 and my == 0):
                    break
            other = links[other]
        weight = 0.0
        if other < 0:
            other, links[count], heads[cell], count = count, heads[cell], count, count + 1
        else:
            weight = float(merged[other, 4])
            x, y = x + weight * merged[other, 0], y + weight * merged[other, 1]
            nx, ny = nx + weight * merged[other, 2], ny + weight * merged[other, 3]
        length = math.sqrt(nx * nx + ny * ny) if flat else 1.0
        merged[other, 0], merged[other, 1] = x / (weight + 1), y / (weight + 1)
        merged[other, 2], merged[other, 3], merged[other, 4] = nx / length, ny / length, weight + 1
    return count


@inlined
def _nearest(
    merged: np.ndarray, heads: np.ndarray, links: np.ndarray, surfel: tuple, reach_m: float, min_cos: float
) -> int:
    """The nearest that faces the same way, so that the two sides of a wall are never confused; or -1."""
    x, y, nx, ny = surfel
    best, best_m2, flat = -1, reach_m**2, nx != 0 or ny != 0
    for row in range(math.floor((y - reach_m) / CELL_M), math.floor((y + reach_m) / CELL_M) + 1):
        for column in range(math.floor((x - reach_m) / CELL_M), math.floor((x + reach_m) / CELL_M) + 1):
            other = heads[_cell(column, row)]
            while other >= 0:
                distance_m2 = (merged[other, 0] - x) ** 2 + (merged[other, 1] - y) ** 2
                if distance_m2 < best_m2 and (
                    not flat or nx * merged[other, 2] + ny * merged[other, 3] > min_cos
                ):
                    best, best_m2 = other, distance_m2
                other = links[other]
    return int(best)


@helper
def _drop_false_grip(rows: np.ndarray, weights: np.ndarray, own: np.ndarray) -> float:
    """Along a corridor, noise in the normals looks like a grip. Keep only that of what stands across it.

    `own` has the scan's normal for each row. Returns the weight of the rows that hold the weakest direction.
    """
    xx = xy = yy = support = 0.0
    for row in range(len(weights)):
        x, y, weight = rows[0, row], rows[1, row], weights[row]
        xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
    axis_rad = math.atan2(2 * xy, xx - yy) / 2 + math.pi / 2
    ax, ay = math.cos(axis_rad), math.sin(axis_rad)
    for row in range(len(weights)):
        tilt = min(abs(ax * rows[0, row] + ay * rows[1, row]), abs(ax * own[0, row] + ay * own[1, row]))
        support += weights[row] * tilt * tilt if tilt > MIN_TILT else 0.0
    for row in range(len(weights) if support < 0.1 * (xx + yy) + MIN_SUPPORT else 0):
        along = ax * rows[0, row] + ay * rows[1, row]
        if support < MIN_SUPPORT or min(abs(along), abs(ax * own[0, row] + ay * own[1, row])) <= MIN_TILT:
            rows[0, row] -= along * ax
            rows[1, row] -= along * ay
    return support


@kernel
def match_surfels(
    merged: Field,
    heads: Indices,
    links: Indices,
    surfels: Field,
    prior: Vector,
    prior_information: Matrix,
    reach_m: float,
    pose: OutVector,
    information: OutMatrix,
) -> tuple[float, float]:
    """Move `pose` until the surfels lie on the submap's, by Gauss-Newton. Weights narrow from `reach_m`.

    `information` is the scan's alone. Returns the share that matched, and the weakest direction's support.
    """
    rows, own, weights = (
        np.zeros((4, 2 * len(surfels))),
        np.zeros((2, 2 * len(surfels))),
        np.zeros(2 * len(surfels)),
    )
    system, covariance, step = np.empty((3, 4)), np.empty((3, 3)), np.empty(3)
    width_m, matched, support = max(reach_m, FINAL_WIDTH_M), 0.0, 0.0
    for _ in range(MAX_ITERATIONS):
        cos, sin, count, matched = math.cos(pose[2]), math.sin(pose[2]), 0, 0.0
        for index in range(len(surfels)):
            surfel = x, y, sx, sy = placed(surfels, index, pose, cos, sin)
            other = _nearest(merged, heads, links, surfel, min(2 * width_m, MAX_REACH_M), ALIKE)
            if other < 0:
                continue
            dx, dy = x - merged[other, 0], y - merged[other, 1]
            nx, ny = float(merged[other, 2]), float(merged[other, 3])
            clutter, flat = nx == 0 and ny == 0, sx != 0 or sy != 0
            weight = robust_weight(math.sqrt(dx * dx + dy * dy) if clutter else nx * dx + ny * dy, width_m)
            matched += min(2 * weight, 1.0)
            for part in range(2 if clutter else 1):  # clutter is matched point to point
                if clutter:
                    nx, ny = 1.0 - part, float(part)
                rows[0, count], rows[1, count] = nx, ny
                rows[2, count], rows[3, count] = ny * (x - pose[0]) - nx * (y - pose[1]), nx * dx + ny * dy
                own[0, count], own[1, count] = (sx, sy) if flat else (nx, ny)
                weights[count] = weight if flat else CLUTTER_WEIGHT * weight
                count += 1
        support = _drop_false_grip(rows, weights[:count], own)
        normal_equations(rows, weights[:count], system)
        precision = INDEPENDENT_POINTS / max(matched, INDEPENDENT_POINTS) / POINT_SIGMA_M**2
        for i in range(3):
            system[i, 3] *= precision
            for j in range(3):
                offset = pose[j] - prior[j] if j < 2 else (pose[2] - prior[2] + math.pi) % math.tau - math.pi
                information[i, j] = precision * system[i, j]
                system[i, j] = information[i, j] + prior_information[i, j]
                system[i, 3] += prior_information[i, j] * offset
        newton_step(system, covariance, step)
        moved_m = abs(step[0]) + abs(step[1]) + 4 * abs(step[2])
        if not moved_m < 100:
            return 0.0, 0.0
        for i in range(3):
            pose[i] += step[i]
        if width_m == FINAL_WIDTH_M and moved_m < 0.001:
            break
        width_m = max(min(width_m, max(0.5 * width_m, 2 * moved_m)) * 0.9, FINAL_WIDTH_M)
    return matched / max(len(surfels), 1), support


@kernel
def grade_surfels(
    merged: Field, heads: Indices, links: Indices, surfels: Field, pose: Vector, grades: OutVector
) -> None:
    """1 for a surfel that lies on the submap, -1 for one that only lies near it, and 0 for the others."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for index in range(len(surfels)):
        surfel = x, y, _, _ = placed(surfels, index, pose, cos, sin)
        other = _nearest(merged, heads, links, surfel, 0.25, ALIKE)
        if other >= 0:
            miss_m = merged[other, 2] * (x - merged[other, 0]) + merged[other, 3] * (y - merged[other, 1])
            grades[index] = 1.0 if abs(miss_m) < 1.5 * FINAL_WIDTH_M else -1.0
        else:  # the back of a thin wall is no contradiction
            grades[index] = -1.0 if _nearest(merged, heads, links, surfel, MAX_REACH_M, -ALIKE) >= 0 else 0.0
