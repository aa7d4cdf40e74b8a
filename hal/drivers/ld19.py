"""LDROBOT's LD19. It streams as soon as it has power, and takes no commands."""

import numpy as np

from .spinning import SpinningLidar
from .turns import NO_SAMPLES, Samples

POINTS = 12
FRAME = np.dtype(
    [
        ("header", "<u2"),
        ("speed_dps", "<u2"),
        ("first_cdeg", "<u2"),
        ("points", [("range_mm", "<u2"), ("intensity", "u1")], POINTS),
        ("last_cdeg", "<u2"),
        ("time_ms", "<u2"),
        ("crc", "u1"),
    ]
)
CRC_POLYNOMIAL = 0x4D
SAMPLE_RATES_HZ = (2000, 7000)  # 4500 by the manual, but 2270 in its own example


def _crc_shares() -> np.ndarray:
    """A CRC is linear, so it is the XOR of what each byte at its place adds. Shape (places, 256)."""
    shares, remainders = [], np.arange(256)
    for _ in range(FRAME.itemsize):
        for _ in range(8):
            remainders = (remainders << 1 ^ (remainders >> 7) * CRC_POLYNOMIAL) & 0xFF
        shares.append(remainders)
    return np.array(shares[::-1], np.uint8)


_CRC_SHARES, _PLACES = _crc_shares().ravel(), np.arange(FRAME.itemsize)
_ALONG_FRAME = np.linspace(0, 1, POINTS)


class Ld19Parser:
    sample_bytes = FRAME.itemsize / POINTS
    has_checksum = True

    def __init__(self) -> None:
        self.sample_s, self._rest = 1 / 4500, b""

    @property
    def held_samples(self) -> float:
        """A frame goes out while the next is measured."""
        return POINTS + len(self._rest) / self.sample_bytes

    def feed(self, data: bytes) -> Samples:
        data = self._rest + data
        stream, places = np.frombuffer(data, np.uint8), max(len(data) - FRAME.itemsize + 1, 0)
        starts = np.flatnonzero((stream[:places] == 0x54) & (stream[1 : places + 1] == 0x2C))
        rows = stream[starts[:, None] + _PLACES]
        frames = rows.view(FRAME)[:, 0]
        first_deg, last_deg = frames["first_cdeg"] / 100, frames["last_cdeg"] / 100
        spans_deg, speeds = (last_deg - first_deg) % 360, frames["speed_dps"] * float(POINTS - 1)
        # One damaged frame in 256 passes the CRC, so its angles must also suit its speed.
        good = (
            (np.bitwise_xor.reduce(_CRC_SHARES[256 * _PLACES + rows], axis=1) == 0)
            & (np.maximum(first_deg, last_deg) <= 360)
            & (spans_deg * SAMPLE_RATES_HZ[0] < speeds)
            & (speeds < spans_deg * SAMPLE_RATES_HZ[1])
        )
        if not good.any():
            self._rest = data[places:]
            return NO_SAMPLES
        self._rest = data[max(places, starts[good][-1] + FRAME.itemsize) :]
        self.sample_s = float(spans_deg[good].sum() / speeds[good].sum())
        angles_deg = first_deg[good, None] + spans_deg[good, None] * _ALONG_FRAME
        return Samples(angles_deg.ravel() % 360, frames["points"]["range_mm"][good].ravel() / 1000)


class Ld19(SpinningLidar):
    baud = 230_400
    limits_m = (0.02, 12.0)
    silence_s = 2.0
    silence_advice = "check that it spins, that it has 5 V, and that its TX wire goes to the port's RX"

    def parser(self) -> Ld19Parser:
        return Ld19Parser()
