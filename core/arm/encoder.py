"""A joint's angle from an encoder that counts one turn and wraps, wherever in the travel that happens."""

import math


class Encoder:
    """It is calibrated by one count at a known angle. Read it at least once in each half turn."""

    def __init__(self, ticks_per_turn: int, count: int, angle_rad: float) -> None:
        self._turn, self._tick_rad = ticks_per_turn, math.tau / ticks_per_turn
        self._ticks = round(angle_rad / self._tick_rad)
        self._zero = count - self._ticks

    def angle_rad(self, count: int) -> float:
        """Of the angles that give this count, the nearest to the last one."""
        half = self._turn // 2
        self._ticks += (count - self._zero - self._ticks + half) % self._turn - half
        return self._ticks * self._tick_rad

    def count(self, angle_rad: float) -> int:
        return (round(angle_rad / self._tick_rad) + self._zero) % self._turn
