"""The sensors' parsers beside independent libraries: CPU for one second of a device's bytes."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import lds2d
import numpy as np
from adafruit_bno08x_rvc import BNO08x_RVC
from harness import OURS, Measure, Race, race, require
from zenrig.core.messages.sensors import Imu, LaserScan
from zenrig.hal.drivers import bno085, ld19, rplidar
from zenrig.hal.drivers.spinning import Sweeper
from zenrig.hal.drivers.turns import Turns
from zenrig.hal.emulators.bno085 import BANNER, Bno085
from zenrig.hal.emulators.firmware import TICK_S
from zenrig.hal.emulators.ld19 import Ld19
from zenrig.hal.emulators.rplidar import RplidarA1, RplidarC1

SECONDS = 5
TARGET = 2
CASE = "One second of emulated bytes"


class Tape(io.BytesIO):
    """A port that holds a recording."""

    def read(self, size: int | None = -1) -> bytes:
        if not (data := super().read(size)):
            raise EOFError
        return data

    def write(self, data: Any) -> int:
        return len(data)

    def reset_input_buffer(self) -> None:
        pass


def run(data: Path) -> Iterator[Race | Measure]:
    yield _lidar("RPLIDAR-A1", RplidarA1, lambda: rplidar.RplidarParser(rplidar.RplidarA1.sample_s))
    yield _lidar("RPLIDAR-C1", RplidarC1, lambda: rplidar.RplidarParser(rplidar.RplidarC1.sample_s))
    yield _lidar("LD19", Ld19, ld19.Ld19Parser)
    yield _imu()


def _ticks(firmware: Any, reading: Any) -> list[bytes]:
    firmware.sense(reading)
    ticks = [firmware.receive(rplidar.SCAN)]
    while len(ticks) <= SECONDS / TICK_S:
        firmware.now_s += TICK_S
        ticks += filter(None, [firmware.tick()])
    return ticks


def _lidar(model: str, emulator: Any, parser: Any) -> Race:
    """We also lay each turn on even beams, which lds2d leaves to its user."""
    rng, step_rad = np.random.default_rng(0), np.pi / 720
    ranges_m = 3 + 2 * np.sin(3 * step_rad * np.arange(1440)) + rng.normal(0, 0.01, 1440)
    ranges_m[rng.random(1440) < 0.05] = np.nan
    room = LaserScan(angle_min_rad=0, angle_step_rad=step_rad, range_max_m=12, ranges_m=ranges_m)
    ticks = _ticks(emulator(None), room)
    stream = b"".join(ticks)

    def ours() -> list[LaserScan]:
        sweeper = Sweeper(parser(), Turns(0.0, (0.05, 12.0), 10.0))
        return [scan for tick in ticks if (scan := sweeper.feed(tick))]

    def theirs(what: str = "scans") -> list[Any]:
        found = []
        with suppress(EOFError):
            found += getattr(lds2d.Lidar.open(model, transport=Tape(stream)), what)()
        return found

    samples, points = parser().feed(stream), np.array([(p.angle_deg, p.dist_mm) for p in theirs("points")])
    doubted = (len(points) - len(samples.ranges_m)) // 2
    errors = points[doubted : len(points) - doubted] - np.column_stack(samples) * (1, 1000)
    require(doubted <= rplidar.DOUBTED_NODES, f"{model}: points are missing")
    require(np.abs((errors[:, 0] + 180) % 360 - 180).max() < 1e-6, f"{model}: the angles differ")
    require(np.abs(errors[:, 1]).max() < 1, f"{model}: the ranges differ")
    # lds2d also gives the first part of a turn, and the last bytes may still wait for our parser.
    require(0 <= len(theirs()) - len(ours()) <= 2, f"{model}: the number of turns differs")
    seconds = race({OURS: ours, "lds2d": theirs}, SECONDS)
    return Race(f"{model}, bytes to turns", CASE, seconds, TARGET, "the same angles, and ranges to 1 mm")


def _imu() -> Race:
    ticks = [tick.removeprefix(BANNER) for tick in _ticks(Bno085(None), Imu(yaw_rate_rps=1.0))[1:]]
    stream = b"".join(ticks)

    def ours() -> list[list[bno085.Report]]:
        parser = bno085.RvcParser()
        return [parser.feed(tick) for tick in ticks]

    def theirs() -> list[tuple[float, ...]]:
        sensor = BNO08x_RVC(Tape(stream))
        return [sensor.heading for _ in range(len(stream) // bno085.FRAME.size)]

    counts = np.array([report[1:] for reports in ours() for report in reports[-2:]])
    require(np.allclose(counts * np.repeat((0.01, bno085.MPS2), 3), theirs()), "BNO085: the reports differ")
    seconds = race({OURS: ours, "adafruit-circuitpython-bno08x-rvc": theirs}, SECONDS)
    return Race("BNO085, bytes to reports", CASE, seconds, TARGET, "the same angles and accelerations")
