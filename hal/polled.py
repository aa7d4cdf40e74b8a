"""A device that answers only when it is asked, as a chain of servos does."""

import math

from .driver import Driver, Reading

EXCHANGE_S = 0.002  # how long a write or a read lasts in lock-step


class Polled(Driver[Reading]):
    period_s = 0.02
    _read_due_s = -math.inf

    async def _next_reading(self) -> Reading | None:
        await self.sleep(self._read_due_s - self.now_s)
        return await self._take_reading()

    async def _take_reading(self) -> Reading | None:
        self._read_due_s = max(self._read_due_s + self.period_s, self.now_s + self.period_s / 2)
        return await self.off_loop(self.read, self.reading | None, EXCHANGE_S)
