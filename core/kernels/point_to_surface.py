"""The robust Gauss-Newton step that moves points onto surfaces, however they found those surfaces.

`rows` has a column for each point. It holds how the point's distance from its surface grows with each
slide, then with each turn, and last that distance.
"""

import math

import numpy as np

from .jit import helper


@helper
def robust_weight(miss: float, width: float) -> float:
    """Geman-McClure's, which is a quarter at `width`."""
    return (width * width / (width * width + miss * miss)) ** 2


@helper
def normal_equations(rows: np.ndarray, weights: np.ndarray, system: np.ndarray) -> None:
    """Fill `system` with the Hessian, and its last column with the gradient."""
    size = len(system)
    for i in range(size):
        for j in range(i - i % 3, size, 3):
            first = second = third = gradient = 0.0
            for index in range(len(weights)):
                weighted = weights[index] * rows[i, index]
                first += weighted * rows[j, index]
                second += weighted * rows[j + 1, index]
                third += weighted * rows[j + 2, index]
                gradient += weighted * rows[size, index]
            system[i, j], system[i, j + 1], system[i, j + 2], system[i, size] = first, second, third, gradient
        for j in range(i):
            system[i, j] = system[j, i]


@helper
def invert(matrix: np.ndarray, inverse: np.ndarray) -> None:
    """Of the symmetric, positive definite matrix in the first columns, by Gauss-Jordan sweeps."""
    size = len(inverse)
    for i in range(size):
        for j in range(size):
            inverse[i, j] = matrix[i, j]
    for pivot in range(size):
        scale, inverse[pivot, pivot] = 1 / inverse[pivot, pivot], 1.0
        for j in range(size):
            inverse[pivot, j] *= scale
        for i in range(size):
            if i != pivot:
                factor, inverse[i, pivot] = inverse[i, pivot], 0.0
                for j in range(size):
                    inverse[i, j] -= factor * inverse[pivot, j]
    for i in range(size):
        for j in range(i):
            inverse[i, j] = inverse[j, i]


@helper
def newton_step(system: np.ndarray, inverse: np.ndarray, step: np.ndarray) -> None:
    """Fill in the Hessian's inverse, which is the covariance, and the step."""
    invert(system, inverse)
    for i in range(len(step)):
        step[i] = 0.0
        for j in range(len(step)):
            step[i] -= inverse[i, j] * system[j, len(step)]


@helper
def length(step: np.ndarray) -> float:
    total = 0.0
    for i in range(len(step)):
        total += step[i] ** 2
    return math.sqrt(total)


@helper
def is_harmless(lost_matches: float, count: int) -> bool:
    """Whether going back to the guess along a free motion cost no more matches than chance would.

    Far or small things hardly stiffen a motion, but they stop matching when the motion is taken back.
    """
    return lost_matches < 1.5 + min(0.01 * count, 0.2 * math.sqrt(count))
