"""A few scans merged into one frame, and the ways to find a pose among them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry import Pose2, wrap_angle
from ..kernels.correlation import correlate
from ..kernels.surfel_match import SIDE, grade_surfels, match_surfels, merge_surfels

REACH_M = 0.25  # from how far off a match finds its way
SEARCH_SURFELS, SEARCH_RANGE_M = 120, 20.0
MAX_YAWS = 121
SAMPLE_SURFELS = 500


class Match(NamedTuple):
    pose: Pose2  # submap_from_base
    information: np.ndarray  # of the scan alone; none along a bare corridor
    share: float  # of the surfels, that lie on the submap's
    support: float  # about how many surfels hold the direction that is held least

    def surprise(self, prior: Pose2, information: np.ndarray) -> float:
        """The squared Mahalanobis distance from a prior."""
        offset = np.subtract(self.pose, prior)
        offset[2] = wrap_angle(offset[2])
        return float(offset @ information @ offset)

    def weakest_axis(self) -> np.ndarray:
        (xx, xy, _), (_, yy, _), _ = self.information.tolist()
        axis_rad = math.atan2(2 * xy, xx - yy) / 2
        return np.array((-math.sin(axis_rad), math.cos(axis_rad)))

    def sideways(self) -> "Match":
        """Without what it says about its weakest direction, where it may have taken one door for another."""
        axis = np.append(self.weakest_axis(), 0.0)
        across = np.eye(3) - np.outer(axis, axis)
        return self._replace(information=across @ self.information @ across, support=0.0)


class Submap:
    def __init__(self, poses: np.ndarray, parts: Sequence[np.ndarray]) -> None:
        """Each part is surfels in a base frame, and its row of `poses` is submap_from_base."""
        room, count = sum(map(len, parts)), 0
        merged, self._links = np.empty((room, 5), np.float32), np.empty(room, np.int32)
        self._heads = np.full(SIDE * SIDE, -1, np.int32)
        for pose, surfels in zip(poses, parts, strict=True):
            count = merge_surfels(surfels, pose, merged, count, self._heads, self._links)
        self.surfels = merged[:count]

    def sample(self) -> np.ndarray:
        """Its surfels as a scan has them, and no more than a match needs."""
        return np.ascontiguousarray(self.surfels[:: 1 + len(self.surfels) // SAMPLE_SURFELS, :4])

    def match(
        self,
        surfels: np.ndarray,
        seed: Pose2,
        prior: Pose2,
        information: np.ndarray,
        reach_m: float = REACH_M,
    ) -> Match:
        """The best fit near `seed`. Where the surfels leave the pose free, it goes to the prior."""
        pose, gained = np.array(seed), np.empty((3, 3))
        table = self.surfels, self._heads, self._links
        quality = match_surfels(*table, surfels, np.array(prior), information, reach_m, pose, gained)
        x_m, y_m, yaw_rad = pose.tolist()
        return Match(Pose2(x_m, y_m, wrap_angle(yaw_rad)), gained, *quality)

    def grade(self, surfels: np.ndarray, pose: Pose2) -> np.ndarray:
        """1 for each surfel that lies on the submap, -1 for one that misses it narrowly, 0 for the others."""
        grades = np.empty(len(surfels))
        grade_surfels(self.surfels, self._heads, self._links, surfels, np.array(pose), grades)
        return grades

    def search(
        self, surfels: np.ndarray, guess: Pose2, window: tuple[float, float, float], cell_m: float, count: int
    ) -> list[Pose2]:
        """Up to `count` distinct poses, best first, within a window of ± x, y and yaw about the guess."""
        chosen = _balanced(surfels)
        if len(chosen) < 8 or not len(self.surfels):
            return []
        ranges_m = np.sort(np.hypot(chosen[:, 0], chosen[:, 1]))
        step_rad = max(cell_m / max(float(ranges_m[len(ranges_m) * 3 // 4]), 3.0), 2 * window[2] / MAX_YAWS)
        steps = np.array((cell_m, cell_m, step_rad))
        half = np.ceil(np.divide(window, steps)).astype(int)
        yaws_rad = guess.yaw_rad + step_rad * np.arange(-half[2], half[2] + 1)
        scores = np.empty(2 * half[::-1] + 1, np.uint8)
        correlate(self.surfels, chosen, np.array(guess[:2]), cell_m, yaws_rad, scores)

        good = np.flatnonzero(scores.ravel() >= max(int(0.6 * scores.max()), 5))
        offsets = np.array(np.unravel_index(good, scores.shape)[::-1]) - half[:, None]
        # Among equals, the one nearest to the guess wins.
        merits = scores.ravel()[good] - 2 * np.square(offsets / half[:, None]).sum(axis=0)
        peaks: list[Pose2] = []
        while len(peaks) < count and len(merits):
            best = offsets[:, merits.argmax()]
            peaks.append(Pose2(*(guess + best * steps).tolist()))
            apart = np.abs(offsets - best[:, None]).max(axis=0) > 2
            offsets, merits = offsets[:, apart], merits[apart]
        return peaks


def rotated(matrix: np.ndarray, yaw_rad: float) -> np.ndarray:
    """A covariance or information matrix of x, y and yaw, turned by an angle."""
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    turn = np.array(((cos, -sin, 0), (sin, cos, 0), (0, 0, 1)))
    return turn @ matrix @ turn.T


def _balanced(surfels: np.ndarray) -> np.ndarray:
    """A sample in which each direction has its say, so that a door frame counts beside a corridor's walls."""
    surfels = surfels[np.hypot(surfels[:, 0], surfels[:, 1]) < SEARCH_RANGE_M]
    if len(surfels) <= SEARCH_SURFELS:
        return surfels
    bearings = np.arctan2(surfels[:, 3], surfels[:, 2]) * (8 / math.tau)
    kinds = np.where(surfels[:, 2:4].any(axis=1), bearings.round().astype(int) % 8, 8)
    along = (np.bincount(kinds)[kinds] ** -0.7).cumsum()
    return surfels[np.unique(along.searchsorted(np.arange(0.5, SEARCH_SURFELS) * along[-1] / SEARCH_SURFELS))]
