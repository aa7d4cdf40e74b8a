"""The interface of a gamepad."""

from ..core.messages.teleop import PadState
from .driver import Driver


class Gamepad(Driver[PadState]):
    """`read` is called once a period, and gives the present state without waiting."""

    section = "gamepad"
    reading = PadState
    period_s = 0.02
    essential = False  # a pad switches itself off when it lies idle

    async def _next_reading(self) -> PadState | None:
        await self.sleep(self.period_s)
        return await self.off_loop(self.read, PadState | None)
