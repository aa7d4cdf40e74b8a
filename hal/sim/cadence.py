"""Picks the simulator's states at which a slower sensor takes a reading."""

import math
from dataclasses import dataclass


@dataclass
class Cadence:
    rate_hz: float
    slot: int | None = None

    def due(self, stamp_s: float) -> bool:
        """True for the first state in each period, so the mean rate is exact and no backlog builds up."""
        before, self.slot = self.slot, math.floor(stamp_s * self.rate_hz + 1e-6)
        return self.slot != before
