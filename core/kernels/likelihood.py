"""Likelihood-field scoring of poses: a cloud of particles, or every pose of a lattice over the map.

A field's cell (row, column) has its centre at (column, row) × the cell size.
"""

import math
from typing import Annotated

import numpy as np

from .jit import Field, Matrix, OutMatrix, OutVector, array, helper, kernel

Bytes = Annotated[np.ndarray, array(np.uint8, 2)]
Offsets = Annotated[np.ndarray, array(np.int64, 3)]

PEAK_CELLS = 3  # lattice poses closer than this, and than PEAK_RAD, belong to one peak
PEAK_RAD = 0.25


@kernel
def score_particles(
    distance_m: Field, cell_m: float, points_m: Matrix, particles: Matrix, width_m: float, scores: OutVector
) -> None:
    """For each particle, the mean over the points of 1 / (1 + (distance to a surface / width)²)."""
    rows, columns = distance_m.shape
    per_m, per_width = 1 / cell_m, 1 / width_m
    for index in range(len(particles)):
        x, y = particles[index, 0] * per_m + 0.5, particles[index, 1] * per_m + 0.5
        cos, sin = math.cos(particles[index, 2]) * per_m, math.sin(particles[index, 2]) * per_m
        total = 0.0
        for point in range(len(points_m)):
            column = x + cos * points_m[point, 0] - sin * points_m[point, 1]
            row = y + sin * points_m[point, 0] + cos * points_m[point, 1]
            if 0 <= row < rows and 0 <= column < columns:
                miss = distance_m[int(row), int(column)] * per_width
                total += 1 / (1 + miss * miss)
        scores[index] = total / max(len(points_m), 1)


@helper
def _keep_peak(peaks: np.ndarray, column: int, row: int, yaw_rad: float, score: float) -> float:
    """Put a pose in place of its own peak, or else of the weakest. Returns the score to beat from now on."""
    slot = 0
    for index in range(len(peaks)):
        if abs(peaks[index, 0] - column) <= PEAK_CELLS and abs(peaks[index, 1] - row) <= PEAK_CELLS:
            turn_rad = abs(peaks[index, 2] - yaw_rad)
            if min(turn_rad, math.tau - turn_rad) <= PEAK_RAD:
                slot = index
                break
        if peaks[index, 3] < peaks[slot, 3]:
            slot = index
    if score > peaks[slot, 3]:
        peaks[slot, 0], peaks[slot, 1], peaks[slot, 2], peaks[slot, 3] = column, row, yaw_rad, score
    weakest = score
    for index in range(len(peaks)):
        weakest = min(weakest, peaks[index, 3])
    return weakest


@kernel
def sweep_rows(
    likelihood: Bytes, free: Bytes, offsets: Offsets, first_row: int, end_row: int, peaks: OutMatrix
) -> None:
    """Score every free cell of some rows at every yaw, and keep the best peaks.

    `offsets[yaw, point]` is where a point falls, in columns and rows from the base, and the yaws divide
    a turn evenly. A point adds one shifted row of the field to a whole row of poses, which vectorises.
    A row of `peaks` is column, row, yaw and score.
    """
    rows, columns = likelihood.shape
    sums = np.empty(columns, np.uint16)
    to_beat = 0.0
    for row in range(first_row, end_row):
        left, right = columns, 0
        for column in range(columns):
            if free[row, column]:
                left, right = min(left, column), column + 1
        for yaw in range(len(offsets) if left < right else 0):
            for column in range(columns):
                sums[column] = 0
            for point in range(offsets.shape[1]):
                shift, source_row = offsets[yaw, point, 0], row + offsets[yaw, point, 1]
                begin, end = max(left, -shift), min(right, columns - shift)
                if 0 <= source_row < rows and begin < end:
                    # Unsigned indices spare the test for negative ones, which would stop vectorisation.
                    target, source = np.uint64(begin), np.uint64(begin + shift)
                    for step in range(np.uint64(end - begin)):
                        sums[target + np.uint64(step)] += likelihood[source_row, source + np.uint64(step)]
            for column in range(left, right):
                if sums[column] > to_beat and free[row, column]:
                    yaw_rad = math.tau * yaw / len(offsets)
                    to_beat = _keep_peak(peaks, column, row, yaw_rad, float(sums[column]))
