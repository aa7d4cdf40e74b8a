"""RobStride motors on a CAN bus. An identifier is `type << 24 | extra << 8 | destination`."""

import math
import struct
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from ...core.errors import DeviceError
from ..can_port import CanPort, Frame, SlcanPort

T = TypeVar("T")

HOST = 0xFD
PING, MIT, STATUS, ENABLE, DISABLE, SET_ZERO, SET_ID, READ, WRITE, SAVE = 0, 1, 2, 3, 4, 6, 7, 17, 18, 22
RUN_MODE, TORQUE_LIMIT, POSITION, VOLTAGE, CAN_TIMEOUT = 0x7005, 0x700B, 0x7019, 0x701C, 0x7028
FORMATS = {RUN_MODE: "<B3x", TORQUE_LIMIT: "<f", POSITION: "<f", VOLTAGE: "<f", CAN_TIMEOUT: "<I"}
FAULTS = ("undervoltage", "overcurrent", "overheating", "an encoder fault", "a stall", "no calibration")
RANGE_RAD = 4 * math.pi
TRIES = 2
STORING_WAITS = 30
MAX_RECEIVES = 256  # for one answer from each motor, on a bus that others talk on too


class Scales(NamedTuple):
    speed_rps: float
    torque_nm: float
    kp: float
    kd: float


RS06, RS00 = Scales(50, 36, 5000, 100), Scales(33, 14, 500, 5)


class Status(NamedTuple):
    position_rad: float
    speed_rps: float
    torque_nm: float
    temperature_c: float
    enabled: bool
    faults: tuple[str, ...]


class Silent(DeviceError):
    """Some motors did not answer."""


def order(kind: int, motor: int, data: bytes = bytes(8)) -> Frame:
    return kind << 24 | HOST << 8 | motor, data


def setting(motor: int, index: int, value: float) -> Frame:
    """It lasts until the power is cut. The motor answers with its status."""
    return order(WRITE, motor, struct.pack("<H2x", index) + struct.pack(FORMATS[index], value))


def mit(
    motor: int, scales: Scales, position_rad: float, speed_rps: float, kp: float, kd: float, torque_nm: float
) -> Frame:
    """The motor gives kp (position - its own) + kd (speed - its own) + torque, until the next one."""
    gains = (int(min(gain / most, 1) * 65535) for gain, most in ((kp, scales.kp), (kd, scales.kd)))
    data = struct.pack(">4H", _field(position_rad, RANGE_RAD), _field(speed_rps, scales.speed_rps), *gains)
    return MIT << 24 | _field(torque_nm, scales.torque_nm) << 8 | motor, data


def status_of(frame: Frame, scales: Scales) -> Status | None:
    identifier, data = frame
    if identifier >> 24 != STATUS:
        return None
    position, speed, torque, decidegrees = struct.unpack(">4H", data)
    return Status(
        (position / 32767 - 1) * RANGE_RAD,
        (speed / 32767 - 1) * scales.speed_rps,
        (torque / 32767 - 1) * scales.torque_nm,
        decidegrees / 10,
        identifier >> 22 & 3 == 2,
        tuple(name for bit, name in enumerate(FAULTS, 16) if identifier >> bit & 1),
    )


class Motors:
    """Each call asks its motors together, and raises Silent unless all of them answer."""

    def __init__(self, port: CanPort | SlcanPort, scales: Mapping[int, Scales]) -> None:
        self.port, self.scales = port, scales

    def tell(self, frames: list[Frame]) -> list[Status]:
        return self._exchange(frames, lambda motor, frame: status_of(frame, self.scales[motor]))

    def get(self, index: int) -> list[float]:
        """A parameter of every motor. 0 where the firmware lacks it."""
        asked = struct.pack("<H6x", index)

        def value(motor: int, frame: Frame) -> float | None:
            if frame[0] >> 24 != READ or frame[1][:2] != asked[:2]:
                return None
            return 0 if frame[0] >> 16 & 0xFF else struct.unpack(FORMATS[index], frame[1][4:])[0]

        return self._exchange([order(READ, motor, asked) for motor in self.scales], value)

    def has(self, motor: int) -> bool:
        try:
            return bool(self._identity(motor))
        except Silent:
            return False

    def rename(self, motor: int, to: int) -> None:
        identifier, data = order(SET_ID, motor, self._identity(motor))
        self.port.send([(identifier | to << 16, data)])
        self.rest(STORING_WAITS)
        self.save([to])

    def save(self, motors: list[int]) -> None:
        """Keep what has been set across a power cut."""
        self.port.send([order(SAVE, motor, bytes(range(1, 9))) for motor in motors])
        self.rest(STORING_WAITS)

    def rest(self, waits: int) -> None:
        """Let the port's waiting time pass that often, on a quiet bus."""
        for _ in range(waits):
            self.port.receive()

    def _identity(self, motor: int) -> bytes:
        return self._exchange([order(PING, motor)], lambda _, it: it[1] if it[0] >> 24 == PING else None)[0]

    def _exchange(self, frames: list[Frame], decode: Callable[[int, Frame], T | None]) -> list[T]:
        waiting = {frame[0] & 0xFF: frame for frame in frames}
        answers: dict[int, T] = {}
        for _ in range(TRIES):
            self.port.discard()
            self.port.send(waiting.values())
            for _ in range(MAX_RECEIVES):
                if not waiting or (heard := self.port.receive()) is None:
                    break
                for frame in heard:
                    motor = frame[0] >> 8 & 0xFF
                    if motor in waiting and (answer := decode(motor, frame)) is not None:
                        answers[motor] = answer
                        del waiting[motor]
            if not waiting:
                return [answers[frame[0] & 0xFF] for frame in frames]
        if len(waiting) == len(self.scales):
            raise Silent("no motor answers; check the 48 V supply, the CAN cable and its termination")
        names = ", ".join(map(str, waiting))
        raise Silent(f"motor {names} does not answer; check its id, and the cable from the motor before it")


def _field(value: float, most: float) -> int:
    return int((min(max(value / most, -1), 1) + 1) * 32767)
