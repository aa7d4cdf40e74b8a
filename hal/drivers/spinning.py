"""What the drivers of spinning lidars share: from bytes to whole turns."""

import math
from typing import ClassVar, Protocol

from ...core.geometry import Positive
from ...core.messages.sensors import LaserScan
from ..lidar import Lidar
from ..link import SerialParams
from .stream import Stream
from .turns import Samples, Turns

SEAM_DEG = 90.0  # past the robot's front, so that the beams ahead are among the newest of a scan


class Parser(Protocol):
    sample_bytes: float
    sample_s: float
    has_checksum: bool

    def feed(self, data: bytes) -> Samples: ...

    @property
    def held_samples(self) -> float:
        """How many have come since the last one that `feed` gave."""
        ...


class Sweeper:
    """Bytes, cut anywhere, to scans. They are parsed only when they may complete a turn."""

    def __init__(self, parser: Parser, turns: Turns) -> None:
        self.parser, self.turns, self._unparsed = parser, turns, b""

    @property
    def missing_bytes(self) -> int:
        return math.ceil((self.turns.missing + 1) * self.parser.sample_bytes) - len(self._unparsed)

    def feed(self, data: bytes) -> LaserScan | None:
        """The newest whole turn, stamped with minus its age at the last byte."""
        self._unparsed += data
        if self.missing_bytes > 0:
            return None
        samples, self._unparsed = self.parser.feed(self._unparsed), b""
        if (scan := self.turns.add(samples, self.parser.sample_s, self.parser.has_checksum)) is None:
            return None
        held_s = self.parser.held_samples * self.parser.sample_s
        return scan.model_copy(update={"stamp_s": scan.stamp_s - held_s})


class SpinningLidar(Stream[LaserScan], Lidar):
    class Params(SerialParams):
        far_m: Positive = 10.0  # a sector with no echo is clear only beside an echo from this far

    limits_m: ClassVar[tuple[float, float]]

    def parser(self) -> Parser:
        raise NotImplementedError

    def forget(self) -> None:
        mount = self.robot.lidar
        front_deg = math.degrees(mount.pose.yaw_rad) * (-1 if mount.upside_down else 1)
        turns = Turns((front_deg + SEAM_DEG) % 360, self.limits_m, self.params.far_m)
        self.sweeper = Sweeper(self.parser(), turns)

    def read(self) -> LaserScan | None:
        data = self.fresh_bytes(self.sweeper.missing_bytes)
        return self.sweeper.feed(data)
