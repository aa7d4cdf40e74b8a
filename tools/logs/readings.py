"""What every log reader yields. `stamp_s` is the sensor's own time, and `logged_s` the logger's."""

from typing import NamedTuple

from ...core.geometry import Pose2
from ...core.messages.sensors import LaserScan, TagSighting

MAX_FLAWS = 10_000  # from one scan to the next


class ScanReading(NamedTuple):
    stamp_s: float
    logged_s: float
    scan: LaserScan
    stamp_text: str  # with every digit that the log has, which a float may not hold


class WheelReading(NamedTuple):
    stamp_s: float
    logged_s: float
    pose: Pose2  # as logged, so it may be NaN or absurd
    restarted: bool = False  # the pose is in a new frame


class GyroReading(NamedTuple):
    stamp_s: float
    logged_s: float
    yaw_rate_rps: float


class TagReading(NamedTuple):
    stamp_s: float
    logged_s: float
    sightings: tuple[TagSighting, ...]


class Flaw(NamedTuple):
    """A part of the log that is damaged or missing, where reading could go on or had something to show."""

    text: str


Reading = ScanReading | WheelReading | GyroReading | TagReading | Flaw
