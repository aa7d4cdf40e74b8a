"""The scans that the map is made of, each with its pose in the graph."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..nav.grid import Grid
from ..nav.pose_filter import near
from .pose_graph import Edge, PoseGraph
from .prior_map import PriorMap
from .submap import Match, Submap
from .sweep import Sweep

START = 0  # the pose that the map began at; it has no scan
SUBMAP_KEYFRAMES = 14
STEP_TOLERANCE = 50.0  # a step from one keyframe to the next is wrong less often than a link
SLIDE_M = 0.5
# What matching can't get under, however good the fit: walls are rough, and lidars tilt.
MATCH_COVARIANCE = np.diag((0.008**2, 0.008**2, 0.002**2))


class Keyframes:
    """The viewpoints of an earlier map are keyframes too, whose poses are held."""

    def __init__(self, start: Pose2, prior: Grid | None) -> None:
        self.graph = PoseGraph()
        self.graph.add_pose(start, held=True)
        self._prior = prior and PriorMap(prior)
        self._sweeps: dict[int, Sweep] = {}
        self._neighbours: dict[int, list[int]] = {}
        self._loose_links: list[tuple[int, int]] = []  # the newer keyframe, and the edge's number

    def add(self, sweep: Sweep, parent: int, parent_from_base: Pose2, covariance: np.ndarray) -> int:
        index = self.graph.add_pose(self.graph.pose(parent) @ parent_from_base)
        covariance = covariance + MATCH_COVARIANCE
        self.graph.add_edge(
            Edge(parent, index, parent_from_base, np.linalg.inv(covariance), covariance), STEP_TOLERANCE
        )
        self._sweeps[index] = sweep
        self._join(parent, index)
        return index

    def link(self, edge: Edge) -> None:
        number = self.graph.add_edge(edge)
        if not edge.is_firm:
            self._loose_links.append((edge.b, number))
            return
        self._join(edge.a, edge.b)
        # Links that fixed only a corridor's side would keep the stretch before from sliding into its place.
        stretch, newer = [], edge.b
        while self._loose_links and newer - self._loose_links[-1][0] <= SUBMAP_KEYFRAMES:
            newer, number = self._loose_links.pop()
            stretch.append(number)
        if stretch and not near(self.graph.implied(edge), self.graph.pose(edge.b), SLIDE_M, math.pi):
            self.graph.mute(stretch)

    def sweep(self, index: int) -> Sweep:
        if self._prior and index not in self._sweeps:
            self._sweeps[index] = self._prior.sweep_from(self.graph.pose(index))
        return self._sweeps[index]

    def distances_m(self, pose: Pose2) -> np.ndarray:
        """To every keyframe. The start counts only while there is no other."""
        poses = self.graph.poses
        distances_m = np.sqrt(np.square(poses[:, 0] - pose.x_m) + np.square(poses[:, 1] - pose.y_m))
        distances_m[START] = np.inf
        return distances_m

    def unfold_prior(self, around: Pose2, radius_m: float) -> None:
        for viewpoint in self._prior.new_viewpoints(around, radius_m) if self._prior else ():
            index, exact = self.graph.add_pose(viewpoint, held=True), np.zeros((3, 3))
            self.graph.add_edge(Edge(START, index, ORIGIN, exact, exact))

    def around(self, centre: int, without: Collection[int] = ()) -> list[int]:
        """The keyframes whose poses are best known from this one's, beginning with itself."""
        held = self.graph.held
        if held[centre]:
            distances_m = np.where(held, self.distances_m(self.graph.pose(centre)), np.inf)
            nearest = distances_m.argsort(kind="stable")[: SUBMAP_KEYFRAMES // 2]
            return nearest[distances_m[nearest] < np.inf].tolist()
        members = [centre]
        for member in members:
            for other in reversed(self._neighbours[member]):
                if not (held[other] or other in members or other in without):
                    members.append(other)
            if len(members) >= SUBMAP_KEYFRAMES:
                break
        return members[:SUBMAP_KEYFRAMES]

    def placed(self, members: Sequence[int], frame: Pose2 | None = None) -> list[tuple[Pose2, Sweep]]:
        """Each one's pose in a frame, by default that of the first, and its sweep."""
        frame_from_map = (frame or self.graph.pose(members[0])).inverse()
        return [(frame_from_map @ self.graph.pose(member), self.sweep(member)) for member in members]

    def submap(self, members: Sequence[int], frame: Pose2 | None = None) -> Submap:
        return Submap([(pose, sweep.surfels) for pose, sweep in self.placed(members, frame)])

    def _join(self, a: int, b: int) -> None:
        self._neighbours.setdefault(a, []).append(b)
        self._neighbours.setdefault(b, []).append(a)


def edge_of(old: int, new: int, match: Match, prior_information: np.ndarray) -> Edge:
    information = np.linalg.solve(np.eye(3) + match.information @ MATCH_COVARIANCE, match.information)
    return Edge(old, new, match.pose, information, np.linalg.inv(information + prior_information))
