"""Timing contenders side by side, and the row that a benchmark reports."""

import gc
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

OURS = "zenrig"


class Mismatch(Exception):
    """The contenders' results differ, so their times can't be compared."""


@dataclass(frozen=True)
class Race:
    """One input, given to zenrig and to its peers."""

    job: str  # such as "DBSCAN 2D"; races of one job share a bar in the chart
    case: str  # the input, and whether it is real or made
    seconds: dict[str, float]  # per call, by contender; OURS is among them
    target: float  # the wanted lead over the fastest peer that counts
    agreement: str  # what was checked about the results
    aside: tuple[str, ...] = field(
        default=()
    )  # peers that are shown but do another job, or do it less exactly

    @property
    def peer(self) -> str:
        return min(
            (name for name in self.seconds if name not in (OURS, *self.aside)), key=self.seconds.__getitem__
        )

    @property
    def lead(self) -> float:
        return self.seconds[self.peer] / self.seconds[OURS]


@dataclass(frozen=True)
class Measure:
    """A figure with an absolute target."""

    what: str
    value: float
    unit: str
    target: float
    higher_is_better: bool = False

    @property
    def met(self) -> bool:
        return self.value >= self.target if self.higher_is_better else self.value <= self.target


def race(
    contenders: dict[str, Callable[[], object]], calls: int = 1, budget_s: float = 1.5
) -> dict[str, float]:
    """The median seconds per call, where each contender makes `calls` of them.

    They take turns, so that a busy moment hits all alike. A turn repeats a quick contender for 5 ms.
    """
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for contender in contenders.values():
        contender()
    end_s, rounds = time.perf_counter() + budget_s, 0
    gc.collect()
    while rounds < 3 or time.perf_counter() < end_s:
        rounds += 1
        for name, contender in contenders.items():
            turn_end_s = (ended_s := time.perf_counter()) + 0.005
            while ended_s < turn_end_s:
                began_s = time.perf_counter()
                contender()
                ended_s = time.perf_counter()
                samples[name].append(ended_s - began_s)
    return {name: statistics.median(times) / calls for name, times in samples.items()}


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Mismatch(complaint)


def chosen_seeds(first: int, count: int) -> range:
    """Unless the environment names others."""
    first = int(os.environ.get("ZENRIG_FIRST_SEED", first))
    return range(first, first + int(os.environ.get("ZENRIG_SEEDS", count)))
