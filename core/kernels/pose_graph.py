"""A planar pose graph: its normal equations, and how uncertain one pose is from those round it.

An edge joins the poses `ends[edge]`, a and b. Its row of `edges` has a_from_b, then an information matrix and
a covariance. Both are of b's x, y and yaw in a's frame. Slot `2 * edge + side` is that end of the edge:
`firsts` has each pose's first slot, and `nexts` each slot's next.
"""

import heapq
import math
from typing import Annotated

import numpy as np

from .jit import Matrix, OutMatrix, OutVector, Vector, array, helper, kernel
from .point_to_surface import invert

Indices = Annotated[np.ndarray, array(np.int32, 1)]
Pairs = Annotated[np.ndarray, array(np.int32, 2)]
OutPairs = Annotated[np.ndarray, array(np.int32, 2, writable=True)]

INFORMATION, COVARIANCE, EDGE_COLUMNS = 3, 12, 21
VIEW_M = 4.0  # turns a doubt about the yaw into one about what is seen


@kernel
def linearise(
    poses: Matrix,
    ends: Pairs,
    edges: Matrix,
    tolerances: Vector,
    unknowns: Indices,
    places: OutPairs,
    values: OutVector,
    gradient: OutVector,
) -> int:
    """Write the Hessian's entries, to be summed by place, and add to the gradient. Returns their count.

    `unknowns` has each pose's first column, or -1 if it is held. An edge has Cauchy's weight, which is a
    half where its squared error reaches its tolerance.
    """
    jacobian, weighted, error, count = np.zeros((3, 6)), np.empty((3, 6)), np.empty(3), 0
    jacobian[2, 2], jacobian[2, 5] = -1.0, 1.0
    for edge in range(len(ends)):
        a, b = ends[edge, 0], ends[edge, 1]
        cos, sin = math.cos(poses[a, 2]), math.sin(poses[a, 2])
        east, north = poses[b, 0] - poses[a, 0], poses[b, 1] - poses[a, 1]
        x, y = cos * east + sin * north, cos * north - sin * east
        error[0], error[1] = x - edges[edge, 0], y - edges[edge, 1]
        error[2] = (poses[b, 2] - poses[a, 2] - edges[edge, 2] + math.pi) % math.tau - math.pi
        jacobian[0, 0], jacobian[0, 1], jacobian[0, 2], jacobian[0, 3], jacobian[0, 4] = (
            -cos,
            -sin,
            y,
            cos,
            sin,
        )
        jacobian[1, 0], jacobian[1, 1], jacobian[1, 2], jacobian[1, 3], jacobian[1, 4] = (
            sin,
            -cos,
            -x,
            -sin,
            cos,
        )
        squared = 0.0
        for i in range(3):
            for j in range(3):
                squared += error[i] * edges[edge, INFORMATION + 3 * i + j] * error[j]
        weight = 1 / (1 + squared / tolerances[edge])
        for i in range(3):
            for j in range(6):
                weighted[i, j] = 0.0
                for k in range(3):
                    weighted[i, j] += weight * edges[edge, INFORMATION + 3 * i + k] * jacobian[k, j]
        for i in range(6):
            row = unknowns[ends[edge, i // 3]]
            if row < 0:
                continue
            for k in range(3):
                gradient[row + i % 3] += weighted[k, i] * error[k]
            for j in range(6):
                column = unknowns[ends[edge, j // 3]]
                if column >= 0:
                    places[0, count], places[1, count], values[count] = row + i % 3, column + j % 3, 0.0
                    for k in range(3):
                        values[count] += weighted[k, i] * jacobian[k, j]
                    count += 1
    return count


@helper
def _add_doubt(edge: np.ndarray, a: np.ndarray, b: np.ndarray, source: np.ndarray, doubt: np.ndarray) -> None:
    """Add the covariance that an edge's error gives to the source's pose, and the edge's length."""
    cos, sin = math.cos(a[2]), math.sin(a[2])
    swing = (cos, -sin, b[1] - source[1], sin, cos, source[0] - b[0], 0.0, 0.0, 1.0)
    for i in range(3):
        for k in range(3):
            part = 0.0
            for m in range(3):
                part += swing[3 * i + m] * edge[COVARIANCE + 3 * m + k]
            for j in range(3):
                doubt[3 * i + j] += part * swing[3 * j + k]
    doubt[9] += math.sqrt(edge[0] ** 2 + edge[1] ** 2) if edge[COVARIANCE] > 0 else 0.0


@kernel
def spread_doubt(
    poses: Matrix,
    ends: Pairs,
    edges: Matrix,
    firsts: Indices,
    nexts: Indices,
    source: int,
    wanted: Indices,
    doubts: OutMatrix,
) -> None:
    """Along the most certain chain of edges to each wanted pose, by Dijkstra's search.

    That pose's row of `doubts` gets the source's covariance, were that pose exact, then the chain's length.
    """
    costs, pending, trial = np.full(len(poses), np.inf), np.zeros(len(poses), np.bool_), np.empty(10)
    for pose in wanted:
        pending[pose] = True
    costs[source], doubts[source, :], left = 0.0, 0.0, len(wanted)
    queue = [(0.0, np.int64(source))]
    while queue and left:
        cost, pose = heapq.heappop(queue)
        if cost > costs[pose]:
            continue
        left -= pending[pose]
        pending[pose], slot = False, firsts[pose]
        while slot >= 0:
            edge, other = slot // 2, np.int64(ends[slot // 2, 1 - slot % 2])
            slot = nexts[slot]
            if costs[other] <= cost:
                continue
            for index in range(10):
                trial[index] = doubts[pose, index]
            _add_doubt(edges[edge], poses[ends[edge, 0]], poses[ends[edge, 1]], poses[source], trial)
            total = trial[0] + trial[4] + VIEW_M**2 * trial[8]
            if total < costs[other]:
                costs[other] = total
                for index in range(10):
                    doubts[other, index] = trial[index]
                heapq.heappush(queue, (total, other))


@kernel
def _invert(matrix: Matrix, inverse: OutMatrix) -> None:
    invert(matrix, inverse)


def inverse(matrix: np.ndarray) -> np.ndarray:
    """Of a covariance or information matrix of x, y and yaw. NumPy is slow with one so small."""
    result = np.empty((3, 3))
    _invert(matrix, result)
    return result
