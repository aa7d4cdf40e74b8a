"""The scans that the map is made of, each with its pose in the graph."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..kernels.pose_graph import inverse
from ..nav.grid import Grid
from ..nav.pose_filter import Belief, near
from .pose_graph import Edge, PoseGraph
from .prior_map import PriorMap
from .submap import Match, Submap
from .sweep import Sweep

START = 0  # the pose that the map began at; it has no scan
SUBMAP_KEYFRAMES, WITNESSES = 14, 2
STEP_TOLERANCE = 50.0  # a step from one keyframe to the next is wrong less often than a link
SLIDE_M, BREAK_SIGMA_RAD = 0.5, 0.03
# What matching can't get under, however good the fit: walls are rough, and lidars tilt.
MATCH_COVARIANCE = np.diag((0.008**2, 0.008**2, 0.002**2))
_MATCH_INFORMATION = inverse(MATCH_COVARIANCE)


class Keyframes:
    """The viewpoints of an earlier map are keyframes too, whose poses are held."""

    def __init__(self, start: Pose2, prior: Grid | None) -> None:
        self.graph = PoseGraph()
        self.graph.add_pose(start, held=True)
        self._prior = prior and PriorMap(prior)
        self._sweeps: dict[int, Sweep] = {}
        self._neighbours: dict[int, list[int]] = {}
        self._loose_links: list[tuple[int, int]] = []  # the newer keyframe, and the edge's number
        self._reckoned: list[tuple[int, np.ndarray, float]] = []
        self._last_step = 0

    def add(self, sweep: Sweep, parent: int, step: Belief) -> int:
        """`step` is its pose in the parent's frame."""
        index = self.graph.add_pose(self.graph.pose(parent) @ step.pose)
        covariance = step.covariance + MATCH_COVARIANCE
        edge = Edge(parent, index, step.pose, inverse(covariance), covariance)
        self._last_step = self.graph.add_edge(edge, STEP_TOLERANCE)
        self._sweeps[index], self._neighbours[index] = sweep, []
        # Across a doubtful step, the scans would make a submap with a kink in it.
        if parent != START and covariance[2, 2] < BREAK_SIGMA_RAD**2:
            self._join(parent, index)
        return index

    def drop_movers(self, recent: Sequence[int]) -> None:
        """What the first shows where those before it saw free floor has moved there, and is no landmark."""
        (_, newest), *earlier = self.placed(recent[: 1 + WITNESSES])
        moved = np.zeros(len(newest.surfels), bool)
        for pose, sweep in earlier:
            moved |= sweep.sees_past(newest.surfels, pose.inverse())[0]
        newest.drop(moved)

    def are_joined(self, index: int, other: int) -> bool:
        return other in self._neighbours[index]

    def note_reckoned(self, way_m: np.ndarray, wheel_scale: float) -> None:
        """This part of the last step rests on the wheels alone, whose scale is still being learned."""
        self._reckoned.append((self._last_step, way_m / wheel_scale, wheel_scale))

    def rescale(self, wheel_scale: float, *, final: bool) -> None:
        """Correct those steps for what has been learned since."""
        if self._reckoned:
            edges, ways_m, scales = zip(*self._reckoned, strict=True)
            self.graph.shift(list(edges), np.subtract(wheel_scale, scales)[:, None] * np.array(ways_m))
            self._reckoned = (
                [] if final else [(edge, way_m, wheel_scale) for edge, way_m, _ in self._reckoned]
            )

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

    def placed(self, members: Sequence[int]) -> list[tuple[Pose2, Sweep]]:
        """Each one's pose in the frame of the first, and its sweep."""
        poses = self.graph.seen_from(self.graph.pose(members[0]), members).tolist()
        return [(Pose2(*pose), self.sweep(member)) for pose, member in zip(poses, members, strict=True)]

    def submap(self, members: Sequence[int], frame: Pose2 | None = None) -> Submap:
        """By default in the frame of the first."""
        poses = self.graph.seen_from(frame or self.graph.pose(members[0]), members)
        return Submap(poses, [self.sweep(member).surfels for member in members])

    def _join(self, a: int, b: int) -> None:
        self._neighbours.setdefault(a, []).append(b)
        self._neighbours.setdefault(b, []).append(a)


def edge_of(old: int, new: int, match: Match, prior_information: np.ndarray) -> Edge:
    # That of the sum of two errors, in a form that allows the match to leave a direction free.
    information = match.information @ inverse(match.information + _MATCH_INFORMATION) @ _MATCH_INFORMATION
    return Edge(old, new, match.pose, information, inverse(information + prior_information))
