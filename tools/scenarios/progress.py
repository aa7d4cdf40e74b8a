"""How near a run came to its `success`, from 0 to 1. A search needs a slope where pass or fail is flat."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

UNMET = 0.8  # the most that a goal gives while it is not met, and the most that a failed run scores
BROKEN = 0.75  # the least that a broken rule leaves of the score, so that trying beats standing still


class Progress(NamedTuple):
    """Shares from 0 to 1, each of which is 1 when `success` is content."""

    goals: tuple[float, ...] = ()  # what is to be brought about
    rules: tuple[float, ...] = ()  # what is to be kept

    def joined(self, other: "Progress") -> "Progress":
        return Progress(self.goals + other.goals, self.rules + other.rules)

    def of_failure(self, steps_done: float) -> float:
        """A failed run's score. The share of its steps that it did counts where `success` has no goal."""
        kept = math.prod(BROKEN + (1 - BROKEN) * rule for rule in self.rules)
        return UNMET * fmean(self.goals or (steps_done,)) * kept


def nearness(miss: float, scale: float) -> float:
    """1 at no miss, and 0.59 at `scale`. It falls with the logarithm, so it slopes at any distance."""
    return 1 / (1 + math.log1p(max(miss, 0.0) / scale))


def staged(stages: Sequence[float]) -> float:
    """An unmet goal's share, from its stages in their order. A passed one vouches for those before it."""
    passed = max((number for number, share in enumerate(stages) if share >= 1), default=0)
    return UNMET * (passed + sum(stages[passed:])) / len(stages)


def contact_rule(contacts: int, most: int) -> float:
    return nearness(contacts - most, 0.1)
