"""The motions that matched surfaces leave free, and a step that keeps the first guess along them.

A motion is the slides and then the turns, which are scaled so that both move the points equally far.
"""

import math

import numpy as np

from .jit import helper

_MIN_TURN = 0.3  # a free motion with less turn in it is a slide


@helper
def diagonalise(matrix: np.ndarray, vectors: np.ndarray) -> None:
    """Jacobi's rotations leave the eigenvalues on the diagonal, and the eigenvectors as rows."""
    size = len(matrix)
    for i in range(size):
        for j in range(size):
            vectors[i, j] = i == j
    for _ in range(12):
        turned = False
        for i in range(size):
            for j in range(i):
                if matrix[i, j] ** 2 <= 1e-8 * abs(matrix[i, i] * matrix[j, j]):
                    continue
                ratio, turned = (matrix[j, j] - matrix[i, i]) / (2 * matrix[i, j]), True
                tan = math.copysign(1 / (abs(ratio) + math.sqrt(ratio * ratio + 1)), ratio)
                cos = 1 / math.sqrt(tan * tan + 1)
                for k in range(size):
                    a, b = matrix[k, i], matrix[k, j]
                    matrix[k, i], matrix[k, j] = cos * (a - tan * b), cos * (b + tan * a)
                for k in range(size):
                    a, b, c, d = matrix[i, k], matrix[j, k], vectors[i, k], vectors[j, k]
                    matrix[i, k], matrix[j, k] = cos * (a - tan * b), cos * (b + tan * a)
                    vectors[i, k], vectors[j, k] = cos * (c - tan * d), cos * (d + tan * c)
        if not turned:
            break


@helper
def separate(free: np.ndarray, directions: np.ndarray, axes: int) -> None:
    """Mix the free motions into turns and then slides, and give each its pure, unit direction."""
    count, size = free.shape
    done = np.int64(0)
    for first, last, least in ((axes, size, _MIN_TURN), (0, axes, 0.0)):
        while done < count:
            best, length = done, 0.0
            for i in range(done, count):
                square = 0.0
                for j in range(first, last):
                    square += free[i, j] ** 2
                if square > length**2:
                    best, length = i, math.sqrt(square)
            if length <= least:
                break
            for j in range(size):
                free[best, j], free[done, j] = free[done, j], free[best, j] / length
                directions[done, j] = free[done, j] if first <= j < last else 0.0
            for i in range(done + 1, count):
                along = 0.0
                for j in range(size):
                    along += directions[done, j] * free[i, j]
                for j in range(size):
                    free[i, j] -= along * free[done, j]
            done += 1


@helper
def hold(free: np.ndarray, directions: np.ndarray, drift: np.ndarray, step: np.ndarray) -> None:
    """Add the free motions to `step` that undo `drift` in their directions.

    Turns come first, so a round room keeps the guessed heading wherever its centre is.
    """
    for i in range(len(free)):
        along = 0.0
        for j in range(len(step)):
            along += directions[i, j] * (drift[j] + step[j])
        for j in range(len(step)):
            step[j] -= along * free[i, j]
