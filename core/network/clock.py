"""The network runs on the first host's monotonic clock. Every other machine converts at its gateway."""

import math
from dataclasses import dataclass
from typing import Any, TypeGuard

DRIFT = 5e-4  # between two clocks: the most that NTP slews one
STEP_S = 0.001
INSTANTS = frozenset({"stamp_s", "at_s", "given_s", "stopped_s", "seen_s"})  # fields that hold a moment


@dataclass
class Offset:
    """The robot's clock minus this machine's.

    The robot read its clock between a question and its answer. So each exchange confines the offset to an
    interval, however uneven the two ways are, and the intervals are intersected.
    """

    value_s: float = 0.0
    low_s: float = -math.inf
    high_s: float = math.inf
    updated_s: float = 0.0

    @property
    def error_s(self) -> float:
        """The most by which `value_s` can be wrong; inf before the first exchange."""
        return max(self.high_s - self.value_s, self.value_s - self.low_s)

    def add(self, asked_s: float, robot_s: float, answered_s: float) -> None:
        drift_s, own_drift_s = DRIFT * abs(answered_s - self.updated_s), DRIFT * (answered_s - asked_s)
        newest = robot_s - answered_s - own_drift_s, robot_s - asked_s + own_drift_s
        low_s, high_s = max(newest[0], self.low_s - drift_s), min(newest[1], self.high_s + drift_s)
        # If they don't meet, a clock has jumped: the robot rebooted, or this machine slept.
        self.low_s, self.high_s = (low_s, high_s) if low_s <= high_s else newest
        self.updated_s, middle_s = answered_s, (self.low_s + self.high_s) / 2
        # It changes seldom, so that a moment which is sent again is the same number again.
        if abs(middle_s - self.value_s) > max(STEP_S, (self.high_s - self.low_s) / 4):
            self.value_s = middle_s


def shifted(data: Any, by_s: float, fields: frozenset[str] = INSTANTS) -> Any:
    """Parsed JSON with every moment in it moved. 0 stands for no moment, and stays."""
    if isinstance(data, list):
        return [shifted(item, by_s, fields) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        key: value + by_s if key in fields and is_moment(value) else shifted(value, by_s, fields)
        for key, value in data.items()
    }


def is_moment(value: Any) -> TypeGuard[float]:
    return type(value) in (int, float) and 0 < abs(value) <= 1e12
