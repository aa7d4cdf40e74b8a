"""The RPLIDAR A1 and C1: requests, the protection stop, the motor, and the standard scan."""

import math
import struct
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from ...core.config import Config
from .rotor import Rotor

BANNER = b"RP LIDAR System.\r\nFirmware Ver 1.29 - rc9, HW Ver 7\r\nModel: 18\r\n"
BOOT_S = 0.7


class Quirks(Config):
    # What the host finds: an earlier one may have left it scanning.
    state: Literal["idle", "scanning", "warning", "protection_stop", "broken"] = "idle"
    spin_up_s: Annotated[float, Field(ge=0, le=10)] = 0.6


def _reply(kind: int, payload: bytes) -> bytes:
    return b"\xa5\x5a" + struct.pack("<IB", len(payload), kind) + payload


class Rplidar(Rotor):
    model: ClassVar[int]

    def power_on(self) -> None:
        super().power_on()
        state = self.params.state
        self.status = {"warning": 1, "protection_stop": 2, "broken": 2}.get(state, 0)
        self.scanning, self.heard = state == "scanning", b""
        self.steady_s = self.now_s + (0 if self.scanning else self.params.spin_up_s)
        self.booted_s: float | None = None  # while it boots

    unplug = power_on

    @property
    def spinning(self) -> bool:
        return self.scanning

    def receive(self, data: bytes) -> bytes:
        self.heard, answer = self.heard + data, b""
        while len(request := self.heard[self.heard.find(0xA5) :] if 0xA5 in self.heard else b"") >= 2:
            # A command with its top bit set has a size, a payload and a checksum.
            length = 4 + sum(request[2:3]) if request[1] & 0x80 else 2
            if len(request) < length:
                break
            self.heard = request[length:]
            answer += self._obey(request[1]) if self.booted_s is None else b""
        self.heard = request
        return answer

    def tick(self) -> bytes:
        rotor_deg = self.advance()
        if self.booted_s is not None and self.now_s >= self.booted_s:
            self.booted_s = None
            return BANNER
        if not self.spinning:
            self.steady_s = self.now_s + self.params.spin_up_s
        if not (self.scanning and self.spinning and self.params.turn_hz) or self.now_s < self.steady_s:
            return b""
        angles_deg, ranges_m = self.look(rotor_deg)
        begins = rotor_deg % 360 < self.speed_dps / self.samples_hz
        flags = np.where(ranges_m > 0, 15 << 2, 0) | np.where(begins, 0b01, 0b10)
        angles, ranges = (
            np.rint(angles_deg * 64).astype(int) % (360 * 64),
            np.rint(ranges_m * 4000).astype(int),
        )
        columns = flags, angles << 1 | 1, angles >> 7, ranges, ranges >> 8
        return np.column_stack(columns).astype(np.uint8).tobytes()

    def look(self, rotor_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return rotor_deg, self.measure_m(rotor_deg)

    def _obey(self, command: int) -> bytes:
        """Any request ends a scan."""
        self.scanning = command in (0x20, 0x21) and self.status != 2
        if self.scanning:
            return b"\xa5\x5a\x05\x00\x00\x40\x81"
        if command == 0x40:
            self.status, self.booted_s = 2 * (self.params.state == "broken"), self.now_s + BOOT_S
        if command == 0x50:
            return _reply(4, bytes([self.model, 29, 1, 7, *range(16)]))
        if command == 0x52:
            return _reply(6, struct.pack("<BH", self.status, 0x8002 if self.status else 0))
        return b""


class RplidarA1(Rplidar):
    class Params(Quirks):
        turn_hz: Annotated[float, Field(ge=0, le=10)] = 5.5

    model = 0x18
    samples_hz = 1e6 / 508
    nearest_m = 0.15

    @property
    def spinning(self) -> bool:
        return not self.dtr

    def look(self, rotor_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its laser is off the axis, so a bearing depends on the range. No echo gets no correction."""
        rough_m = self.measure_m(rotor_deg)
        angles_deg = rotor_deg - math.degrees(0.022) / np.where(rough_m > 0, rough_m, np.inf)
        ranges_m = self.measure_m(angles_deg)
        return np.where(ranges_m > 0, angles_deg, rotor_deg - 7), ranges_m


class RplidarC1(Rplidar):
    class Params(Quirks):
        turn_hz: Annotated[float, Field(ge=0, le=12)] = 10.0

    model = 0x41
    samples_hz = 5000
    nearest_m = 0.05
