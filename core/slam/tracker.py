"""The front end: it follows the robot from scan to scan, in a submap of the keyframes round it."""

import math

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..kernels.pose_graph import inverse
from ..nav.dead_reckoning import Mark
from ..nav.pose_filter import Belief, adapted_noise, near
from .submap import REACH_M, Match, Submap
from .sweep import Sweep

MIN_SURFELS = 10
GOOD_SHARE = 0.75  # a match with less may be a false minimum, and gets a second opinion
CLEAR_SHARE = 0.8
SURE_SHARE = 0.45  # a match with less may be chance
SEARCH_CELL_M = 0.15
MAX_WINDOW_M, MAX_WINDOW_RAD = 2.0, 1.2


class Tracker:
    """Poses are in the submap's frame."""

    def __init__(self) -> None:
        self.submap = Submap(np.empty((0, 3)), [])
        self.belief = self._departure = Belief.around(ORIGIN, 1e-3, 1e-3, Mark(0.0))
        self.match = Match(ORIGIN, np.zeros((3, 3)), 1.0, 0.0)
        self._noise = 1.0  # how much worse the odometry is than the motion model assumes
        self._usual_share = 1.0
        self._last: Sweep | None = None  # the one that the belief is of

    def enter(self, submap: Submap, belief: Belief, sweep: Sweep) -> None:
        """Go on in another submap, from the belief at this sweep."""
        self.submap, self.belief, self._departure, self._last = submap, belief, belief, sweep

    def follow(self, sweep: Sweep, mark: Mark, min_share: float = 0.0) -> bool:
        """Move on to a scan. If it contradicts the one before, stay and return False."""
        guess, covariance, _ = self._predict(mark)
        information, stride = inverse(covariance), mark.stride_from(self.belief.mark)
        match = self.submap.match(sweep.measured, guess, guess, information, min(0.1 + stride, REACH_M))
        wanted_share = 0.85 if stride > 0.4 else min(GOOD_SHARE, self._usual_share - 0.1)
        if match.share < wanted_share and len(sweep.measured) >= MIN_SURFELS and not min_share:
            match = self._second_opinion(sweep, match, Belief(guess, covariance, mark), information)
        self.match = match
        if match.share < min_share or (match.share < GOOD_SHARE and self._is_misfit(sweep, match)):
            return False
        self._usual_share += 0.2 * (match.share - self._usual_share)
        trust = min(match.share / SURE_SHARE, 1.0) ** 4
        self.belief = Belief(match.pose, inverse(information + trust * match.information), mark)
        self._last = sweep
        if stride > 0.02:
            self._noise = adapted_noise(self._noise, match.surprise(guess, information))
        return True

    def recover(self, sweep: Sweep, mark: Mark) -> bool:
        """Look further off than odometry allows, for a wheel may have slipped. Only a clear fit will do."""
        prior = self._predict(mark).widened(MAX_WINDOW_M / 4, MAX_WINDOW_RAD / 4)
        information = inverse(prior.covariance)
        match = self._second_opinion(sweep, self.match, prior, information)
        if match.share < CLEAR_SHARE or self._is_misfit(sweep, match):
            return False
        self.enter(self.submap, Belief(match.pose, inverse(information + match.information), mark), sweep)
        self.match = match
        return True

    def venture(self, sweep: Sweep, mark: Mark) -> None:
        """Take the match that `follow` refused as the best guess, but as no more certain than odometry."""
        self.belief = self.belief.moved_to(mark, 1.5 * self._noise)._replace(pose=self.match.pose)
        self.match, self._last = self.match._replace(share=0.0, support=0.0), sweep

    def reckoned_part(self) -> np.ndarray:
        """Of the way since entering the submap, the part that no scan has checked, as in a bare corridor."""
        way = np.subtract(self.belief.pose, self._departure.pose) * (1, 1, 0)
        return (self.belief.covariance @ inverse(self._predict(self.belief.mark).covariance) @ way)[:2]

    def share(self, sweep: Sweep, mark: Mark) -> float:
        """Of a scan's surfels, that would match."""
        guess, covariance, _ = self._predict(mark)
        return self.submap.match(sweep.measured, guess, guess, inverse(covariance)).share

    def _predict(self, mark: Mark) -> Belief:
        """Matches to one submap share its errors, so each is weighed against the odometry since entering."""
        guess = self.belief.pose @ mark.seen_from(self.belief.mark)
        return self._departure.moved_to(mark, self._noise)._replace(pose=guess)

    def _second_opinion(self, sweep: Sweep, match: Match, prior: Belief, information: np.ndarray) -> Match:
        x_m2, y_m2, yaw_rad2 = prior.covariance.diagonal().tolist()
        window_m = min(0.2 + 3.5 * math.sqrt(max(x_m2, y_m2)), MAX_WINDOW_M)
        window = window_m, window_m, min(0.2 + 4 * math.sqrt(yaw_rad2), MAX_WINDOW_RAD)

        def merit(one: Match) -> float:
            # Odometry's errors have heavy tails, so a clear fit overrules it.
            doubt = 0.06 * math.log1p(one.surprise(prior.pose, information) / 4)
            return one.share - self._vanished(sweep, one.pose) - doubt

        matches = [match]
        for seed in self.submap.search(sweep.measured, prior.pose, window, SEARCH_CELL_M, 3):
            if not any(near(seed, one.pose, SEARCH_CELL_M, 0.04) for one in matches):
                matches.append(
                    self.submap.match(sweep.measured, seed, prior.pose, information, SEARCH_CELL_M)
                )
        return max(matches, key=merit) if len(matches) > 1 else match

    def _is_misfit(self, sweep: Sweep, match: Match) -> bool:
        """People come between the lidar and the walls, but they don't let it see through them."""
        if self._vanished(sweep, match.pose) > max(0.2, match.share - 0.25):
            return True
        last_from_base = self.belief.pose.inverse() @ match.pose
        return match.share < 0.3 and _pierced_share(self._last, sweep, last_from_base) > 0.5

    def _vanished(self, sweep: Sweep, pose: Pose2) -> float:
        return _pierced_share(sweep, self._last, pose.inverse() @ self.belief.pose)


def _pierced_share(looking: Sweep | None, seen: Sweep | None, looking_from_seen: Pose2) -> float:
    """How much of one scan another sees through."""
    if not (looking and seen):
        return 0.0
    pierced, in_sight = looking.sees_past(seen.measured, looking_from_seen)
    return int(np.count_nonzero(pierced)) / (in_sight + MIN_SURFELS)
