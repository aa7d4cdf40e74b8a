"""An Arduino with the firmware ros_arduino_bridge."""

import math
import re
from typing import Annotated, Any

from pydantic import Field

from ...core.config import Config
from .firmware import Firmware

PID_INTERVAL_S = (1000 // 30) / 1000
AUTO_STOP_S = 2.0
ARGUMENT_BYTES = 15


def _wrap(value: int, bits: int) -> int:
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def _atoi(text: bytes) -> int:
    digits = re.match(rb"\s*[-+]?\d+", text)
    return _wrap(int(digits[0]), 16) if digits else 0


class ArduinoBridge(Firmware):
    class Params(Config):
        counts_per_turn: Annotated[float, Field(ge=1, le=1e6)] | None = None  # by default the driver's
        resets_on_open: bool = True
        own_power: bool = False  # it runs on when its USB cable is pulled
        boot_s: Annotated[float, Field(ge=0, le=60)] = 1.6
        first_count: int = 0  # of both encoders; near 2**31 they soon wrap

    def power_on(self) -> None:
        turn = self.params.counts_per_turn or self.setup.robot.base.params["counts_per_turn"]
        self.counts_per_rad = turn / math.tau
        self.angles_rad: tuple[float, float] | None = None
        self.reboot()
        self.ready_s = -math.inf

    def reboot(self) -> None:
        self.zero_rad, self.targets, self.commanded_s = self.angles_rad, (0, 0), self.now_s
        self.ready_s = self.now_s + self.params.boot_s
        self.letter, self.arguments = b"", []

    def opened(self) -> None:
        if self.params.resets_on_open:
            self.reboot()

    def unplug(self) -> None:
        if not self.params.own_power:
            self.reboot()

    def sense(self, reading: Any) -> None:
        self.angles_rad = reading.left_rad, reading.right_rad
        if self.zero_rad is None or self.now_s < self.ready_s:
            self.zero_rad = self.angles_rad

    def receive(self, data: bytes) -> bytes:
        if self.now_s < self.ready_s:
            return b""
        answer = b""
        for piece in re.split(rb"([\r ])", data):
            if piece == b"\r":
                answer += self._run(*map(_atoi, [*self.arguments, b"", b""][:2])) + b"\r\n"
                self.letter, self.arguments = b"", []
            elif piece == b" ":
                self.arguments = [*self.arguments, b""][:2]
            elif self.arguments:
                self.arguments[-1] = (self.arguments[-1] + piece)[:ARGUMENT_BYTES]
            else:
                self.letter = piece[-1:] or self.letter
        return answer

    def tick(self) -> bytes:
        if self.now_s - self.commanded_s > AUTO_STOP_S:
            self.targets = (0, 0)
        return b""

    def motors(self) -> tuple[float, float]:
        left, right = (target / PID_INTERVAL_S / self.counts_per_rad for target in self.targets)
        return left, right

    def _run(self, first: int, second: int) -> bytes:
        match self.letter:
            case b"b":
                return b"57600"
            case b"e":
                return b"%d %d" % (self._count(0), self._count(1))
            case b"m":
                self.targets, self.commanded_s = (first, second), self.now_s
            case b"r":
                self.zero_rad, self.targets = self.angles_rad, (0, 0)
            case b"u":  # the speed loop's gains; the simulator has its own
                pass
            case _:
                return b"Invalid Command"
        return b"OK"

    def _count(self, side: int) -> int:
        turned_rad = self.angles_rad[side] - self.zero_rad[side] if self.angles_rad and self.zero_rad else 0.0
        return _wrap(self.params.first_count + round(turned_rad * self.counts_per_rad), 32)
