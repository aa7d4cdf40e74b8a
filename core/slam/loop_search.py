"""One search for the robot's latest surroundings among old keyframes, and the checks on what it finds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry import Pose2, wrap_angle
from ..kernels.pose_graph import inverse
from ..nav.pose_filter import near
from .keyframes import Keyframes, edge_of
from .pose_graph import Edge
from .submap import Match, rotated

SIGMAS = 4.0
MAX_WINDOW_M, MAX_WINDOW_RAD = 25.0, 0.7
SLIPPED_KEYFRAMES, MAX_TARGET_KEYFRAMES = 3, 60
WINDOW_CELLS, CELLS_M = 40, (0.2, 0.4)  # from the window's middle to its edge, and the limits of their size
PEAKS = 6
SAME_M, SAME_RAD = 0.4, 0.06
MIN_MATCHED, MAX_MISFIT, MAX_PIERCED = 100, 0.36, 0.12
RICH_SUPPORT = 20.0


class Sighting(NamedTuple):
    edge: Edge
    worth: float  # sightings that agree close a loop when their worths add up to 1


class _Trial(NamedTuple):
    old: int
    pose: Pose2  # the new keyframe's, in the map frame
    match: Match  # in the old keyframe's frame
    matched: int  # surfels, of both sides
    missed: int  # those that lie near the other side's, but not on them
    features: tuple[int, int]  # the same two counts, of those that stand across the weakest direction
    pierced: float  # the share of the surfels in either's sight that the other saw through

    @property
    def misfit(self) -> float:
        return self.missed / (self.matched + self.missed + 1)

    @property
    def is_sound(self) -> bool:
        return self.matched >= MIN_MATCHED and self.misfit < MAX_MISFIT and self.pierced < MAX_PIERCED

    @property
    def features_agree(self) -> bool:
        return self.match.support > RICH_SUPPORT or self.features[0] > 2 * self.features[1]

    def rivals(self, best: "_Trial") -> bool:
        """Less overlap doesn't rule a place out, since the robot may be on ground that is partly new."""
        fits = self.misfit < 1.3 * best.misfit + 0.015 and self.pierced < 1.5 * best.pierced + 0.02
        fits &= self.features[1] < 6 + 1.5 * self.features[0] * (
            1 + best.features[1] / (best.features[0] + 1)
        )
        return (
            fits and self.matched > 0.35 * best.matched and not near(self.pose, best.pose, SAME_M, SAME_RAD)
        )


class LoopSearch:
    """`covariance` is that of the newest keyframe's pose, as known from the old ones, in the map frame."""

    def __init__(
        self,
        keyframes: Keyframes,
        recent: Sequence[int],
        olds: np.ndarray,
        covariance: np.ndarray,
        slipped: bool,
    ) -> None:
        self._keyframes, self._recent, self._olds = keyframes, recent, olds
        self._pose, self._information = keyframes.graph.pose(recent[0]), inverse(covariance)
        self._window = np.minimum(
            SIGMAS * np.sqrt(covariance.diagonal()), (MAX_WINDOW_M, MAX_WINDOW_M, MAX_WINDOW_RAD)
        )
        self._cell_m = float(np.clip(self._window[:2].max() / WINDOW_CELLS, *CELLS_M))
        self._latest = (
            recent[:SLIPPED_KEYFRAMES] if slipped else recent
        )  # those from before a slip would mislead
        self._submap = keyframes.submap(self._latest)
        self._query = self._submap.sample()

    def run(self, *, sideways: bool) -> Sighting | None:
        """With `sideways`, a corridor whose stretches all look alike may still fix the side and the yaw."""
        trials: list[_Trial] = []
        for rank, seed in enumerate(self._seeds()):
            if not any(near(seed, one.pose, SAME_M + self._cell_m, 2 * SAME_RAD) for one in trials):
                trials.append(self._try(seed))
            if rank and not any(one.is_sound for one in trials):
                return None
        best = max(
            (one for one in trials if one.is_sound),
            key=lambda one: one.matched - 3 * one.missed,
            default=None,
        )
        if not best:
            return None
        # The place that the graph expects is always a rival, once it has been moved into the same corridor.
        axis = self._axis(best)
        slide_m = (np.subtract(self._pose, best.pose)[:2] @ axis) * axis
        expected = self._try(Pose2(*slide_m.tolist()) @ best.pose)
        rivals = [one for one in (*trials, expected) if one.rivals(best)]
        if not rivals and best.features_agree and self._is_plausible(best):
            most = 0.5 if near(best.pose, self._pose, 1.0, 0.1) else 0.34
            return self._sighting(
                best, best.match, min(best.match.support / (8 + self._window[:2].max() / 2), most)
            )
        in_line = all(
            abs(np.subtract(one.pose, best.pose)[:2] @ (-axis[1], axis[0]))
            < SAME_M + 0.02 * one.pose.distance_to(best.pose)
            and abs(wrap_angle(one.pose.yaw_rad - best.pose.yaw_rad)) < SAME_RAD
            for one in (*rivals, expected)
        )
        if (
            sideways
            and in_line
            and expected.is_sound
            and expected.match.share > 0.5
            and self._is_plausible(expected)
        ):
            return self._sighting(expected, expected.match.sideways(), 0.2)
        return None

    def _seeds(self) -> list[Pose2]:
        x_m, y_m, yaw_rad = self._pose
        members = self._olds[:: 1 + len(self._olds) // MAX_TARGET_KEYFRAMES].tolist()
        targets = self._keyframes.submap(members, Pose2(x_m, y_m))
        peaks = targets.search(
            self._query, Pose2(0.0, 0.0, yaw_rad), tuple(self._window), self._cell_m, PEAKS
        )
        return [Pose2(x_m, y_m) @ peak for peak in peaks]

    def _try(self, seed: Pose2) -> _Trial:
        keyframes, query = self._keyframes, self._query
        old = int(self._olds[keyframes.distances_m(seed)[self._olds].argmin()])
        members, old_pose = keyframes.around(old, self._recent), keyframes.graph.pose(old)
        submap, seed = keyframes.submap(members), old_pose.inverse() @ seed
        match = submap.match(query, seed, seed, rotated(self._information, -old_pose.yaw_rad), self._cell_m)

        shown, new_from_old = submap.sample(), match.pose.inverse()
        grades = np.concatenate((submap.grade(query, match.pose), self._submap.grade(shown, new_from_old)))
        axis = match.weakest_axis()
        tilts = np.concatenate(
            (query[:, 2:] @ Pose2(0, 0, new_from_old.yaw_rad).apply(axis), shown[:, 2:] @ axis)
        )
        across = grades[np.abs(tilts) > 0.6]
        features = int(np.count_nonzero(across > 0)), int(np.count_nonzero(across < 0))

        looks = [
            sweep.sees_past(query, pose.inverse() @ match.pose)
            for pose, sweep in keyframes.placed(members[:7:2])
        ]
        for pose, sweep in keyframes.placed(self._latest[:: 1 + len(self._latest) // 4]):
            looks.append(sweep.sees_past(shown, pose.inverse() @ new_from_old))
        pierced = sum(np.count_nonzero(flags) for flags, _ in looks) / (sum(seen for _, seen in looks) + 1)
        matched, missed = int(np.count_nonzero(grades > 0)), int(np.count_nonzero(grades < 0))
        return _Trial(old, old_pose @ match.pose, match, matched, missed, features, float(pierced))

    def _axis(self, trial: _Trial) -> np.ndarray:
        """The direction in the map that the trial fixes least."""
        return Pose2(0, 0, self._keyframes.graph.pose(trial.old).yaw_rad).apply(trial.match.weakest_axis())

    def _is_plausible(self, trial: _Trial) -> bool:
        return trial.match._replace(pose=trial.pose).surprise(self._pose, self._information) < 1.5 * SIGMAS**2

    def _sighting(self, trial: _Trial, match: Match, worth: float) -> Sighting:
        information = rotated(self._information, -self._keyframes.graph.pose(trial.old).yaw_rad)
        return Sighting(edge_of(trial.old, self._recent[0], match, information), worth)
