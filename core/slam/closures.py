"""Tying a new keyframe to old ones that show the same place.

Where the graph knows the robot's place among them well, one match does it. Elsewhere a search covers all that
the doubt allows, and its result must have no rival, contradict no ray, and be found again further on.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry import ORIGIN, Pose2, wrap_angle
from ..nav.pose_filter import near
from .keyframes import MATCH_COVARIANCE, Keyframes
from .pose_graph import Doubts, Edge
from .submap import Match, Submap, rotated

SIGMAS = 4.0
DRIFT = 0.015  # of the way driven: errors of scale and bias add up faster than noise does
MAX_WINDOW_M, MAX_WINDOW_RAD = 25.0, 0.7
CLOSE_WINDOW_M = 1.0  # within this, there is no other place to confuse it with
LINK_M, SIGHT_M = 4.0, 7.0  # how far apart two keyframes may be for a match, and for a search
MIN_LOOP_M = 15.0
QUERY_KEYFRAMES = 7
SEARCH_CELLS = 40  # from the middle of the window to its edge, unless that makes them too fine or too coarse
MAX_SEARCHED_KEYFRAMES = 60
MIN_SUPPORT, MAX_PIERCED = 8.0, 0.1
CONFIRMATIONS, PATIENCE_KEYFRAMES = 3, 10
DEBUG = None


class _Sighting(NamedTuple):
    """What a search found."""

    edge: Edge
    match: Match
    pierced: float  # the share of the surfels in either's sight that the other saw through


class LoopCloser:
    def __init__(self, keyframes: Keyframes) -> None:
        self._keyframes, self._graph = keyframes, keyframes.graph
        self.closures: list[Edge] = []  # of the edges that `close` gave, one for each long loop
        self._unconfirmed: list[Edge] = []
        self._rest = 0

    def close(self, recent: Sequence[int]) -> tuple[list[Edge], list[Edge]]:
        """For the first of the keyframes that the robot tracks against: close links, and closed loops."""
        pose = self._graph.pose(recent[0])
        self._keyframes.unfold_prior(pose, SIGHT_M + MAX_WINDOW_M / 2)
        distances_m = self._keyframes.distances_m(pose)
        distances_m[list(recent)] = np.inf
        others = np.flatnonzero(distances_m < SIGHT_M + MAX_WINDOW_M)
        if not len(others):
            return [], []
        doubts, distances_m = self._graph.doubts(recent[0], others), distances_m[others]
        narrowest_m, widest_m = _windows_m(doubts)
        close = (distances_m < LINK_M) & (narrowest_m < CLOSE_WINDOW_M)
        links = []
        if close.any():
            # Of those that see the same, the one that is known least tells most.
            costs = distances_m + self._view_offsets_m(recent[0], others, close) - 4 * narrowest_m
            best = int(np.where(close, costs, np.inf).argmin())
            links = self._link(recent, int(others[best]), _inflated(doubts, best))
            self.closures += links if doubts.lengths_m[best] > MIN_LOOP_M else []
        far = (distances_m < SIGHT_M + widest_m) & (widest_m >= CLOSE_WINDOW_M)
        self._rest -= 1
        if not far.any() or self._rest > 0:
            return links, []
        best = int(np.where(far, distances_m / (SIGHT_M + widest_m), np.inf).argmin())
        sighting = self._search(recent, others[far], _inflated(doubts, best))
        loops = self._confirm(sighting) if sighting else []
        self._rest = 1 if sighting else 3
        self.closures += loops[-1:]
        return links, loops

    def _view_offsets_m(self, index: int, others: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """What looking another way costs a lidar that doesn't see all round."""
        turns_rad = self._graph.poses[others, 2] - self._graph.pose(index).yaw_rad
        blind = max(1 - self._keyframes.sweep(index).span_rad / math.tau, 0.0)
        return 4 * blind * (1 - np.cos(turns_rad)) * ~self._graph.held[others]

    def _link(self, recent: Sequence[int], old: int, covariance: np.ndarray) -> list[Edge]:
        keyframes, old_pose = self._keyframes, self._graph.pose(old)
        sweep, submap = keyframes.sweep(recent[0]), keyframes.submap(keyframes.around(old, recent))
        guess = old_pose.inverse() @ self._graph.pose(recent[0])
        information = np.linalg.inv(rotated(covariance, -old_pose.yaw_rad))
        match = submap.match(sweep.measured, guess, guess, information)
        if match.share < 0.4 or match.share * len(sweep.measured) < 20:
            return []
        if match.surprise(guess, information) > SIGMAS**2:
            return []
        pierced, seen = keyframes.sweep(old).sees_past(sweep.measured, match.pose)
        if np.count_nonzero(pierced) > 2 * MAX_PIERCED * seen:
            return []
        return [_edge(old, recent[0], match, information)]

    def _search(self, recent: Sequence[int], olds: np.ndarray, covariance: np.ndarray) -> _Sighting | None:
        keyframes, pose = self._keyframes, self._graph.pose(recent[0])
        targets = keyframes.submap(
            olds[:: 1 + len(olds) // MAX_SEARCHED_KEYFRAMES].tolist(), Pose2(*pose[:2])
        )
        query = keyframes.submap(recent[:QUERY_KEYFRAMES]).sample()
        window = np.minimum(
            SIGMAS * np.sqrt(covariance.diagonal()), (MAX_WINDOW_M, MAX_WINDOW_M, MAX_WINDOW_RAD)
        )
        cell_m = min(max(float(window[:2].max()) / SEARCH_CELLS, 0.2), 0.4)
        sightings: list[_Sighting] = []
        information = np.linalg.inv(covariance)
        for seed in targets.search(query, Pose2(0.0, 0.0, pose.yaw_rad), tuple(window), cell_m, 6):
            seed = Pose2(pose.x_m + seed.x_m, pose.y_m + seed.y_m, seed.yaw_rad)
            sighting = self._examine(recent, query, olds, seed, cell_m, covariance)
            if DEBUG:
                DEBUG(recent[0], sighting, window)
            if sighting.pierced < MAX_PIERCED * (1.5 if sightings else 1):
                found = self._implied(sighting.edge)
                plausible = sighting.match._replace(pose=found).surprise(pose, information) < 2 * SIGMAS**2
                if plausible and not any(
                    near(found, self._implied(one.edge), 0.4, 0.06) for one in sightings
                ):
                    sightings.append(sighting)
            if not sightings or max(one.match.support for one in sightings) < MIN_SUPPORT:
                return None
        if not sightings:
            return None
        best, *rivals = sorted(sightings, key=lambda one: -one.match.support * one.match.share)
        if best.match.share < 0.3 or best.pierced > MAX_PIERCED:
            return None
        if any(
            one.match.support * one.match.share > 0.6 * best.match.support * best.match.share
            for one in rivals
        ):
            return None
        return best

    def _examine(
        self,
        recent: Sequence[int],
        query: np.ndarray,
        olds: np.ndarray,
        seed: Pose2,
        reach_m: float,
        covariance: np.ndarray,
    ) -> _Sighting:
        keyframes = self._keyframes
        old = int(olds[keyframes.distances_m(seed)[olds].argmin()])
        members, old_pose = keyframes.around(old, recent), self._graph.pose(old)
        submap, seed = keyframes.submap(members), old_pose.inverse() @ seed
        information = np.linalg.inv(rotated(covariance, -old_pose.yaw_rad))
        match = submap.match(query, seed, seed, information, reach_m)
        looks = [
            sweep.sees_past(query, pose.inverse() @ match.pose)
            for pose, sweep in keyframes.placed(members[:7])[::2]
        ]
        shown = submap.sample()
        looks += [
            sweep.sees_past(shown, (match.pose @ pose).inverse())
            for pose, sweep in keyframes.placed(recent[:QUERY_KEYFRAMES:2])
        ]
        pierced = sum(np.count_nonzero(flags) for flags, _ in looks) / (sum(seen for _, seen in looks) + 1)
        return _Sighting(_edge(old, recent[0], match, information), match, pierced)

    def _confirm(self, sighting: _Sighting) -> list[Edge]:
        edge, found = sighting.edge, self._implied(sighting.edge)
        pose = self._graph.pose(edge.b)
        self._unconfirmed = [
            one
            for one in self._unconfirmed
            if edge.b - one.b <= PATIENCE_KEYFRAMES
            and near(self._implied(one) @ self._graph.pose(one.b).inverse() @ pose, found, 0.3, 0.05)
        ]
        self._unconfirmed.append(edge)
        if len(self._unconfirmed) < (2 if near(found, pose, CLOSE_WINDOW_M, 0.1) else CONFIRMATIONS):
            return []
        confirmed, self._unconfirmed = self._unconfirmed, []
        return confirmed

    def _implied(self, edge: Edge) -> Pose2:
        return self._graph.pose(edge.a) @ edge.a_from_b


def _edge(old: int, new: int, match: Match, prior_information: np.ndarray) -> Edge:
    information = np.linalg.solve(np.eye(3) + match.information @ MATCH_COVARIANCE, match.information)
    return Edge(old, new, match.pose, information, np.linalg.inv(information + prior_information))


def _windows_m(doubts: Doubts) -> tuple[np.ndarray, np.ndarray]:
    """How far off the position may be, in the direction that is known best and in that known least."""
    xx, xy, yy = doubts.covariances[:, 0, 0], doubts.covariances[:, 0, 1], doubts.covariances[:, 1, 1]
    middle = (xx + yy) / 2 + np.square(DRIFT / SIGMAS * doubts.lengths_m)
    half_spread = np.sqrt(np.square(xx - yy) / 4 + np.square(xy))
    return SIGMAS * np.sqrt(np.abs(middle - half_spread)), SIGMAS * np.sqrt(middle + half_spread)


def _inflated(doubts: Doubts, index: int) -> np.ndarray:
    drift_m = DRIFT / SIGMAS * float(doubts.lengths_m[index])
    return 2 * doubts.covariances[index] + np.diag(
        (0.06**2 + drift_m**2,) * 2 + (0.015**2 + (drift_m / 40) ** 2,)
    )
