"""The BNO085 in UART-RVC mode: a banner at power-up, then a frame every 10 ms."""

import math
import struct
from typing import Any, ClassVar

import numpy as np

from ...core.config import Config
from ...core.geometry import Real
from ...core.messages.sensors import Imu
from .firmware import Firmware

BANNER = b"%Hillcrest Labs 10003608\r\n%SW Ver 3.2.x\r\n%(c) Hillcrest Laboratories, Inc.\r\n"
GRAVITY_MPS2 = 9.80665


def frame(index: int, angles_deg: tuple[float, float, float], milli_g: tuple[float, ...]) -> bytes:
    counts = [round(100 * angle_deg) for angle_deg in angles_deg] + [round(part) for part in milli_g]
    body = struct.pack("<B6h3x", index % 256, *counts)
    return b"\xaa\xaa" + body + bytes([sum(body) % 256])


def _turn(axis: int, angle_rad: float) -> np.ndarray:
    matrix, first, second = np.eye(3), (axis + 1) % 3, (axis + 2) % 3
    matrix[first, first] = matrix[second, second] = math.cos(angle_rad)
    matrix[second, first], matrix[first, second] = math.sin(angle_rad), -math.sin(angle_rad)
    return matrix


class Bno085(Firmware):
    class Params(Config):
        """How the board lies: turned about the robot's vertical, then about its own X, then its own Y."""

        yaw_rad: Real = 0.0
        pitch_rad: Real = 0.0
        roll_rad: Real = 0.0

    # It takes out its gyro's bias itself, and leaves a drift of about 0.5° a minute.
    simulated: ClassVar[dict[str, Any]] = {"bias_rps": 1.5e-4, "bias_walk_rps": 1e-5}

    def power_on(self) -> None:
        self.index, self.heading_deg, self.sent_s = 0, 0.0, self.now_s
        self.felt, self.unsent = Imu(yaw_rate_rps=0.0), BANNER
        mount = self.params
        self.base_from_board = _turn(2, mount.yaw_rad) @ _turn(0, mount.pitch_rad) @ _turn(1, mount.roll_rad)

    unplug = power_on

    def sense(self, reading: Imu) -> None:
        self.felt = reading

    def tick(self) -> bytes:
        data, self.unsent, felt = self.unsent, b"", self.felt
        force = np.array([felt.forward_mps2, felt.leftward_mps2, GRAVITY_MPS2]) @ self.base_from_board
        milli_g = tuple((1000 * force / GRAVITY_MPS2).clip(-8000, 8000).tolist())
        tilt_deg = [
            math.remainder(math.degrees(rad), 360) for rad in (self.params.pitch_rad, self.params.roll_rad)
        ]
        self.sent_s = max(self.sent_s, self.now_s - 0.5)
        while self.sent_s + 0.01 <= self.now_s + 1e-6:
            # The heading grows clockwise, as a compass's does.
            self.heading_deg = math.remainder(self.heading_deg - math.degrees(felt.yaw_rate_rps) * 0.01, 360)
            data += frame(self.index, (self.heading_deg, tilt_deg[0], tilt_deg[1]), milli_g)
            self.index, self.sent_s = self.index + 1, self.sent_s + 0.01
        return data
