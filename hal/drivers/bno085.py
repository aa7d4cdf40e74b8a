"""The BNO085 in UART-RVC mode: 100 frames a second of angles and accelerations, and no commands."""

import math
import struct
from itertools import pairwise
from typing import NamedTuple

from ...core.errors import DeviceError
from ...core.geometry import Real
from ...core.messages.sensors import Imu
from ..examination import Check
from ..imu import InertialSensor
from ..link import SerialParams
from .stream import Stream

HEADER = 0xAA  # twice
FRAME = struct.Struct("<2xB6h4x")  # its last byte is the sum of those after the header
FRAME_BYTES = FRAME.size
FRAME_S = 0.01
RAD, MPS2 = math.radians(0.01), 9.80665e-3  # of one count
HALF_TURN = 18_000
MAX_STEP = 2000  # the gyro's range, 2000°/s, in one frame
MAX_PITCH_RAD = math.radians(70)  # at 90° yaw and roll can't be told apart
MAX_AVERAGED = 5


class Report(NamedTuple):
    """In counts. The board is turned by yaw, clockwise from above, then pitch about X, then roll about Y."""

    number: int
    yaw: int
    pitch: int
    roll: int
    x: int
    y: int
    z: int


class RvcParser:
    def __init__(self) -> None:
        self._rest = b""
        self.last: Report | None = None

    def feed(self, data: bytes) -> list[Report]:
        """The newest reports that follow on from each other, beginning with one that may be known already.

        A loss or a reset, which zeroes the yaw, ends a run, so neither passes for a turn.
        """
        data, at, last = self._rest + data, 0, self.last
        run, last_start = [last] if last else [], len(data) - FRAME_BYTES
        while at <= last_start:
            end = at + FRAME_BYTES
            if data[at] == data[at + 1] == HEADER and sum(data[at + 2 : end - 1]) & 0xFF == data[end - 1]:
                report = tuple.__new__(Report, FRAME.unpack_from(data, at))  # `Report(...)` is slow
                if not (last and _follows(last, report)):
                    run = []
                run.append(last := report)
                at = end
            else:
                at, run, last = at + 1, [], None
        self._rest, self.last = data[at:], last
        return run[-MAX_AVERAGED - 1 :]


def _step(before: Report, after: Report) -> int:
    return (after.yaw - before.yaw + HALF_TURN) % (2 * HALF_TURN) - HALF_TURN


def _follows(before: Report, after: Report) -> bool:
    return (after.number - before.number) % 256 == 1 and abs(_step(before, after)) <= MAX_STEP


def motion(run: list[Report], y_arrow_rad: float, yaw_clockwise: bool = True) -> Imu:
    """From two or more reports. The yaw is about the vertical, so its rate is the same for any mounting."""
    steps, last = [_step(*pair) for pair in pairwise(run)], run[-1]
    pitch_rad, roll_rad = last.pitch * RAD, last.roll * RAD
    # Turned level, which leaves gravity out: along the Y arrow, and to the right of it.
    right = last.x * math.cos(roll_rad) + last.z * math.sin(roll_rad)
    unrolled_z = last.z * math.cos(roll_rad) - last.x * math.sin(roll_rad)
    along = last.y * math.cos(pitch_rad) - unrolled_z * math.sin(pitch_rad)
    cos, sin = math.cos(y_arrow_rad), math.sin(y_arrow_rad)
    return Imu(
        yaw_rate_rps=(-RAD if yaw_clockwise else RAD) * sum(steps) / (len(steps) * FRAME_S),
        forward_mps2=(along * cos + right * sin) * MPS2,
        leftward_mps2=(along * sin - right * cos) * MPS2,
    )


class Bno085(Stream[Imu], InertialSensor):
    class Params(SerialParams):
        y_arrow_rad: Real = math.pi / 2  # where the board's Y arrow points, anticlockwise from the front
        yaw_clockwise: bool = True  # as its users report; the data sheet's frame format doesn't say

    baud = 115_200
    silence_s = 1.0
    silence_advice = (
        "check that its P0 pin is tied high and P1 low, and that its SDA pin goes to the port's RX"
    )

    def forget(self) -> None:
        self.parser = RvcParser()

    def read(self) -> Imu | None:
        data = self.fresh_bytes(2 * FRAME.size)
        if len(run := self.parser.feed(data)) < 2:
            return None
        if abs(run[-1].pitch * RAD) > MAX_PITCH_RAD:
            raise DeviceError("its Y arrow points up or down, where it can't tell a turn; mount it level")
        return motion(run, self.params.y_arrow_rad, self.params.yaw_clockwise)

    def examine(self) -> list[Check]:
        self.parser.feed(self.fresh_bytes(2 * FRAME.size))
        last = self.parser.last
        return [Check("tilt", f"pitch {last.pitch / 100:.1f}°, roll {last.roll / 100:.1f}°")] if last else []
