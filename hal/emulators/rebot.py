"""A reBot B601-RS: seven RobStride motors behind a serial CAN adapter (slcan)."""

import math
import struct
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

from pydantic import Field

from ...core.config import Config
from ...core.messages.arm import JointState
from .firmware import TICK_S, Firmware

BIG, SMALL = (50.0, 36.0, 5000.0, 100.0), (33.0, 14.0, 500.0, 5.0)  # the top speed, torque, kp and kd
SPAN_RAD = 8 * math.pi
STIFF_KP = 49.0  # from this gain on, a joint is as stiff as the simulator's servo
FULL_TORQUE_RAD = 0.24  # of that servo
STALLED, OVERHEATED = 16, 4  # fault bits
TIMEOUT_TICKS_PER_S = 20_000
MODE, TORQUE_LIMIT, TIMEOUT = 0x7005, 0x700B, 0x7028


@dataclass
class Motor:
    tops: tuple[float, float, float, float]
    settings: dict[int, bytes]
    temperature_c: float
    zero_rad: float  # the joint's angle at which it counts 0
    joint_rad: float
    id: int
    enabled: bool = False
    faults: int = 0
    speed_rps: float = 0.0
    contact: float = 1.0  # the share of its torque that meets something
    heard_s: float = 0.0
    strained_s: float = 0.0
    order: list[float] = field(default_factory=lambda: [0.0] * 5)  # position, speed, kp, kd, torque

    @property
    def counted_rad(self) -> float:
        return self.joint_rad - self.zero_rad

    @property
    def torque_nm(self) -> float:
        position, speed, kp, kd, torque = self.order
        wanted = kp * (position - self.counted_rad) + kd * (speed - self.speed_rps) + torque
        most = min(self.tops[1], abs(struct.unpack("<f", self.settings[TORQUE_LIMIT])[0]))
        return self.enabled * self.contact * min(most, max(-most, wanted))

    def goal_rad(self) -> float:
        """The setpoint at which the simulator's servo pulls as this motor does. A limp one's follows it."""
        if not self.enabled or self.settings[MODE][0]:
            return self.joint_rad
        position, _, kp, _, torque = self.order
        share = min(kp / STIFF_KP, 1.0)
        return (
            self.joint_rad + share * (position - self.counted_rad) + torque / self.tops[1] * FULL_TORQUE_RAD
        )


class Rebot(Firmware):
    class Params(Config):
        timeout_s: Annotated[float, Field(ge=0, le=60)] = 0.0  # a CAN timeout that was stored in the motors
        mode: Annotated[int, Field(ge=0, le=5)] = 0  # that they wake in
        zeros_rad: Annotated[tuple[float, ...], Field(min_length=7, max_length=7)] = (0.0,) * 7
        ids: Annotated[tuple[int, ...], Field(min_length=7, max_length=7)] = (1, 2, 3, 4, 5, 6, 7)
        temperature_c: Annotated[float, Field(ge=0, le=200)] = 35.0
        open_rad: Annotated[float, Field(ge=1, le=6)] = 4.9

    simulated: ClassVar[dict[str, Any]] = {"ticks_per_turn": 2**17}  # 14 bits, before the gears
    _lifted = False
    _angles: tuple[float, ...] = ()

    def power_on(self) -> None:
        params, timeout = self.params, round(self.params.timeout_s * TIMEOUT_TICKS_PER_S)
        angles = self._angles or (*self.setup.arm.spec.home_rad, params.open_rad)
        self.bus: dict[int, Motor] = {}  # by their place in the arm
        for number, (zero_rad, angle, id_) in enumerate(
            zip(params.zeros_rad, angles, params.ids, strict=True), 1
        ):
            zero_rad += math.tau * ((angle - zero_rad) // math.tau)  # it wakes between 0 and 2π
            tops = BIG if number <= 3 else SMALL
            stored = {MODE: params.mode, TIMEOUT: timeout, 0x7029: 0}
            settings = {index: value.to_bytes(4, "little") for index, value in stored.items()}
            settings[TORQUE_LIMIT] = struct.pack("<f", tops[1])
            self.bus[number] = Motor(tops, settings, params.temperature_c, zero_rad, angle, id_)
        self.unplug()

    def unplug(self) -> None:
        self._line, self._open, self._bitrate = b"", False, b""

    def sense(self, reading: JointState) -> None:
        angles = (*reading.q_rad, reading.width_m / self._m_per_rad)
        for motor, angle, before in zip(self.bus.values(), angles, self._angles or angles, strict=True):
            motor.speed_rps, motor.joint_rad = (angle - before) / TICK_S, angle
        self.bus[7].contact, self._angles = min(max(reading.grip_load, 0.05), 1.0), angles

    def receive(self, data: bytes) -> bytes:
        *lines, rest = (self._line + data).split(b"\r")
        self._line = rest[-64:]
        return b"".join(map(self._adapt, lines))

    def tick(self) -> bytes:
        for motor in self.bus.values():
            strained = abs(motor.torque_nm) > 0.7 * motor.tops[1]
            motor.strained_s = motor.strained_s + TICK_S if strained else 0.0
            motor.faults |= STALLED * (motor.strained_s > 3) | OVERHEATED * (motor.temperature_c >= 145)
            timeout_s = int.from_bytes(motor.settings[TIMEOUT], "little") / TIMEOUT_TICKS_PER_S
            if motor.faults or 0 < timeout_s < self.now_s - motor.heard_s:
                motor.enabled = False
        return b""

    def motors(self) -> tuple[tuple[float, ...], float] | None:
        """Until it is first enabled, the arm rests wherever the simulator has it."""
        self._lifted |= any(motor.enabled for motor in self.bus.values())
        if not (self._lifted and self._angles):
            return None
        *joints, gripper = self.bus.values()
        pulls = gripper.enabled and gripper.order[2] > 0
        fingers_rad = gripper.order[0] + gripper.zero_rad if pulls else gripper.joint_rad
        return tuple(motor.goal_rad() for motor in joints), fingers_rad * self._m_per_rad

    def answer(self, identifier: int, data: bytes) -> tuple[int, bytes] | None:
        """What the motors say to one frame on the CAN bus."""
        kind, extra, number = identifier >> 24, identifier >> 8 & 0xFFFF, identifier & 0xFF
        motor = next((motor for motor in self.bus.values() if motor.id == number), None)
        if not motor or len(data) != 8:
            return None
        motor.heard_s, index = self.now_s, int.from_bytes(data[:2], "little")
        match kind:
            case 0:
                return number << 8 | 0xFE, bytes([number] * 8)
            case 1:
                (top_rps, top_nm, top_kp, top_kd), fields = motor.tops, (*struct.unpack(">4H", data), extra)
                position, speed, kp, kd, torque = (value / 65535 for value in fields)
                signed = (position - 0.5) * SPAN_RAD, (2 * speed - 1) * top_rps
                motor.order = [*signed, kp * top_kp, kd * top_kd, (2 * torque - 1) * top_nm]
            case 3:
                motor.enabled = not motor.faults
            case 4:
                motor.enabled, motor.faults = False, motor.faults * (data[0] != 1)
            case 6:
                motor.zero_rad = motor.joint_rad if data[0] == 1 else motor.zero_rad
            case 7:
                motor.id = extra >> 8
                return motor.id << 8 | 0xFE, bytes([number] * 8)
            case 17:
                measured = {0x7019: motor.counted_rad, 0x701B: motor.speed_rps, 0x701C: 48.1}
                value = struct.pack("<f", measured[index]) if index in measured else motor.settings.get(index)
                refused = value is None
                return 17 << 24 | refused << 16 | number << 8 | extra & 0xFF, data[:4] + (value or bytes(4))
            case 18 if index in motor.settings:
                motor.enabled &= index != MODE or data[4] == motor.settings[MODE][0]
                motor.settings[index] = data[4:]
            case 18 | 22:
                pass
            case _:
                return None
        return 2 << 24 | motor.enabled << 23 | motor.faults << 16 | number << 8 | 0xFD, _status(motor)

    def _adapt(self, line: bytes) -> bytes:
        """The adapter's answer to one line: a return for yes, and a bell for no."""
        if line in (b"O", b"C"):
            self._open = line == b"O"
        elif line[:1] == b"S" and not self._open:
            self._bitrate = line[1:]
        elif line[:1] == b"T" and self._open and len(line) == 26:
            with suppress(ValueError):
                frame = int(line[1:9], 16), bytes.fromhex(line[10:].decode())
                reply = self.answer(*frame) if self._bitrate == b"8" else None
                return b"Z\r" + (
                    b"T%08X8%s\r" % (reply[0], reply[1].hex().upper().encode()) if reply else b""
                )
            return b"\a"
        elif line:
            return b"\a"
        return b"\r"

    @property
    def _m_per_rad(self) -> float:
        return self.setup.arm.spec.gripper.max_width_m / self.params.open_rad


def _status(motor: Motor) -> bytes:
    position = (motor.counted_rad / SPAN_RAD + 0.5) % 1
    shares = position, motor.speed_rps / motor.tops[0] / 2 + 0.5, motor.torque_nm / motor.tops[1] / 2 + 0.5
    fields = (round(65535 * min(1.0, max(0.0, share))) for share in shares)
    return struct.pack(">4H", *fields, round(10 * motor.temperature_c))
