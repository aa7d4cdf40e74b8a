"""What every spinning lidar does: it turns clockwise, never quite steadily, and measures at a fixed rate."""

import math
from typing import Any, ClassVar

import numpy as np

from ...core.messages.sensors import LaserScan
from .firmware import TICK_S, Firmware

WOBBLE = 0.015  # of the speed
MAX_CATCH_UP_S = 0.1


class Rotor(Firmware):
    """Each sample looks into the simulator's newest fine scan, so a moving robot's turn is skewed."""

    simulated: ClassVar[dict[str, Any]] = {"beams": 1440, "rate_hz": 1 / TICK_S}
    samples_hz: ClassVar[float]
    nearest_m: ClassVar[float]
    view: LaserScan | None = None

    def power_on(self) -> None:
        self.rotor_deg, self.measured_s = 0.0, self.now_s

    def sense(self, reading: LaserScan) -> None:
        self.view = reading

    @property
    def speed_dps(self) -> float:
        return 360 * self.params.turn_hz * (1 + WOBBLE * math.sin(2.3 * self.now_s))

    def advance(self, group: int = 1) -> np.ndarray:
        """The rotor's angle at each sample that has come due, in whole groups. They may pass 360°."""
        self.measured_s = max(self.measured_s, self.now_s - MAX_CATCH_UP_S) if self.view else self.now_s
        count = int((self.now_s - self.measured_s) * self.samples_hz / group + 1e-6) * group
        step_deg = self.speed_dps / self.samples_hz
        angles_deg = self.rotor_deg + step_deg * np.arange(1, count + 1)
        self.rotor_deg = (self.rotor_deg + step_deg * count) % 360
        self.measured_s += count / self.samples_hz
        return angles_deg

    def measure_m(self, angles_deg: np.ndarray) -> np.ndarray:
        """Too far, too near and too dark all give 0."""
        if (view := self.view) is None:
            return np.zeros(len(angles_deg))
        beams = np.rint((-np.radians(angles_deg) - view.angle_min_rad) / view.angle_step_rad).astype(int)
        ranges_m = view.ranges_m[beams % len(view.ranges_m)].astype(float)
        return np.where((ranges_m >= self.nearest_m) & (ranges_m < view.range_max_m), ranges_m, 0.0)
