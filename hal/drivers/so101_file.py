"""An SO-101's calibration as LeRobot stores it, and the angles and the width that ticks stand for."""

import json
import math
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from ...core.config import Config, Document
from .feetech import MAX_ID, TURN

TICK_RAD = math.tau / TURN
# From stop to stop, in degrees: the least and the most that a sound calibration has.
TRAVEL_DEG = {
    "shoulder_pan": (214, 250),
    "shoulder_lift": (198, 220),
    "elbow_flex": (188, 212),
    "wrist_flex": (188, 215),
    "wrist_roll": (315, 360),
    "gripper": (100, 145),
}
NAMES = tuple(TRAVEL_DEG)
WRAPPED_DEG = 340  # a joint with stops seems to travel this far only if its count wrapped on the way
# The moving jaw's hinge, from the fixed jaw's tip: along the opening, and back towards the wrist.
HINGE_M = (0.0281, 0.0747)
JAW_M, SHUT_RAD = math.hypot(*HINGE_M), math.atan2(*HINGE_M)

Tick = Annotated[int, Field(ge=0, lt=TURN)]


class Joint(Config):
    """Positions are those that the servo reports, which has taken `homing_offset` off already."""

    id: Annotated[int, Field(ge=0, le=MAX_ID)]
    drive_mode: Literal[0, 1] = 0  # 1: it turns the other way
    homing_offset: Annotated[int, Field(gt=-TURN // 2, lt=TURN // 2)]
    range_min: Tick
    range_max: Tick

    @model_validator(mode="after")
    def _has_travel(self) -> Self:
        if self.range_min >= self.range_max:
            raise ValueError("range_min must be under range_max; this joint was not moved while calibrating")
        return self

    @property
    def travel_rad(self) -> float:
        return (self.range_max - self.range_min) * TICK_RAD

    def angle_rad(self, position: int) -> float:
        """Zero is the middle of the range. The count wraps opposite it, where no joint gets to."""
        ticks = (position - (self.range_min + self.range_max) / 2 + TURN / 2) % TURN - TURN / 2
        return (-ticks if self.drive_mode else ticks) * TICK_RAD

    def position(self, angle_rad: float) -> int:
        ticks = (-angle_rad if self.drive_mode else angle_rad) / TICK_RAD
        return round(min(max((self.range_min + self.range_max) / 2 + ticks, self.range_min), self.range_max))


class Calibration(NamedTuple):
    """Five joints and the gripper. Positions are given and returned in that order."""

    joints: tuple[Joint, ...]

    @classmethod
    def read(cls, path: Path) -> Self:
        document = Document.read(path)  # JSON is YAML, and so an error has its line
        if set(document.data) != set(NAMES):
            raise document.error((), f"an SO-101's calibration has just the joints {', '.join(NAMES)}")
        joints = tuple(document.validate_part(Joint, document.data[name], (name,)) for name in NAMES)
        for index, (name, joint) in enumerate(zip(NAMES, joints, strict=True)):
            if any(other.id == joint.id for other in joints[:index]):
                raise document.error((name, "id"), f"two joints have the id {joint.id}")
            if name != "wrist_roll" and math.degrees(joint.travel_rad) > WRAPPED_DEG:
                cause = f"the range of {name} is a whole turn, so its count wrapped within its travel"
                raise document.error((name,), cause)
        return cls(joints)

    def to_bytes(self) -> bytes:
        """LeRobot refuses any further key, so there is no version."""
        named = {name: joint.model_dump() for name, joint in zip(NAMES, self.joints, strict=True)}
        return json.dumps(named, indent=4).encode() + b"\n"

    @property
    def ids(self) -> list[int]:
        return [joint.id for joint in self.joints]

    def q_rad(self, positions: list[int]) -> tuple[float, ...]:
        return tuple(map(Joint.angle_rad, self.joints[:-1], positions))

    def opening(self, positions: list[int]) -> float:
        """The gripper's share of its travel, from 0 when shut to 1. It serves a leader's trigger."""
        gripper = self.joints[-1]
        return min(max(gripper.angle_rad(positions[-1]) / gripper.travel_rad + 0.5, 0.0), 1.0)

    def width_m(self, positions: list[int]) -> float:
        """Between the tips of a follower's jaws."""
        swing_rad = self.opening(positions) * self.joints[-1].travel_rad - SHUT_RAD
        return max(HINGE_M[0] + JAW_M * math.sin(min(swing_rad, math.pi / 2)), 0.0)

    def positions(self, q_rad: tuple[float, ...], width_m: float) -> list[int]:
        gripper_rad = jaw_rad(width_m) - self.joints[-1].travel_rad / 2
        return list(map(Joint.position, self.joints, (*q_rad, gripper_rad)))

    def doubts(self) -> list[str]:
        return list(filter(None, map(doubt, NAMES, (joint.travel_rad for joint in self.joints))))


def jaw_rad(width_m: float) -> float:
    """How far the moving jaw has swung from shut."""
    return SHUT_RAD + math.asin(min((width_m - HINGE_M[0]) / JAW_M, 1.0))


def doubt(name: str, travel_rad: float) -> str:
    """A range that stops short of an end puts the zero off by half of what it lacks."""
    (least, most), travel_deg = TRAVEL_DEG[name], math.degrees(travel_rad)
    sound = least <= travel_deg <= most
    return "" if sound else f"{name} travels {travel_deg:.0f}°, where {least}° to {most}° is right"
