"""The ESP32 of a Waveshare UGV, with the firmware ugv_base_ros."""

import json
import math
import re
from typing import Annotated, Any, Literal

from pydantic import Field

from ...core.config import Config
from ...core.messages.sensors import Imu
from .firmware import TICK_S, Firmware

# By `main` type: the wheel's diameter in metres, and its pulses a turn.
CHASSIS = {1: (0.08, 2100), 2: (0.08, 660), 3: (0.0523, 1092)}
LOOP_S = 0.005  # the firmware takes a speed from the pulses of one pass
ROM_TEXT = b"ets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\n"
READY_TEXT = b'UGV started.\r\n{"name":"boot"}\r\n'
MAX_INPUT_BYTES = 1024
# ArduinoJson takes what `json` refuses: leading zeros, a bare point, and an exponent without digits.
NUMBER = re.compile(rb"(?<=:)(-?(?:\d+\.?\d*|\.\d+))(?:(e[-+]?\d+)|e[-+]?)?(?=[,}])")


def _parse(line: bytes) -> dict[str, Any] | None:
    strict = NUMBER.sub(lambda number: b"%r" % float(number[1] + (number[2] or b"")), line)
    try:
        command = json.JSONDecoder(parse_constant=str).raw_decode(strict.decode("latin-1").lstrip())[0]
    except (ValueError, RecursionError):
        return None
    return command if isinstance(command, dict) else None


class Waveshare(Firmware):
    class Params(Config):
        chassis: Literal[1, 2, 3] = 2  # what it is: 1 RaspRover, 2 UGV Rover, 3 UGV Beast
        believes: Literal[1, 2, 3] = 1  # what it takes itself for after a boot
        boot_s: Annotated[float, Field(ge=0, le=60)] = 5.0
        battery_v: Annotated[float, Field(ge=0, le=20)] = 12.0

    def power_on(self) -> None:
        """It has its own battery, and is up before the host is."""
        self.pulses_per_rad = CHASSIS[self.params.chassis][1] / math.tau
        self.angles_rad: tuple[float, ...] = (0.0, 0.0)
        self.speeds_rps, self.sensed = (0.0, 0.0), False
        self.imu = Imu(yaw_rate_rps=0.0)
        self.reboot()
        self.ready_s, self.unsent = -math.inf, b""

    def reboot(self) -> None:
        """As after a dip of the battery."""
        self.main, self.heartbeat_s, self.interval_s = self.params.believes, 3.0, 0.05
        self.flow = self.echo = True
        self.goal_mps, self.input = (0.0, 0.0), b""
        self.commanded_s = self.reported_s = self.now_s
        self.zero_rad, self.ready_s, self.unsent = self.angles_rad, self.now_s + self.params.boot_s, ROM_TEXT

    def sense(self, reading: Any) -> None:
        if isinstance(reading, Imu):
            self.imu = reading
            return
        angles_rad = reading.left_rad, reading.right_rad
        if not self.sensed:
            self.sensed, self.zero_rad, self.angles_rad = True, angles_rad, angles_rad
        self.speeds_rps = tuple(
            (new - old) / TICK_S for old, new in zip(self.angles_rad, angles_rad, strict=True)
        )
        self.angles_rad = angles_rad

    def receive(self, data: bytes) -> bytes:
        if self.now_s < self.ready_s:
            return b""
        *lines, rest = (self.input + data).split(b"\n")
        self.input, answer = rest[:MAX_INPUT_BYTES], b""
        for line in lines:
            if (command := _parse(line)) is not None:
                answer += (line + b"\n") * self.echo + self._obey(command)
        return answer

    def tick(self) -> bytes:
        text, self.unsent = self.unsent, b""
        if self.now_s < self.ready_s:
            self.zero_rad = self.angles_rad
            return text
        if self.ready_s > -math.inf:
            self.ready_s, text = -math.inf, text + READY_TEXT
        if self.now_s - self.commanded_s > self.heartbeat_s:
            self.goal_mps = (0.0, 0.0)
        if self.flow and self.now_s - self.reported_s > self.interval_s - TICK_S / 2:
            self.reported_s, text = self.now_s, text + self._report()
        return text

    def motors(self) -> tuple[float, float]:
        left, right = (goal_mps / self._pulse_m / self.pulses_per_rad for goal_mps in self.goal_mps)
        return left, right

    @property
    def _pulse_m(self) -> float:
        diameter_m, pulses = CHASSIS[self.main]
        return math.pi * diameter_m / pulses

    def _obey(self, command: dict[str, Any]) -> bytes:
        """What is missing or no number reads as 0."""
        numbers = {key: value for key, value in command.items() if isinstance(value, float)}
        setting = numbers.get("cmd", 0.0)
        match numbers.get("T"):
            case 1 if "L" in numbers and "R" in numbers:
                self.commanded_s = self.now_s
                self._aim(numbers["L"], numbers["R"])
            case 13:  # it feeds no watchdog in the versions of 2024
                swing_mps = numbers.get("Z", 0.0) * 0.172 / 2
                self._aim(numbers.get("X", 0.0) - swing_mps, numbers.get("X", 0.0) + swing_mps)
            case 130:
                return self._report()
            case 131:
                self.flow = bool(setting)
            case 136:
                self.heartbeat_s = setting / 1000
            case 142:
                self.interval_s = abs(setting) / 1000
            case 143:
                self.echo = bool(setting)
            case 900 if numbers.get("main") in CHASSIS:
                self.main = int(numbers["main"])
        return b""

    def _aim(self, left_mps: float, right_mps: float) -> None:
        if abs(left_mps) <= 2 and abs(right_mps) <= 2:
            self.goal_mps = left_mps, right_mps

    def _report(self) -> bytes:
        speeds_mps, counts_cm = [], []
        for angle_rad, zero_rad, speed_rps in zip(
            self.angles_rad, self.zero_rad, self.speeds_rps, strict=True
        ):
            pulses = round((angle_rad - zero_rad) * self.pulses_per_rad)
            earlier = round((angle_rad - zero_rad - speed_rps * LOOP_S) * self.pulses_per_rad)
            speeds_mps.append((pulses - earlier) * self._pulse_m / LOOP_S)
            counts_cm.append(int(pulses * self._pulse_m * 100))
        imu = self.imu
        raw = (
            imu.forward_mps2 / 9.8 * 8192,
            imu.leftward_mps2 / 9.8 * 8192,
            math.degrees(imu.yaw_rate_rps) * 16.4,
        )
        return (
            b'{"T":1001,"L":%.9g,"R":%.9g,"ax":%d,"ay":%d,"az":8192,"gx":0,"gy":0,"gz":%d,'
            b'"mx":-310,"my":420,"mz":800,"odl":%d,"odr":%d,"v":%d}\r\n'
        ) % (
            *speeds_mps,
            *(min(max(round(value), -32768), 32767) for value in raw),
            *counts_cm,
            self.params.battery_v * 100,
        )
