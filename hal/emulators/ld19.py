"""The LD19: frames of twelve points, from power-up on."""

import struct
from functools import cache
from typing import Annotated

from pydantic import Field

from ...core.config import Config
from .rotor import Rotor


@cache
def _crc_of(byte: int) -> int:
    for _ in range(8):
        byte = (byte << 1) ^ 0x14D if byte & 0x80 else byte << 1
    return byte


def frame(
    speed_dps: int, first_cdeg: int, points: list[tuple[int, int]], last_cdeg: int, time_ms: int
) -> bytes:
    """A point is a range in millimetres and an intensity."""
    fields = (field for point in points for field in point)
    body = struct.pack(f"<BBHH{'HB' * 12}HH", 0x54, 0x2C, speed_dps, first_cdeg, *fields, last_cdeg, time_ms)
    crc = 0
    for byte in body:
        crc = _crc_of(crc ^ byte)
    return body + bytes([crc])


class Ld19(Rotor):
    class Params(Config):
        turn_hz: Annotated[float, Field(ge=0, le=13)] = 10.0

    samples_hz = 4500
    nearest_m = 0.02

    def tick(self) -> bytes:
        angles_deg = self.advance(12)
        points = [
            (round(1000 * range_m), 200 * (range_m > 0)) for range_m in self.measure_m(angles_deg).tolist()
        ]
        cdeg = [round(100 * angle_deg) % 36_000 for angle_deg in angles_deg.tolist()]
        ages_s = [(len(points) - 12 - first) / self.samples_hz for first in range(0, len(points), 12)]
        return b"".join(
            frame(
                round(self.speed_dps),
                cdeg[12 * index],
                points[12 * index :][:12],
                cdeg[12 * index + 11],
                round(1000 * (self.measured_s - age_s)) % 30_000,
            )
            for index, age_s in enumerate(ages_s)
        )
