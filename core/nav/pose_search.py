"""The global search: every place on the map that could explain a scan, ranked by the scans before it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry import Pose2
from ..kernels.likelihood import sweep_rows
from ..messages.sensors import TagSighting
from .dead_reckoning import Mark
from .pose_filter import Belief, ScanModel, View, correct_by_tag, near

YAWS = 144
PEAKS = 160
FINALISTS = 10
CELLS_PER_STEP = 150_000  # of the lattice, each at every yaw
SAME_M, SAME_RAD = 0.5, 0.25
FOUND_FIT, SURE_FIT = 0.5, 0.95
CHANCE_FIT = 0.2  # an earlier scan that fits worse than this was taken somewhere else
TAG_WORTH = 0.5  # in units of one scan's fit


class SeenTag(NamedTuple):
    sighting: TagSighting
    field_from_tag: Pose2
    mark: Mark


class Candidate(NamedTuple):
    belief: Belief
    fit: float  # of the scan that was searched for
    evidence: float  # the sum over that scan, earlier ones and the tags
    views: int
    richness: float  # the sum over those views
    consistent: bool = True  # the earlier scans fit about as well, unless this one leaves no doubt


class Search:
    """One pass over the map for the newest of `views`. Call `advance` until it returns the candidates."""

    def __init__(
        self, model: ScanModel, views: Sequence[View], tags: Sequence[SeenTag], noise: float
    ) -> None:
        self._model, self._views, self._tags, self._noise = model, tuple(views), tuple(tags), noise
        self.view = views[-1]
        turned = np.exp(1j * np.arange(YAWS) * math.tau / YAWS)[:, None] * (self.view.spread_m @ (1, 1j))
        offsets = np.stack((turned.real, turned.imag), axis=-1) / model.surfaces.lattice.step_m
        self._offsets = offsets.round().astype(np.int64)
        self._peaks = np.zeros((PEAKS, 4))
        self._row = 0

    def advance(self, hints: Sequence[Belief] = ()) -> list[Candidate] | None:
        """Do a bounded share of the work. At the end: distinct candidates and the hints, best first."""
        lattice = self._model.surfaces.lattice
        rows, columns = lattice.free.shape
        first, self._row = self._row, min(self._row + 1 + CELLS_PER_STEP // columns, rows)
        sweep_rows(lattice.likelihood, lattice.free, self._offsets, first, self._row, self._peaks)
        if self._row < rows:
            return None
        seeds = [
            Pose2(x * lattice.step_m, y * lattice.step_m, yaw)
            for x, y, yaw, score in self._peaks.tolist()
            if score
        ]
        priors = [Belief.around(seed, 0.3, 0.1, self.view.mark) for seed in seeds + self._seeds_from_tags()]
        hinted = [hint.moved_to(self.view.mark) for hint in hints]
        finalists: list[Candidate] = []
        for one in sorted(map(self._examine, hinted + priors), key=lambda candidate: -candidate.evidence):
            wanted = len(finalists) < FINALISTS or any(same_place(one.belief, hint) for hint in hinted)
            if wanted and not any(same_place(one.belief, other.belief) for other in finalists):
                finalists.append(one)
        return sorted(map(self._look_back, finalists), key=lambda candidate: -candidate.evidence)

    def _seeds_from_tags(self) -> list[Pose2]:
        """A tag's range and bearing are sure and its yaw is not, so the base lies on an arc round it."""
        return [
            tag.field_from_tag
            @ Pose2(0.0, 0.0, sigmas * min(tag.sighting.yaw_sigma_rad, 0.6))
            @ tag.sighting.base_from_tag.inverse()
            @ self.view.mark.seen_from(tag.mark)
            for tag in self._tags
            for sigmas in np.linspace(-2, 2, 9).tolist()
        ]

    def _examine(self, prior: Belief) -> Candidate:
        belief = self._model.refine(prior, self.view, prior.pose, reach_m=0.4).belief
        fit = self._model.fit(belief.pose, self.view)
        evidence = fit
        for tag in self._tags if fit > CHANCE_FIT else ():
            then = belief.moved_to(tag.mark, self._noise)
            if agreed := correct_by_tag(then, tag.sighting, tag.field_from_tag):
                evidence += TAG_WORTH
                belief = belief._replace(pose=agreed.pose @ belief.mark.seen_from(tag.mark))
        return Candidate(belief, fit, evidence, 1, self.view.richness)

    def _look_back(self, candidate: Candidate) -> Candidate:
        """Track backwards from a candidate for as long as the earlier scans fit."""
        belief, fit, evidence, views, richness, _ = candidate
        earlier_fits = 0.0
        for view in self._views[-2::-1] if fit > CHANCE_FIT else ():
            belief = self._model.correct(belief.moved_to(view.mark, self._noise), view).belief
            earlier_fit = self._model.fit(belief.pose, view)
            if not earlier_fit > CHANCE_FIT:
                break
            earlier_fits, views, richness = earlier_fits + earlier_fit, views + 1, richness + view.richness
        evidence += earlier_fits - CHANCE_FIT * (views - 1)
        consistent = fit >= SURE_FIT or (fit + earlier_fits) / len(self._views) >= FOUND_FIT
        return Candidate(candidate.belief, fit, evidence, views, richness, consistent)


def same_place(a: Belief, b: Belief) -> bool:
    return near(a.pose, b.pose, SAME_M, SAME_RAD)


def beats(winner: Candidate, rival: Candidate | None) -> bool:
    """Whether the lead is beyond chance. The more a fit leaves unexplained, the more lead it needs."""
    chance = (0.04 + 0.6 * (1 - winner.fit) * winner.views / winner.richness) * math.sqrt(winner.views)
    return winner.fit >= FOUND_FIT and (rival is None or winner.evidence - rival.evidence > chance)
