"""Poses, measurements between them, and the poses that agree best with those."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from ..geometry import Pose2, wrap_angle
from ..kernels.pose_graph import COVARIANCE, EDGE_COLUMNS, INFORMATION, linearise, spread_doubt

TOLERANCE = 12.0  # the squared error, in sigmas, at which an edge has lost half its weight
FIRM_M = 0.2
SETTLED_M = 0.003


class Edge(NamedTuple):
    a: int
    b: int
    a_from_b: Pose2
    information: np.ndarray  # of b's x, y and yaw, in a's frame; it may leave a direction free
    covariance: np.ndarray  # the same, with all else that was known at the time

    @property
    def is_firm(self) -> bool:
        return self.covariance[0, 0] + self.covariance[1, 1] < FIRM_M**2


class Doubts(NamedTuple):
    """How well one pose is known from each of some others."""

    covariances: np.ndarray  # in the map frame
    lengths_m: np.ndarray  # of the chains of edges that say so


class PoseGraph:
    def __init__(self) -> None:
        self.size = self._edge_count = self._tested_edges = 0
        self._poses, self._held, self._firsts = np.zeros((0, 3)), np.zeros(0, bool), np.zeros(0, np.int32)
        self._edges, self._tolerances = np.zeros((0, EDGE_COLUMNS)), np.zeros(0)
        self._ends, self._nexts = np.zeros((0, 2), np.int32), np.zeros((0, 2), np.int32)
        self._edges_before: list[int] = []  # each pose's count of edges at its making

    @property
    def poses(self) -> np.ndarray:
        return self._poses[: self.size]

    @property
    def held(self) -> np.ndarray:
        return self._held[: self.size]

    def pose(self, index: int) -> Pose2:
        x_m, y_m, yaw_rad = self._poses[index].tolist()
        return Pose2(x_m, y_m, wrap_angle(yaw_rad))

    def seen_from(self, frame: Pose2, indices: Sequence[int]) -> np.ndarray:
        """Some poses in another frame, with yaws that are not wrapped."""
        cos, sin = math.cos(frame.yaw_rad), math.sin(frame.yaw_rad)
        return (self._poses.take(indices, axis=0) - frame) @ np.array(
            ((cos, -sin, 0), (sin, cos, 0), (0, 0, 1))
        )

    def add_pose(self, pose: Pose2, *, held: bool = False) -> int:
        index, self.size = self.size, self.size + 1
        if index == len(self._poses):
            self._poses, self._held, self._firsts = map(_doubled, (self._poses, self._held, self._firsts))
        self._poses[index], self._held[index], self._firsts[index] = pose, held, -1
        self._edges_before.append(self._edge_count)
        return index

    def add_edge(self, edge: Edge, tolerance: float = TOLERANCE) -> int:
        index, self._edge_count = self._edge_count, self._edge_count + 1
        if index == len(self._edges):
            self._edges, self._tolerances = _doubled(self._edges), _doubled(self._tolerances)
            self._ends, self._nexts = _doubled(self._ends), _doubled(self._nexts)
        row = np.concatenate((np.array(edge.a_from_b), edge.information.ravel(), edge.covariance.ravel()))
        self._edges[index], self._ends[index], self._tolerances[index] = row, edge[:2], tolerance
        for side, pose in enumerate(edge[:2]):
            self._nexts[index, side], self._firsts[pose] = self._firsts[pose], 2 * index + side
        return index

    def shift(self, edges: list[int], offsets_m: np.ndarray) -> None:
        """Correct the x and y that they measure."""
        self._edges[edges, :2] += offsets_m

    def mute(self, edges: list[int]) -> None:
        """They no longer pull at the poses."""
        self._edges[edges, INFORMATION:COVARIANCE] = 0.0

    def implied(self, edge: Edge) -> Pose2:
        """Where an edge would put its second pose."""
        return self.pose(edge.a) @ edge.a_from_b

    def doubts(self, source: int, others: np.ndarray) -> Doubts:
        rows = np.empty((self.size, 10))
        graph = self.poses, self._ends, self._edges, self._firsts, self._nexts.ravel()
        spread_doubt(*graph, source, others.astype(np.int32), rows)
        return Doubts(rows[others, :9].reshape(-1, 3, 3), rows[others, 9])

    def improve(self, first: int = 0) -> bool:
        """One Gauss-Newton step for the poses from `first` on. Returns whether they have settled."""
        free = first + np.flatnonzero(~self.held[first:])
        if not len(free):
            return True
        unknowns = np.full(self.size, -1, np.int32)
        unknowns[free] = np.arange(0, 3 * len(free), 3)
        span = slice(self._edges_before[first], self._edge_count)
        # A new closure contradicts everything until the loop has been pulled shut, so it is judged only then.
        tolerances = self._tolerances[span].copy()
        tolerances[max(self._tested_edges - span.start, 0) :] = math.inf
        room, gradient = 36 * len(tolerances), np.zeros(3 * len(free))
        places, values = np.empty((2, room), np.int32), np.empty(room)
        count = linearise(
            self.poses, self._ends[span], self._edges[span], tolerances, unknowns, places, values, gradient
        )
        hessian = csc_array((values[:count], tuple(places[:, :count])), (len(gradient),) * 2)
        factors = splu(hessian, "MMD_AT_PLUS_A", 0.0, panel_size=1, options={"SymmetricMode": True})
        step = factors.solve(gradient).reshape(-1, 3)
        self._poses[free] -= step
        moved_m = float((np.abs(step) @ (1, 1, 4)).max())
        if moved_m < 0.3 and first == 0 and self._tested_edges < self._edge_count:
            self._tested_edges = self._edge_count
            return False
        return moved_m < SETTLED_M


def _doubled(array: np.ndarray) -> np.ndarray:
    return np.concatenate((array, np.zeros((len(array) + 64, *array.shape[1:]), array.dtype)))
