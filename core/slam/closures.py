"""Tying a new keyframe to old ones that show the same place.

Where the graph knows the robot's place among them well, one match does it. Elsewhere a search covers all that
the doubt allows, and what it finds counts only when later searches find it again.
"""

from collections.abc import Sequence

import numpy as np

from ..kernels.pose_graph import inverse
from ..nav.pose_filter import near
from .keyframes import Keyframes, edge_of
from .loop_search import MAX_WINDOW_M, SIGMAS, LoopSearch, Sighting
from .pose_graph import Doubts, Edge
from .submap import rotated

DRIFT = 0.015  # of the way driven: errors of scale and bias add up faster than noise does
CLOSE_WINDOW_M = 1.0  # within this, there is no other place to confuse it with
LINK_M, SIGHT_M = 4.0, 7.0  # how far apart two keyframes may be for a match, and for a search
MIN_LINK_SHARE, MIN_LINK_SURFELS, MAX_LINK_PIERCED = 0.4, 20, 0.2
LEVER_M = 2.0
CLASHES, SLIP_COVARIANCE = 2, np.diag((0.6**2, 0.6**2, 0.1**2))
MIN_LOOP_M = 15.0
PATIENCE_KEYFRAMES = 24  # for which a sighting waits for others


class LoopCloser:
    def __init__(self, keyframes: Keyframes) -> None:
        self._keyframes, self._graph = keyframes, keyframes.graph
        self.closures: list[Edge] = []  # of the edges that `close` gave, one for each long loop
        self.familiar: list[int] = []  # old keyframes whose poses are known well from the newest
        self._unconfirmed: list[Sighting] = []
        self._rest = 0
        self._clashes = 0  # links in a row that failed because the scans see through each other

    def close(self, recent: Sequence[int]) -> list[Edge]:
        """Edges from old keyframes to the newest, which is the first of those in the tracker's submap."""
        pose = self._graph.pose(recent[0])
        self._keyframes.unfold_prior(pose, SIGHT_M + MAX_WINDOW_M / 2)
        distances_m = self._keyframes.distances_m(pose)
        distances_m[list(recent)] = np.inf
        olds = np.flatnonzero(distances_m < SIGHT_M + MAX_WINDOW_M)
        self.familiar = []
        if not len(olds):
            return []
        doubts, distances_m = self._graph.doubts(recent[0], olds), distances_m[olds]
        narrowest_m, widest_m = _windows_m(doubts)
        edges: list[Edge] = []
        if (close := (distances_m < LINK_M) & (narrowest_m < CLOSE_WINDOW_M)).any():
            # Of those that see the same, the one that is known least tells most.
            costs = distances_m + self._turn_costs_m(recent[0], olds) - 4 * narrowest_m
            best = int(np.where(close, costs, np.inf).argmin())
            edges = self._link(
                recent, int(olds[best]), _inflated(doubts, best), widest_m[best] > 2 * CLOSE_WINDOW_M
            )
            self.closures += (
                edges if doubts.lengths_m[best] > MIN_LOOP_M and widest_m[best] < CLOSE_WINDOW_M else []
            )
            if edges and edges[0].is_firm:
                self.familiar = olds[close & (widest_m < CLOSE_WINDOW_M) & ~self._graph.held[olds]].tolist()
        self._rest -= 1
        if self._clashes >= CLASHES:  # the tracker has slipped, and the graph doesn't know it
            doubts = doubts._replace(covariances=doubts.covariances + SLIP_COVARIANCE)
            narrowest_m, widest_m = _windows_m(doubts)
        far = (distances_m < SIGHT_M + widest_m) & (widest_m >= CLOSE_WINDOW_M)
        if self._rest <= 0 and far.any():
            best = int(np.where(far, distances_m / (SIGHT_M + widest_m), np.inf).argmin())
            search = LoopSearch(
                self._keyframes, recent, olds[far], _inflated(doubts, best), self._clashes >= CLASHES
            )
            sighting = search.run(sideways=narrowest_m[best] >= CLOSE_WINDOW_M and not self._clashes)
            self._rest = 1 if sighting else 3
            edges += self._confirm(sighting) if sighting else []
        self._clashes *= not edges and bool(close.any())
        return edges

    def _turn_costs_m(self, index: int, olds: np.ndarray) -> np.ndarray:
        """What looking another way costs a lidar that doesn't see all round."""
        turns_rad = self._graph.poses[olds, 2] - self._graph.pose(index).yaw_rad
        return (
            4 * self._keyframes.sweep(index).blind_share * (1 - np.cos(turns_rad)) * ~self._graph.held[olds]
        )

    def _link(self, recent: Sequence[int], old: int, covariance: np.ndarray, sideways: bool) -> list[Edge]:
        keyframes, old_pose = self._keyframes, self._graph.pose(old)
        surfels, submap = keyframes.sweep(recent[0]).measured, keyframes.submap(keyframes.around(old, recent))
        guess = old_pose.inverse() @ self._graph.pose(recent[0])
        information = inverse(rotated(covariance, -old_pose.yaw_rad))
        match = submap.match(surfels, guess, guess, information)
        pierced, seen = keyframes.sweep(old).sees_past(surfels, match.pose)
        if np.count_nonzero(pierced) > MAX_LINK_PIERCED * max(seen, MIN_LINK_SURFELS):
            self._clashes += 1
            return []
        if match.share * len(surfels) < max(MIN_LINK_SHARE * len(surfels), MIN_LINK_SURFELS):
            return []
        if match.surprise(guess, information) > SIGMAS**2:
            self._clashes += 1
            return []
        return [edge_of(old, recent[0], match.sideways() if sideways else match, information)]

    def _confirm(self, newest: Sighting) -> list[Edge]:
        graph, index = self._graph, newest.edge.b
        waiting = [one for one in self._unconfirmed if index - one.edge.b <= PATIENCE_KEYFRAMES]
        self._unconfirmed, pose, found = [*waiting, newest], graph.pose(index), graph.implied(newest.edge)
        agreeing = [
            one
            for one in self._unconfirmed
            if near(graph.implied(one.edge) @ graph.pose(one.edge.b).inverse() @ pose, found, 0.4, 0.05)
        ]
        if sum(one.worth for one in agreeing) < 1:
            return []
        self._unconfirmed = []
        if newest.edge.is_firm or not self.closures or index - self.closures[-1].b > 4 * PATIENCE_KEYFRAMES:
            self.closures.append(newest.edge)
        return [one.edge for one in agreeing]


def _windows_m(doubts: Doubts) -> tuple[np.ndarray, np.ndarray]:
    """How far off the position may be, in the direction that is known best and in that known least.

    A doubt about the yaw counts as the shift that it gives to a wall nearby.
    """
    xx, xy, yy = doubts.covariances[:, 0, 0], doubts.covariances[:, 0, 1], doubts.covariances[:, 1, 1]
    middle = (
        (xx + yy) / 2
        + LEVER_M**2 * doubts.covariances[:, 2, 2]
        + np.square(DRIFT / SIGMAS * doubts.lengths_m)
    )
    half_spread = np.sqrt(np.square(xx - yy) / 4 + np.square(xy))
    return SIGMAS * np.sqrt(np.abs(middle - half_spread)), SIGMAS * np.sqrt(middle + half_spread)


def _inflated(doubts: Doubts, index: int) -> np.ndarray:
    """The graph takes its edges' errors to be independent, and so is too sure."""
    drift_m = DRIFT / SIGMAS * float(doubts.lengths_m[index])
    least_m2, least_rad2 = 0.06**2 + drift_m**2, 0.015**2 + (drift_m / 40) ** 2
    return 2 * doubts.covariances[index] + np.diag((least_m2, least_m2, least_rad2))
