"""Small rigid motions of points and poses, in the plane or in space.

A pose is 3 × 4 and may hold a scale. A step is the slides and then the turns about a pivot, times its radius.
"""

from typing import NamedTuple

import numpy as np

from .jit import helper


class Pivot(NamedTuple):
    centre: tuple[float, float, float]
    radius: float


@helper
def is_rigid(m: np.ndarray) -> bool:
    """Whether a homogeneous matrix is a rotation and a translation, to the digits that people print."""
    axes, error = len(m) - 1, abs(m[-1, -1] - 1)
    for i in range(axes):
        error += abs(m[axes, i]) + 0 * m[i, axes]  # NaN unless finite
        for j in range(axes):
            product = 0.0
            for k in range(axes):
                product += m[i, k] * m[j, k]
            error += abs(product - (i == j))
    minor = m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0]
    if axes == 3:
        minor = minor * m[2, 2] + (m[0, 1] * m[1, 2] - m[0, 2] * m[1, 1]) * m[2, 0]
        minor += (m[0, 2] * m[1, 0] - m[0, 0] * m[1, 2]) * m[2, 1]
    return error < 0.01 and minor > 0


@helper
def move(cells: np.ndarray, step: np.ndarray, pivot: Pivot) -> None:
    """Slide the columns by `step`, and turn them about the pivot by Cayley's map, which needs no sine."""
    solid, half, centre = len(step) == 6, 0.5 / pivot.radius, pivot.centre
    a, b, c = step[3] * half if solid else 0.0, step[4] * half if solid else 0.0, step[-1] * half
    x0, y0, z0, scale = step[0], step[1], step[2] if solid else 0.0, 2 / (1 + a * a + b * b + c * c)
    for index in range(cells.shape[1]):
        x, y, z = cells[0, index] - centre[0], cells[1, index] - centre[1], cells[2, index] - centre[2]
        u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
        cells[0, index] += scale * (u + b * w - c * v) + x0
        cells[1, index] += scale * (v + c * u - a * w) + y0
        cells[2, index] += scale * (w + a * v - b * u) + z0


@helper
def move_pose(pose: np.ndarray, step: np.ndarray, pivot: Pivot) -> None:
    """Its axes turn as points do when they are drawn from the pivot, and they do not slide."""
    for i in range(3):
        for j in range(3):
            pose[i, j] += pivot.centre[i]
    move(pose, step, pivot)
    for i in range(3):
        for j in range(3):
            pose[i, j] -= pivot.centre[i] + (step[i] if i < 2 or len(step) == 6 else 0.0)


@helper
def drift(pose: np.ndarray, guess: np.ndarray, pivot: Pivot, size: int) -> np.ndarray:
    """The step from `guess` to `pose`.

    The slide is that of the pose's origin if it lies near the pivot, as a sensor does, or else the pivot's.
    """
    step, turn, axes = np.empty(size), np.empty((3, 3)), 2 if size == 3 else 3
    scale, away = guess[0, 0] ** 2 + guess[1, 0] ** 2 + guess[2, 0] ** 2, 0.0
    for i in range(3):
        away += (pose[i, 3] - pivot.centre[i]) ** 2
        for j in range(3):
            turn[i, j] = (
                pose[i, 0] * guess[j, 0] + pose[i, 1] * guess[j, 1] + pose[i, 2] * guess[j, 2]
            ) / scale
    for row in range(axes, size):
        i, j = (row + 1) % 3, (row + 2) % 3
        step[row] = pivot.radius * (turn[j, i] - turn[i, j]) / 2
    for i in range(axes):
        step[i] = pose[i, 3] - guess[i, 3]
        if away > (5 * pivot.radius) ** 2:
            for j in range(3):
                step[i] += ((i == j) - turn[j, i]) * (pivot.centre[j] - pose[j, 3])
    return step
