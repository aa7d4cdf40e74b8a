"""The simulated claw. It does as it is told, and grips nothing."""

from ...core.messages.claw import ClawState
from ..claw import Claw


class SimClaw(Claw):
    opening: float | None = None

    def write(self, opening: float | None) -> None:
        self.opening = opening

    def read(self) -> ClawState:
        return ClawState(opening=self.opening)
