"""The interface of an arm with a gripper."""

from ..core.messages.arm import JointState
from .driver import Driver


class Arm(Driver[JointState]):
    section = "arm"
    reading = JointState
    period_s = 0.02

    def command(self, q_rad: tuple[float, ...], width_m: float) -> None:
        """Pass a setpoint on without blocking. The first one powers the motors; they then hold the last."""
        raise NotImplementedError
