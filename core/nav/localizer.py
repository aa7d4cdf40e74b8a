"""The pose estimator: it tracks, notices when it is lost, and searches. It has no clock and does no I/O."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..messages.sensors import LaserScan, TagSighting
from ..world import Site
from .dead_reckoning import DeadReckoning, Mark
from .pose_filter import MIN_POINTS, Belief, Match, ScanModel, View, adapted_noise, correct_by_tag, near
from .pose_search import FOUND_FIT, Candidate, Search, SeenTag, beats, same_place
from .surfaces import surfaces_of

State = Literal["searching", "tracking", "lost"]

GIVEN_SIGMA_M, GIVEN_SIGMA_RAD = 0.15, 0.1
LOST_FIT, LOST_SCANS = 0.25, 3  # this many scans in a row that fit no better lose the pose
POOR_FIT = 0.55  # under this, a search gives a second opinion
SLIP_DROP = 0.15  # a fit this far under the usual one may mean that the odometry slipped
LOST_TAG_FRAMES = 8
VIEWS, VIEW_M, VIEW_RAD = 10, 0.6, 0.6  # the scans that a search looks back on, and their spacing
PROBATION_SCANS, PROBATION_S = 2, 0.5  # for which a pose that was found must hold before it is trusted
SEARCH_REST_S = 1.0
MAX_CHALLENGE_REST_SCANS = 200


class Estimate(NamedTuple):
    time_s: float
    pose: Pose2  # map_from_base
    state: State
    sigma_m: float
    sigma_rad: float


class _Probation(NamedTuple):
    until_s: float
    scans_left: int
    fit: float


class Localizer:
    """Feed it odometry first, then the scans and tags of that time, all stamped by one steady clock."""

    def __init__(self, site: Site, rng: np.random.Generator, start: Pose2 | None = None) -> None:
        self.odometry = DeadReckoning()
        self.state: State = "searching"
        self.fit = math.nan  # of the newest scan
        self._surfaces = surfaces_of(site.grid)
        self._model = ScanModel(self._surfaces, rng)
        self._tags = {tag.id: self._surfaces.field_from_map @ tag.pose for tag in site.landmarks.tags}
        self._belief: Belief | None = None
        self._given: tuple[Pose2, float] | None = None  # a pose and its sigma that no scan has checked yet
        self._noise = 1.0  # how much worse the odometry is than the motion model assumes
        self._usual_fit = 1.0
        self._bad_scans = self._bad_tag_frames = self._suspect_scans = 0
        self._challenge_rest = self._scans_to_challenge = 0
        self._views: deque[View] = deque(maxlen=VIEWS)
        self._seen_tags: dict[int, SeenTag] = {}
        self._search: Search | None = None
        self._searched: Mark | None = None
        self._candidates: list[Candidate] = []
        self._last_good: Belief | None = None
        self._probation: _Probation | None = None
        self.set_pose(start)

    def set_pose(self, pose: Pose2 | None, sigma_m: float = GIVEN_SIGMA_M) -> None:
        """Take a pose, to be checked against the next scan, or forget the pose and search."""
        self._enter("searching")
        self._given = pose and (self._surfaces.field_from_map @ pose, sigma_m)
        self._belief = None

    def add_scan(self, time_s: float, scan: LaserScan) -> None:
        if (mark := self.odometry.at(time_s)) is None:
            return
        fit = (
            partial(self._share, self._belief, scan, mark)
            if self._belief and self.state == "tracking"
            else None
        )
        view = View(scan, mark, self.odometry.motion_during(mark, scan, fit))
        if self._given:
            self._check_given(view, *self._given)
        elif self._belief and self.state == "tracking":
            self._track(self._belief, view)
        elif self._belief:
            self._follow_guess(self._belief, view)
        if self.state != "tracking" or self._search or self._wants_second_opinion():
            self._look_around(view)

    def add_tags(self, time_s: float, sightings: Iterable[TagSighting]) -> None:
        mark = self.odometry.at(time_s)
        known = [SeenTag(one, self._tags[one.id], mark) for one in sightings if mark and one.id in self._tags]
        if not (mark and known):
            return
        if not (self._belief and self.state == "tracking"):
            self._seen_tags = {tag.sighting.id: tag for tag in known[:4]}
            return
        # The belief stays at its own mark, so that a late frame does not wind it back.
        belief, agreed = self._belief, False
        base_from_then = mark.seen_from(belief.mark)
        for tag in known:
            moved = tag.sighting.model_copy(
                update={"base_from_tag": base_from_then @ tag.sighting.base_from_tag}
            )
            if corrected := correct_by_tag(belief, moved, tag.field_from_tag):
                belief, agreed = corrected, True
        self._belief, self._bad_tag_frames = belief, 0 if agreed else self._bad_tag_frames + 1
        if self._bad_tag_frames == LOST_TAG_FRAMES:
            self._seen_tags = {tag.sighting.id: tag for tag in known[:4]}

    def estimate(self, mark: Mark | None = None) -> Estimate | None:
        """The pose at a mark of the odometry trail, by default the newest; None before the first."""
        if not self.odometry.trail:
            return None
        mark, belief = mark or self.odometry.trail[-1], self._belief
        if belief is None:
            pose = self._surfaces.map_from_field @ self._given[0] if self._given else ORIGIN
            return Estimate(mark.time_s, pose, self.state, 100.0, math.pi)
        pose = self._surfaces.map_from_field @ belief.pose @ mark.seen_from(belief.mark)
        if self.state != "tracking":
            return Estimate(mark.time_s, pose, self.state, 100.0, math.pi)
        return Estimate(mark.time_s, pose, self.state, *belief.sigmas_at(mark))

    def particles(self, count: int) -> np.ndarray:
        """Poses in the map frame, drawn from the belief or from the search's candidates."""
        beliefs = [candidate.belief for candidate in self._candidates] or [self._belief]
        draws = [belief.draw(count // len(beliefs), self._model.rng) for belief in beliefs if belief]
        poses, frame = np.vstack([np.empty((0, 3)), *draws]), self._surfaces.map_from_field
        return np.column_stack((frame.apply(poses[:, :2]), poses[:, 2] + frame.yaw_rad))

    def trace_back(self, scans: Iterable[tuple[Mark, LaserScan]]) -> Iterator[tuple[Pose2, float]]:
        """Track from the present pose through earlier scans, newest first. Yields each pose and fit."""
        belief = self._belief
        for mark, scan in scans:
            if belief is None:
                return
            match, fit = self._match(belief.moved_to(mark, self._noise), View(scan, mark))
            belief = match.belief
            yield self._surfaces.map_from_field @ belief.pose, fit

    def _share(self, belief: Belief, scan: LaserScan, mark: Mark, motion: Pose2) -> float:
        prior = belief.moved_to(mark, self._noise)
        return self._model.refine(prior, View(scan, mark, motion), prior.pose).share

    def _check_given(self, view: View, pose: Pose2, sigma_m: float) -> None:
        match, fit = self._match(Belief.around(pose, sigma_m, GIVEN_SIGMA_RAD, view.mark), view)
        if math.isnan(fit):
            return
        self._given, self._belief, self.fit = None, match.belief, fit
        if fit > LOST_FIT:
            self._begin_tracking(match.belief, usual_fit=max(fit, 0.85))
            self._suspect_scans = LOST_SCANS * self._is_suspect()
        else:
            self._enter("lost")

    def _match(self, prior: Belief, view: View) -> tuple[Match, float]:
        """If the scan fits worse than usual, the odometry may have slipped: try again with a wider cloud."""
        match = self._model.correct(prior, view)
        fit = self._model.fit(match.belief.pose, view)
        if fit < self._usual_fit - SLIP_DROP:
            sigma_m = 0.15 + 1.5 * math.sqrt(min(prior.covariance[0, 0], prior.covariance[1, 1]))
            wider = self._model.correct(
                prior.widened(sigma_m, 0.15 + 1.5 * math.sqrt(prior.covariance[2, 2])), view
            )
            wider_fit = self._model.fit(wider.belief.pose, view)
            if wider_fit > max(fit + 0.1, self._usual_fit - 0.25, LOST_FIT):
                return wider._replace(surprise=25.0), wider_fit
        return match, fit

    def _track(self, belief: Belief, view: View) -> None:
        prior = belief.moved_to(view.mark, self._noise)
        match, self.fit = self._match(prior, view)
        if not self.fit > LOST_FIT:
            # A poor match is still the best guess, but the next scan must be free to overrule it.
            self._belief = prior._replace(pose=match.belief.pose) if match.share > 0.5 else prior
            self._bad_scans += not math.isnan(self.fit)
            self.odometry.forget_stretch()
            if self._bad_scans >= LOST_SCANS:
                self._enter("lost")
                self._last_good = prior
            return
        self._belief, self._bad_scans = match.belief, 0
        self._suspect_scans = self._suspect_scans + 1 if self._is_suspect() else 0
        self._usual_fit += 0.03 * (self.fit - self._usual_fit)
        if not near(view.mark.pose, belief.mark.pose, 0.01, 0.01):
            self._noise = adapted_noise(self._noise, match.surprise)
        if match.share > 0.4:
            depth_m = self._model.depth_m + 0.15 * (match.depth_m - self._model.depth_m)
            self._model.depth_m = min(max(depth_m, 0.0), 1.5 * self._surfaces.cell_m)
            self.odometry.learn(view.mark, match.belief.pose, position_known=match.position_known)

    def _follow_guess(self, guess: Belief, view: View) -> None:
        self._belief = self._model.correct(guess.moved_to(view.mark, self._noise), view).belief
        self.fit, probation = self._model.fit(self._belief.pose, view), self._probation
        if not probation or not self.fit >= max(FOUND_FIT, probation.fit - 2 * SLIP_DROP):
            self._probation = None
        elif probation.scans_left <= 1 and view.mark.time_s >= probation.until_s:
            self._begin_tracking(self._belief, self.fit)
        else:
            self._probation = probation._replace(scans_left=probation.scans_left - 1)

    def _is_suspect(self) -> bool:
        """Where scans usually fit almost perfectly, a small drop already means something."""
        drop = min(0.05 + 2 * (1 - self._usual_fit), 0.25)
        return self.fit < max(self._usual_fit - drop, POOR_FIT)

    def _wants_second_opinion(self) -> bool:
        """A robot carried to a similar place still fits fairly well. Crowds look the same, so back off."""
        self._scans_to_challenge -= 1
        suspect = self._suspect_scans >= LOST_SCANS or self._bad_tag_frames >= LOST_TAG_FRAMES
        if not suspect or self._scans_to_challenge > 0:
            return False
        if self._scans_to_challenge < -MAX_CHALLENGE_REST_SCANS:
            self._challenge_rest = 0
        self._challenge_rest = min(2 * self._challenge_rest + 20, MAX_CHALLENGE_REST_SCANS)
        self._scans_to_challenge = self._challenge_rest
        self._views.clear()
        self._searched = None
        return True

    def _look_around(self, view: View) -> None:
        if len(view.points_m) < MIN_POINTS:
            return
        moved = not self._views or not near(view.mark.pose, self._views[-1].mark.pose, VIEW_M, VIEW_RAD)
        earlier = list(self._views) if moved else list(self._views)[:-1]
        if moved:
            self._views.append(view)
        rested = not self._searched or abs(view.mark.time_s - self._searched.time_s) >= SEARCH_REST_S
        if not self._search and (moved or rested):
            self._search = Search(self._model, [*earlier, view], list(self._seen_tags.values()), self._noise)
        hints = [belief for belief in (self._belief, self._last_good) if belief]
        if self._search and (candidates := self._search.advance(hints)) is not None:
            searched, self._search, self._searched = self._search.view, None, view.mark
            if candidates:
                self._decide(candidates, searched.mark, view)

    def _decide(self, candidates: list[Candidate], searched: Mark, view: View) -> None:
        best, rival = candidates[0], candidates[1] if len(candidates) > 1 else None
        trusted = self._belief if self.state == "tracking" else self._last_good
        trusted = trusted and trusted.moved_to(searched)
        held = next((one for one in candidates if trusted and same_place(one.belief, trusted)), None)
        if self.state == "tracking":
            incumbent = held or best._replace(evidence=self.fit)
            if beats(best, incumbent) and best.fit > self.fit - 0.05:
                seen_tags = self._seen_tags
                self._enter("lost")
                self._seen_tags, self._last_good = seen_tags, trusted
            else:
                self._seen_tags, self._bad_tag_frames = {}, 0
            return
        # Among look-alikes, a robot that was only blinded for a moment is still where it was.
        stayed = self._last_good and abs(searched.travel_m - self._last_good.mark.travel_m) < 2.0
        resumed = held if stayed and held and held.fit >= FOUND_FIT and not beats(best, held) else None
        winner = resumed or (best if best.consistent and beats(best, rival) else None)
        # Until there is a winner, the pose from before the loss is a steadier guess than the leader.
        guess = winner.belief if winner else self._last_good or best.belief
        belief = self._model.correct(guess.moved_to(view.mark, self._noise), view).belief
        if not winner:
            self._probation = None
        elif not (self._probation and self._belief and same_place(self._belief, belief)):
            self._probation = _Probation(view.mark.time_s + PROBATION_S, PROBATION_SCANS, winner.fit)
        self._candidates, self._belief, self.fit = candidates, belief, self._model.fit(belief.pose, view)

    def _begin_tracking(self, belief: Belief, usual_fit: float) -> None:
        self._enter("tracking")
        self._belief, self._usual_fit = belief, usual_fit

    def _enter(self, state: State) -> None:
        """Enter a state with nothing left over from the one before."""
        self.state = state
        self._bad_scans = self._bad_tag_frames = self._suspect_scans = 0
        self._challenge_rest = self._scans_to_challenge = 0
        self._search = self._searched = self._last_good = self._probation = None
        self._seen_tags, self._candidates = {}, []
        self._views.clear()
        self.odometry.forget_stretch()
