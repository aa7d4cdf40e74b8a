"""A myCobot 280's controller, which serves one command at a time, and slowly."""

import math
import struct
from collections import deque
from typing import Annotated

from pydantic import Field

from ...core.config import Config
from ...core.messages.arm import JointState
from .firmware import TICK_S, Firmware

LIMITS_DEG = ((-168, 168), (-140, 140), (-150, 150), (-150, 150), (-155, 160), (-180, 180))
TOP_SPEED_RPS = math.radians(160)
COMMAND_S = 0.005  # of anything but reading the angles
QUEUE = 64  # commands; later ones are lost
BANNER = b"ets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x17 (SPI_FAST_FLASH_BOOT)\r\n"


class MyCobot(Firmware):
    class Params(Config):
        reply_s: Annotated[float, Field(ge=0, le=1)] = 0.025  # to read the six servos
        boot_s: Annotated[float, Field(ge=0, le=10)] = 0.1  # it is deaf for this long after its port opens
        acknowledges: bool = True  # older firmware answers only questions
        powered: bool = True  # whether the servos are on after the boot
        echoing: bool = False  # the arm stands still, and reports its setpoints as its angles
        ignores: tuple[int, ...] = ()  # commands that this firmware lacks
        zeros_deg: Annotated[tuple[float, ...], Field(min_length=6, max_length=6)] = (0.0,) * 6  # errors
        temperature_c: Annotated[int, Field(ge=0, le=127)] = 38

    def power_on(self) -> None:
        self.powered, self.echoing = self.params.powered, self.params.echoing
        self.released, self.newest_wins, self.error = False, False, 0
        self.zeros_rad = [math.radians(zero) for zero in self.params.zeros_deg]
        self.arm: JointState | None = None
        self.moves: deque[tuple[list[float], int]] = deque(maxlen=QUEUE)  # angles, and a speed in percent
        self.setpoint: list[float] | None = None
        self.width_m: float | None = None
        self.opened()

    def opened(self) -> None:
        """The board in the base may restart. The one in the wrist, which has the servos, does not."""
        self._unread, self._banner, self._spare_s = b"", BANNER, 0.0
        self._commands: deque[tuple[int, bytes]] = deque()
        self._deaf_s = self.params.boot_s

    def sense(self, reading: JointState) -> None:
        self.arm = reading

    def receive(self, data: bytes) -> bytes:
        rest = self._unread + data if self.arm and self._deaf_s <= 0 else b""
        while len(rest) > 2:
            if rest[:2] != b"\xfe\xfe" or not 2 <= rest[2] <= 30:
                rest = rest[1:]
            elif len(rest) < (size := rest[2] + 3):
                break
            elif rest[size - 1] != 0xFA:
                rest = rest[1:]
            else:
                if len(self._commands) < QUEUE and rest[3] not in self.params.ignores:
                    self._commands.append((rest[3], rest[4 : size - 1]))
                rest = rest[size:]
        self._unread = rest
        return b""

    def tick(self) -> bytes:
        sent, self._banner = self._banner, b""
        self._deaf_s -= TICK_S
        self._spare_s += TICK_S
        while self._commands and self.arm:
            command, data = self._commands[0]
            if self._spare_s < (cost_s := self.params.reply_s if command == 0x20 else COMMAND_S):
                break
            self._commands.popleft()
            self._spare_s -= cost_s
            answer = self._answer(command, self.arm)
            if answer is None and self._obey(command, data, self.arm) and self.params.acknowledges:
                answer = b"\x01"
            if answer is not None:
                sent += bytes((0xFE, 0xFE, len(answer) + 2, command, *answer, 0xFA))
        if not self._commands:
            self._spare_s = 0.0
        self._advance()
        return sent

    def motors(self) -> tuple[tuple[float, ...], float] | None:
        if not self.arm or self.echoing:
            return None
        if self.released:  # a setpoint that follows the arm carries none of its weight
            return self.arm.q_rad, self.arm.width_m
        if self.setpoint is None and self.width_m is None:
            return None
        self.setpoint = self.setpoint or list(self.arm.q_rad)
        self.width_m = self.arm.width_m if self.width_m is None else self.width_m
        return tuple(self.setpoint), self.width_m

    def _answer(self, command: int, arm: JointState) -> bytes | None:
        match command:
            case 0x20:
                commanded = self.moves[-1][0] if self.moves else self.setpoint
                shown = commanded if self.echoing and commanded else arm.q_rad
                angles = (
                    math.remainder(a - zero, math.tau) for a, zero in zip(shown, self.zeros_rad, strict=True)
                )
                return struct.pack(">6h", *(round(100 * math.degrees(angle)) for angle in angles))
            case 0x65:
                return bytes([min(max(round(100 * arm.width_m / self._widest_m), 0), 100)])
            case 0xE3:
                return bytes((120, 120, 120, 74, 74, 74))  # tenths of a volt
            case 0xE4:
                return bytes(6)
            case 0xE5:
                return bytes([self.params.temperature_c] * 6)
        flags = {0x07: self.error, 0x12: self.powered, 0x17: self.newest_wins, 0x2B: bool(self.moves)}
        return bytes([flags[command]]) if command in flags else None

    def _obey(self, command: int, data: bytes, arm: JointState) -> bool:
        match command, len(data):
            case 0x08, 0:
                self.error = 0
            case 0x10, 0:
                self.powered, self.released = True, False
            case 0x11 | 0x13, _:
                self.powered &= command == 0x13
                self.released, self.setpoint, self.width_m = True, None, None
                self.moves.clear()
            case 0x16, 1:
                self.newest_wins = data == b"\x01"
            case 0x22, 13:
                self._begin_move(data, arm)
            case 0x29, 0:
                self.moves.clear()
            case 0x54, 1 if 1 <= data[0] <= 6:
                self.zeros_rad[data[0] - 1] = arm.q_rad[data[0] - 1]
            case 0x67, 2 | 3 | 4:
                if self.powered and data[0] <= 100:
                    self.width_m = data[0] / 100 * self._widest_m
            case _:
                return False
        return True

    def _begin_move(self, data: bytes, arm: JointState) -> None:
        *hundredths, speed = struct.unpack(">6hB", data)
        for joint, (value, (low, high)) in enumerate(zip(hundredths, LIMITS_DEG, strict=True), 1):
            if not low <= value / 100 <= high:
                self.error = joint
                return
        if self.powered and 0 < speed <= 100:
            if self.newest_wins:
                self.moves.clear()
            goal = [
                math.radians(it / 100) + zero for it, zero in zip(hundredths, self.zeros_rad, strict=True)
            ]
            self.moves.append((goal, speed))
            self.released, self.setpoint = False, self.setpoint or list(arm.q_rad)

    def _advance(self) -> None:
        if self.moves and self.setpoint:
            goal, speed = self.moves[0]
            ways = [to - at for to, at in zip(goal, self.setpoint, strict=True)]
            share = TOP_SPEED_RPS * speed / 100 * TICK_S / max(1e-9, *map(abs, ways))
            if share >= 1:
                self.setpoint = self.moves.popleft()[0]
            else:
                self.setpoint = [at + share * way for at, way in zip(self.setpoint, ways, strict=True)]

    @property
    def _widest_m(self) -> float:
        return self.setup.arm.spec.gripper.max_width_m
