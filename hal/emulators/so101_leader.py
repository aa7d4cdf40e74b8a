"""An SO-101 leader: the follower's six servos, turned by the simulated hand."""

from ...core.messages.arm import JointState
from ...core.messages.teleop import LeaderState
from .feetech import HIGH, LOW
from .so101 import STEPS_PER_RAD, So101


class So101Leader(So101):
    section = "leader"

    def sense(self, reading: JointState | LeaderState) -> None:
        if isinstance(reading, JointState):  # its posture until the hand takes it
            return super().sense(reading)
        *joints, trigger = self.servos
        steps = [angle_rad * STEPS_PER_RAD for angle_rad in reading.q_rad[: len(joints)]]
        steps.append(reading.opening * (trigger.word(HIGH) - trigger.word(LOW)))
        for servo, zero, sign, turned in zip(self.servos, self.zeros, self.signs, steps, strict=False):
            servo.shaft = zero + sign * turned

    def motors(self) -> None:
        return None
