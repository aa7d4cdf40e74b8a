"""The front end: it follows the robot from scan to scan, in the submap of the latest keyframes."""

import math

import numpy as np

from ..geometry import ORIGIN, Pose2, wrap_angle
from ..nav.dead_reckoning import Mark
from ..nav.pose_filter import Belief, near
from .submap import REACH_M, Match, Submap
from .sweep import Sweep

MIN_SURFELS = 10
GOOD_SHARE = 0.75  # a match with less may be a false minimum, and gets a second opinion
SEARCH_CELL_M = 0.15
MAX_WINDOW_M, MAX_WINDOW_RAD = 2.0, 1.2
MISFIT_SHARE, MISFIT_PIERCED = 0.5, 0.25


class Tracker:
    """Poses are in the frame of the keyframe that the submap was built round."""

    def __init__(self, mark: Mark) -> None:
        self.submap = Submap([])
        self.belief = self._departure = Belief.around(ORIGIN, 1e-3, 1e-3, mark)
        self.match = Match(ORIGIN, np.zeros((3, 3)), 1.0, 0.0)
        self._noise = 1.0  # how much worse the odometry is than the motion model assumes
        self._usual_share = 1.0
        self._last: tuple[Pose2, Sweep] | None = None  # the last scan that fitted

    def enter(self, submap: Submap, belief: Belief, sweep: Sweep) -> None:
        """Go on in another submap, from the belief at this sweep."""
        self.submap, self.belief, self._departure = submap, belief, belief
        self._last = belief.pose, sweep

    def follow(self, sweep: Sweep, mark: Mark) -> bool:
        """Move on to a scan. If it contradicts the one before, stay and return False."""
        # Matches to one submap share its errors, so each is weighed against all the odometry since entering.
        step = self.belief.moved_to(mark, self._noise)
        prior = step._replace(covariance=self._departure.moved_to(mark, self._noise).covariance)
        information = np.linalg.inv(prior.covariance)
        stride = abs(mark.travel_m - self.belief.mark.travel_m) + abs(
            mark.turn_rad - self.belief.mark.turn_rad
        )
        match = self.submap.match(
            sweep.measured, prior.pose, prior.pose, information, min(0.1 + stride, REACH_M)
        )
        doubtful = match.share < min(GOOD_SHARE, self._usual_share - 0.1) or (
            stride > 0.4 and match.share < 0.85
        )
        if doubtful and len(sweep.measured) >= MIN_SURFELS:
            match = self._second_opinion(sweep, match, prior, information)
        self._usual_share += 0.2 * (match.share - self._usual_share)
        if match.share < MISFIT_SHARE and self._pierced_share(sweep, match.pose) > MISFIT_PIERCED:
            self._usual_share = 1.0
            return False
        self.match, self._last = match, (match.pose, sweep)
        self.belief = Belief(match.pose, np.linalg.inv(information + match.information), mark)
        if stride > 0.02:
            # With the right noise, the surprise averages 3: one for each dimension.
            surprise = min(_surprise(match.pose, prior.pose, information), 25.0)
            self._noise = min(max(self._noise * (1 + 0.03 * (surprise / 3 - 1)), 1.0), 4.0)
        return True

    def coast(self, mark: Mark) -> None:
        """Move on by odometry alone."""
        self.belief = self.belief.moved_to(mark, 2 * self._noise)
        self.match = Match(self.belief.pose, np.zeros((3, 3)), 0.0, 0.0)

    def _second_opinion(self, sweep: Sweep, match: Match, prior: Belief, information: np.ndarray) -> Match:
        x_m2, y_m2, yaw_rad2 = prior.covariance.diagonal().tolist()
        window_m = min(0.2 + 3.5 * math.sqrt(max(x_m2, y_m2)), MAX_WINDOW_M)
        window = window_m, window_m, min(0.2 + 4 * math.sqrt(yaw_rad2), MAX_WINDOW_RAD)

        def merit(one: Match) -> float:
            # Odometry's errors have heavy tails, so a clear fit overrules it.
            doubt = 0.06 * math.log1p(_surprise(one.pose, prior.pose, information) / 4)
            return one.share - self._pierced_share(sweep, one.pose) - doubt

        matches = [match]
        for seed in self.submap.search(sweep.measured, prior.pose, window, SEARCH_CELL_M, 3):
            if not any(near(seed, one.pose, SEARCH_CELL_M, 0.04) for one in matches):
                matches.append(
                    self.submap.match(sweep.measured, seed, prior.pose, information, SEARCH_CELL_M)
                )
        return max(matches, key=merit) if len(matches) > 1 else match

    def _pierced_share(self, sweep: Sweep, pose: Pose2) -> float:
        """How much of what the last scan saw this one sees through. People in the way don't cause that."""
        if not self._last:
            return 0.0
        pierced, seen = sweep.sees_past(self._last[1].measured, pose.inverse() @ self._last[0])
        return np.count_nonzero(pierced) / (seen + MIN_SURFELS)


def _surprise(pose: Pose2, prior: Pose2, information: np.ndarray) -> float:
    offset = np.array((pose.x_m - prior.x_m, pose.y_m - prior.y_m, wrap_angle(pose.yaw_rad - prior.yaw_rad)))
    return float(offset @ information @ offset)
