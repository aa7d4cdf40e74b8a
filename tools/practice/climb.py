"""CMA-ES over a box, where each try is costly and its score depends on the layout.

The mean is tried on new layouts until it fails, and the next generation is ranked on one that it failed.
So a bad mean costs few tries, and a good one is pushed by its rare failures, where a random layout would
let every candidate pass. Most failures score alike, and among them CMA-ES drifts; so it is narrowed as its
mean gets good, and is brought back to the best mean when it has strayed.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
from cmaes import CMA

from ..learning.subject import Merit, Result, merit

Point = tuple[float, ...]  # each constant as a share of its range
Trier = Callable[[Sequence[tuple[Point, int]]], Sequence[Result]]  # of points on numbered layouts

SPREAD = 0.3  # of the first generation, which thus reaches across the ranges
NARROW = 0.08  # the most spread that is left to a mean with a full score
POPULATION = 16
FEW = 4  # layouts that the mean is first tried on
CLEAN = 200  # passes with no failure settle it: a true rate under 98.5% does that once in twenty times
STALE = 8  # generations with no better mean, before a new start from the best
RESTARTS = (0.5, 2.0, 0.25, 4.0)  # their spreads, in that of the best; after the last it gives up


@dataclass(frozen=True)
class Generation:
    """Its mean, and how that did on layouts that nothing had met before."""

    number: int
    mean: Point
    results: Sequence[Result]
    best_yet: bool

    @property
    def settled(self) -> bool:
        return all(result.passed for result in self.results)


def climb(start: Point, try_: Trier, seed: int) -> Iterator[Generation]:
    """The first has `start` as its mean. It ends only by giving up. The same results give the same climb."""
    rng, layouts = np.random.default_rng(seed), count()
    optimiser, spread = _optimiser(start, SPREAD, rng), SPREAD
    best, best_merit, best_spread, stale = start, Merit(-1, 0), SPREAD, 0
    for number in count(1):
        mean = tuple(optimiser.mean.clip(0, 1).tolist())
        trial = _until_it_fails(try_, mean, layouts)
        results, stale = [*trial.values()], stale + 1
        if merit(results) > best_merit:
            best, best_merit, stale = mean, merit(results), 0
            best_spread = min(spread, SPREAD + (NARROW - SPREAD) * best_merit.score)
            if best_spread < spread:
                optimiser = _optimiser(best, best_spread, rng)
        yield Generation(number, mean, results, best_yet=not stale)
        if stale == STALE * (len(RESTARTS) + 1):
            return
        if stale and stale % STALE == 0:
            optimiser = _optimiser(best, min(best_spread * RESTARTS[stale // STALE - 1], SPREAD), rng)
        if failed := [layout for layout, result in trial.items() if not result.passed]:
            # The new layout keeps a candidate from trading the usual kind for a hard one.
            spread = _rank(optimiser, try_, [failed[0], next(layouts)])


def _optimiser(mean: Point, spread: float, rng: np.random.Generator) -> CMA:
    bounds = np.tile((0.0, 1.0), (len(mean), 1))
    return CMA(
        np.array(mean, float), spread, bounds, seed=int(rng.integers(2**32)), population_size=POPULATION
    )


def _until_it_fails(try_: Trier, point: Point, layouts: Iterator[int]) -> dict[int, Result]:
    """In batches that grow, so that the cores stay busy and few tries are wasted."""
    results: dict[int, Result] = {}
    while len(results) < CLEAN and all(result.passed for result in results.values()):
        batch = [*islice(layouts, min(max(FEW, len(results) // 3), CLEAN - len(results)))]
        results.update(zip(batch, try_([(point, layout) for layout in batch]), strict=True))
    return results


def _rank(optimiser: CMA, try_: Trier, layouts: list[int]) -> float:
    """One generation. Gives the spread of its candidates."""
    points = [optimiser.ask() for _ in range(optimiser.population_size)]
    results = try_([(tuple(point.tolist()), layout) for point in points for layout in layouts])
    scores = np.reshape([result.score for result in results], (len(points), -1)).mean(axis=1)
    optimiser.tell([(point, -score) for point, score in zip(points, scores.tolist(), strict=True)])
    return max(float(np.var(points, axis=0).mean() ** 0.5), 1e-6)
