"""The interface of a leader: a copy of the arm that a person moves by hand."""

import math

from ..core.messages.teleop import LeaderState
from .arm import EXCHANGE_S
from .driver import Driver


class Leader(Driver[LeaderState]):
    """It is only read, once a period."""

    section = "leader"
    reading = LeaderState
    period_s = 0.02
    _read_due_s = -math.inf

    async def _next_reading(self) -> LeaderState | None:
        await self.sleep(self._read_due_s - self.now_s)
        self._read_due_s = max(self._read_due_s + self.period_s, self.now_s + self.period_s / 2)
        return await self.off_loop(self.read, LeaderState | None, EXCHANGE_S)
