import math
from itertools import islice

import numpy as np
import pytest
from zenrig.tools.learning.subject import Result
from zenrig.tools.practice.climb import CLEAN, climb

CORNER, TARGET = (0.0, 1.0, 0.0), (0.8, 0.3, 0.6)
SHIFTS = np.random.default_rng(0).uniform(-0.03, 0.03, (997, 3))


class Darts:
    """Each layout shifts the target, so only points near its middle pass them all."""

    def __init__(self, within=0.07):
        self.within, self.tries = within, []

    def __call__(self, tries):
        self.tries += tries
        misses = (math.dist(point, TARGET + SHIFTS[layout % len(SHIFTS)]) for point, layout in tries)
        return [
            Result(case="", passed=miss < self.within, score=1 if miss < self.within else 0.5 / (1 + miss))
            for miss in misses
        ]


@pytest.mark.parametrize("seed", range(4))
def test_it_settles_where_nearly_every_layout_passes(seed):
    darts = Darts()
    settled = next(generation for generation in climb(CORNER, darts, seed) if generation.settled)
    assert len(settled.results) == CLEAN
    assert len(darts.tries) < 2000
    assert all(0 <= share <= 1 for point, _ in darts.tries for share in point)
    everywhere = darts([(settled.mean, layout) for layout in range(len(SHIFTS))])
    assert sum(result.passed for result in everywhere) > 0.98 * len(SHIFTS)


def test_a_mean_is_judged_only_on_layouts_that_nothing_has_met():
    darts = Darts()
    for generation in islice(climb(CORNER, darts, 0), 8):
        count = len(generation.results)
        earlier, own = (
            {layout for _, layout in part} for part in (darts.tries[:-count], darts.tries[-count:])
        )
        assert len(own) == count and not own & earlier


def test_a_seed_decides_the_whole_climb():
    first, again, other = (
        [one.mean for one in islice(climb(CORNER, Darts(), seed), 3)] for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first[0] == CORNER


def test_it_gives_up_where_no_value_changes_anything():
    generations = list(climb((0.5,), lambda tries: [Result(case="", passed=False)] * len(tries), 0))
    assert [generation.number for generation in generations if generation.best_yet] == [1]
    assert len(generations) < 50
