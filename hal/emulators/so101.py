"""An SO-101 follower: six servos whose shafts are the simulated arm's joints and jaw."""

import math
from collections.abc import Sequence
from pathlib import Path

from ...core.config import Config, Document
from ...core.errors import ConfigError
from ...core.inputs import named_path
from ...core.messages.arm import JointState
from .feetech import MAX_TORQUE, OVERLOAD_LOAD, STEPS, Servo, ServoLine
from .firmware import TICK_S, Firmware

STEPS_PER_RAD = STEPS / math.tau
JAW_M, JAW_SHUT_RAD = 0.0798, -0.36  # from its hinge to its tip, and its slant against the fixed jaw
# The id, homing offset and end stops of each servo. Most encoders wrap within their joint's travel.
CALIBRATED = {
    "shoulder_pan": (1, 1490, 780, 3316),
    "shoulder_lift": (2, -1810, 860, 3220),
    "elbow_flex": (3, -1630, 930, 3160),
    "wrist_flex": (4, 1275, 835, 3141),
    "wrist_roll": (5, 310, 120, 3990),
    "gripper": (6, 905, 2020, 3490),
}


class So101(Firmware):
    section = "arm"  # of the robot file

    class Params(Config):
        calibration: str | None = (
            None  # the LeRobot file that fits it; by default the driver's, if it is there
        )
        calibrated: bool = True  # false: the servos have their ids, and are otherwise as from the factory

    def power_on(self) -> None:
        self.servos: list[Servo] = []
        self.line = ServoLine(self.servos)
        self.zeros: list[float] = []  # each shaft's, with its joint at 0 or the jaw shut
        self.signs: list[int] = []
        self.stops: list[tuple[int, int]] = []  # of each shaft
        for name, (id_, offset, low, high, sign) in self._as_built().items():
            zero = offset + ((low + high) / 2 if name != "gripper" else low if sign > 0 else high)
            self.servos.append(servo := Servo(zero))
            self.zeros.append(zero)
            self.signs.append(sign)
            self.stops.append((offset + low, offset + high))
            if self.params.calibrated and name == "gripper":  # as LeRobot leaves it
                servo.put(MAX_TORQUE, 500)
                servo.memory[OVERLOAD_LOAD] = 25
            servo.store(id_, *((offset, low, high) if self.params.calibrated else ()))
        arm = self.setup and self.setup.true_robot.arm
        q_rad, width_m = (arm.home_rad, arm.gripper.max_width_m) if arm else ((0.0,) * 5, 0.0)
        if len(q_rad) != 5:
            raise ConfigError(f"an emulated SO-101 has five joints, and this robot's arm has {len(q_rad)}")
        self.sense(JointState(q_rad=q_rad, width_m=width_m, loads=(0.0,) * 5, powered=False))
        for servo in self.servos:
            servo.restart(boot_s=0.0)

    def sense(self, reading: JointState) -> None:
        jaw_rad = math.asin(min(reading.width_m / JAW_M + math.sin(JAW_SHUT_RAD), 1)) - JAW_SHUT_RAD
        angles, efforts = (*reading.q_rad, jaw_rad), (*reading.loads, -reading.grip_load)
        for index, (servo, angle_rad, effort) in enumerate(zip(self.servos, angles, efforts, strict=True)):
            servo.shaft = self.zeros[index] + self.signs[index] * angle_rad * STEPS_PER_RAD
            servo.effort = self.signs[index] * effort

    def move_by_hand(self, shares: Sequence[float]) -> None:
        """Its stops lie beyond the URDF's limits."""
        for servo, (low, high), share in zip(self.servos, self.stops, shares, strict=True):
            servo.shaft = (low + high + share * (high - low)) / 2

    def receive(self, data: bytes) -> bytes:
        return self.line.receive(data)

    def tick(self) -> bytes:
        self.line.advance(TICK_S)
        return b""

    def motors(self) -> tuple[tuple[float, ...], float] | None:
        """A limp joint beside powered ones gives way to whatever pushes it."""
        targets = [servo.target for servo in self.servos]
        if all(target is None for target in targets):
            return None
        *q_rad, jaw_rad = (
            sign * ((servo.shaft if target is None else target) - zero) / STEPS_PER_RAD
            for servo, target, zero, sign in zip(self.servos, targets, self.zeros, self.signs, strict=True)
        )
        width_m = JAW_M * (math.sin(min(jaw_rad + JAW_SHUT_RAD, math.pi / 2)) - math.sin(JAW_SHUT_RAD))
        return tuple(q_rad), max(width_m, 0.0)

    def _as_built(self) -> dict[str, tuple[int, ...]]:
        arm = self.setup and getattr(self.setup.robot, self.section)
        named = self.params.calibration or (arm and arm.params.get("calibration")) or ""
        try:
            filed = Document.read(named_path(self.setup.folder if arm else Path(), str(named))).data
            keys = ("id", "homing_offset", "range_min", "range_max")
            return {
                name: (*(int(filed[name][key]) for key in keys), -1 if filed[name].get("drive_mode") else 1)
                for name in CALIBRATED
            }
        except (ValueError, KeyError, TypeError):  # it is for the driver to say what is wrong
            return {name: (*numbers, 1) for name, numbers in CALIBRATED.items()}
