"""Routes over a clearance field: what a line costs, straightening, smoothing and the body's sweep.

Points are (x, y) in the grid's frame, counted in cells. `field[row, column]` is the distance in metres
from that cell's centre to the nearest wall. `weights` are the costs of cells, 0 where the body
does not fit, with a border of zeros round the grid.
"""

import math
from typing import Annotated

import numpy as np

from .jit import Field, Matrix, OutMatrix, OutVector, array, helper, kernel

Weights = Annotated[np.ndarray, array(np.uint8, 2)]


@helper
def room_at(field: np.ndarray, x: float, y: float) -> float:
    """The field at a point, interpolated."""
    x, y = min(max(x - 0.5, 0.0), field.shape[1] - 1.0), min(max(y - 0.5, 0.0), field.shape[0] - 1.0)
    column, row = int(x), int(y)
    right, above = min(column + 1, field.shape[1] - 1), min(row + 1, field.shape[0] - 1)
    lower = field[row, column] + (x - column) * (field[row, right] - field[row, column])
    upper = field[above, column] + (x - column) * (field[above, right] - field[above, column])
    return lower + (y - row) * (upper - lower)


@helper
def line_cost(weights: np.ndarray, x0: float, y0: float, x1: float, y1: float) -> float:
    """The weights summed along a line within the grid; inf if it meets a blocked cell."""
    length = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
    steps, total = int(length) + 1, 0.0
    step_x, step_y = (x1 - x0) / steps, (y1 - y0) / steps
    for step in range(1, steps + 1):
        weight = weights[int(y0 + step * step_y + 1), int(x0 + step * step_x + 1)]
        if not weight:
            return math.inf
        total += weight
    return total * length / steps


@kernel
def straighten(weights: Weights, points: Matrix) -> list[int]:
    """The indices of the points that remain when every stretch is replaced by a line that is no dearer."""
    kept = [0]
    while kept[-1] < len(points) - 1:
        first = kept[-1]
        best, tried, along = first + 1, first, 0.0
        for last in range(first + 1, len(points)):
            x, y = points[last, 0], points[last, 1]
            along += line_cost(weights, points[last - 1, 0], points[last - 1, 1], x, y)
            if last - tried <= (last - first) // 16 and last < len(points) - 1:
                continue  # ever longer strides keep the work linear
            direct, tried = line_cost(weights, points[first, 0], points[first, 1], x, y), last
            if direct == math.inf or direct > along * 1.05:
                break
            if direct <= along * 1.001:
                best = last
        kept.append(best)
    return kept


@kernel
def relax(field: Field, points: OutMatrix, probe: float, tight_m: float, roomy_m: float, rounds: int) -> None:
    """Treat evenly spaced points as an elastic band: tension smooths it, and walls push it sideways.

    The push fades from `tight_m` out to `roomy_m`. It is measured `probe` cells to either side, so it
    vanishes on the centre line of a door, which the band therefore crosses squarely.
    """
    is_near = np.empty(len(points), np.bool_)  # the others never move far enough to meet a wall
    for index in range(len(points)):
        is_near[index] = room_at(field, points[index, 0], points[index, 1]) < 1.5 * roomy_m
    for half in range(2 * rounds):
        for index in range(1 + half % 2, len(points) - 1, 2):  # every other one, so none waits for the last
            x, y = points[index, 0], points[index, 1]
            along_x = points[index + 1, 0] - points[index - 1, 0]
            along_y = points[index + 1, 1] - points[index - 1, 1]
            new_x = (x + points[index - 1, 0] + along_x / 2) / 2
            new_y = (y + points[index - 1, 1] + along_y / 2) / 2
            room_m = room_at(field, x, y) if is_near[index] else math.inf
            if room_m < roomy_m and abs(along_x) + abs(along_y) > 1e-9:
                chord = math.sqrt(along_x**2 + along_y**2)
                left_x, left_y = -along_y / chord * probe, along_x / chord * probe
                left_m, right_m = (
                    room_at(field, x + left_x, y + left_y),
                    room_at(field, x - left_x, y - left_y),
                )
                urgency = min((roomy_m - room_m) / (roomy_m - tight_m), 1.0) ** 3
                push = 3.0 * urgency * (left_m - right_m)
                new_x, new_y = new_x + push * left_x, new_y + push * left_y
            points[index, 0], points[index, 1] = new_x, new_y


@helper
def outline_gap(field: np.ndarray, outline: np.ndarray, x: float, y: float, yaw_rad: float) -> float:
    cos, sin, least_m = math.cos(yaw_rad), math.sin(yaw_rad), math.inf
    for index in range(len(outline)):
        along, across = outline[index, 0], outline[index, 1]
        least_m = min(least_m, room_at(field, x + cos * along - sin * across, y + sin * along + cos * across))
    return least_m


@kernel
def body_gaps(
    field: Field, poses: Matrix, outline: Matrix, radius_m: float, enough_m: float, gaps_m: OutVector
) -> None:
    """The least of the field along the outline at each pose (x, y, yaw), and as it turns to the next yaw.

    No gap is given as more than `enough_m`. `radius_m` is the body's turning radius.
    """
    for index in range(len(poses)):
        x, y, yaw_rad = poses[index, 0], poses[index, 1], poses[index, 2]
        room_m = room_at(field, x, y)
        gaps_m[index] = min(room_m, enough_m)
        if room_m - radius_m < enough_m:
            turn_rad = (poses[min(index + 1, len(poses) - 1), 2] - yaw_rad + math.pi) % math.tau - math.pi
            steps = int(abs(turn_rad) / 0.1) + 1
            for step in range(steps):
                gap_m = outline_gap(field, outline, x, y, yaw_rad + turn_rad * step / steps)
                gaps_m[index] = min(gaps_m[index], gap_m)


@kernel
def route_cost(weights: Weights, poses: Matrix, blocked_weight: float) -> float:
    """The weights summed along closely spaced poses, which may touch blocked cells or leave the grid."""
    total = 0.0
    for index in range(1, len(poses)):
        x, y = poses[index, 0], poses[index, 1]
        row, column = (
            min(max(y + 1, 0.0), weights.shape[0] - 1.0),
            min(max(x + 1, 0.0), weights.shape[1] - 1.0),
        )
        weight = weights[int(row), int(column)]
        length = math.sqrt((x - poses[index - 1, 0]) ** 2 + (y - poses[index - 1, 1]) ** 2)
        total += length * (weight if weight else blocked_weight)
    return total
