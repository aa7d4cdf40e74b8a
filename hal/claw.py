"""The interface of a claw whose servo reports nothing."""

from functools import partial

from ..core.messages.claw import ClawState
from .driver import Driver

EXCHANGE_S = 0.001  # how long a write or a read lasts in lock-step


class Claw(Driver[ClawState]):
    """It adds `write` to `open`, which leaves it limp, `read`, which gives what it is told, and `close`."""

    section = "claw"
    reading = ClawState
    period_s = 0.25
    _pending: ClawState | None = None

    def write(self, opening: float | None) -> None:
        """Hold an opening from 0 to 1. None: go limp."""
        raise NotImplementedError(f"{type(self).__name__} has no write()")

    def command(self, opening: float | None) -> None:
        """Pass an opening on without blocking. Behind a slow device only the newest is kept."""
        self._pending = ClawState(opening=opening)

    def _begin_reading(self) -> None:
        self._pending = None  # what was asked before a failure must not move it now
        super()._begin_reading()

    async def _next_reading(self) -> ClawState | None:
        if await self.until(lambda: self._pending, self.period_s) and (pending := self._pending):
            self._pending = None
            await self.off_loop(partial(self.write, pending.opening), takes_s=EXCHANGE_S)
        return await self.off_loop(self.read, ClawState | None, EXCHANGE_S)
