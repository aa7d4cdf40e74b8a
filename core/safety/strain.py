"""How an arm that the gate has stopped for `tracking` or `load` ceases to push.

The reading that led to the stop may be old, and the arm may just be late. So it is watched until it comes no
nearer to its setpoint, and only the lead that is left then is given up.
"""

from dataclasses import dataclass

from ..arm.model import ArmModel
from ..messages.arm import JointCommand, JointState
from .arm_gate import FIRST_RAD

STALL_S, STALL_RAD = 0.1, 0.01  # of all joints together


@dataclass
class Strain:
    command: JointCommand  # the last that passed
    stopped_s: float
    mark: tuple[float, ...] | None = None  # the reading that progress is counted from
    due_s: float = 0.0
    due: bool = False

    def stalled(
        self, model: ArmModel, held: tuple[float, ...], q: tuple[float, ...], read_s: float, now_s: float
    ) -> bool:
        """Take a reading. It may have been long on its way, but was taken after the one before it arrived."""
        if read_s < self.stopped_s:
            return False
        if self.mark and not self.due:
            self.due = now_s >= self.due_s
            return False
        if self.mark and _lead_rad(model, held, self.mark) - _lead_rad(model, held, q) < STALL_RAD:
            return True
        self.mark, self.due_s, self.due = q, now_s + STALL_S, False
        return False


def eased(model: ArmModel, held: tuple[float, ...], reading: JointState) -> tuple[float, ...]:
    """Each joint keeps the small lead that bears its weight, unless it is overloaded."""
    leads = (
        FIRST_RAD * radian if abs(load) <= model.spec.safety.max_load else 0.0
        for radian, load in zip(model.radians, reading.loads, strict=True)
    )
    joints = zip(held, reading.q_rad, leads, strict=True)
    return tuple(min(max(setpoint, q - lead), q + lead) for setpoint, q, lead in joints)


def _lead_rad(model: ArmModel, held: tuple[float, ...], q: tuple[float, ...]) -> float:
    return sum(abs(a - b) / radian for a, b, radian in zip(held, q, model.radians, strict=True))
