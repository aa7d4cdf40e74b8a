"""Setpoints on their way to the arm's node, sent no further ahead than it has confirmed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..messages.arm import JointCommand, JointState, Step
from ..messages.message import Origin
from .planning import Leg
from .spec import ArmSpec
from .timing import braking

WINDOW = 4  # so that the setpoint after a loss is still one that the gate's speed rule passes


@dataclass
class Stream:
    q: np.ndarray
    steps: Sequence[Step]  # of each row, for its width, contact and held box
    origin: Origin
    seen_s: float | None = None
    sent: int = -1
    confirmed: int = -1
    failure: str = ""

    @property
    def over(self) -> bool:
        return bool(self.failure) or self.confirmed == len(self.q) - 1

    def next_command(self) -> JointCommand:
        self.sent = row = min(self.sent + 1, self.confirmed + WINDOW, len(self.q) - 1)
        step = self.steps[row]
        return JointCommand(
            q_rad=self.q[row].tolist(),
            width_m=step.width_m,
            contact=step.contact,
            held=step.held,
            seen_s=self.seen_s,
            last=row == len(self.q) - 1,
            origin=self.origin,
        )

    def confirm(self, state: JointState) -> bool:
        """True: the arm has taken a newer setpoint."""
        for row in range(self.sent, self.confirmed, -1):
            width_m = self.steps[row].width_m
            if tuple(self.q[row].tolist()) == state.target_rad and width_m in (None, state.target_width_m):
                self.confirmed = row
                return True
        return False

    def leg_among(self, legs: Sequence[Leg]) -> int:
        """Which of its legs the arm is on. What corrects their end belongs to the last."""
        step = self.steps[max(self.confirmed, 0)]
        return next((index for index, leg in enumerate(legs) if leg.step is step), len(legs) - 1)

    def brake(self, spec: ArmSpec) -> None:
        """Replace what has not been sent with a smooth stop along the same path."""
        sent = max(self.sent, 0)
        rows = np.concatenate([np.arange(sent + 1), braking(spec, self.q, sent)])
        self.steps = [self.steps[int(row)] for row in rows]
        self.q = np.column_stack([np.interp(rows, np.arange(len(self.q)), joint) for joint in self.q.T])
