"""How late a node's timers run, over its whole life and in constant memory."""

import math
from collections import Counter

FINEST_S = 1e-5
STEPS_PER_OCTAVE = 16  # so a percentile is rounded up by 4.4% at most


class Lateness:
    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._worst_s = 0.0

    def add(self, late_s: float) -> None:
        self._counts[math.ceil(STEPS_PER_OCTAVE * math.log2(max(late_s / FINEST_S, 1.0)))] += 1
        self._worst_s = max(self._worst_s, late_s)

    def summary(self) -> dict[str, float]:
        """The 99th percentile and the worst in milliseconds, and of how many ticks."""
        ticks, later, p99_s = self._counts.total(), 0, 0.0
        for step in sorted(self._counts, reverse=True):
            later += self._counts[step]
            if later > ticks // 100:
                p99_s = min(FINEST_S * 2 ** (step / STEPS_PER_OCTAVE), self._worst_s)
                break
        return {"p99_ms": round(1e3 * p99_s, 3), "worst_ms": round(1e3 * self._worst_s, 3), "ticks": ticks}
