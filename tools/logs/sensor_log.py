"""Any supported log, as readings on one steady clock, with each scan after the odometry of its time."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...core.errors import ConfigError
from ...core.inputs import check_input
from ...core.nav.dead_reckoning import MAX_SWEEP_S
from ...core.runtime.recording import is_recording
from .carmen import read_carmen
from .own_recording import read_recording
from .readings import MAX_FLAWS, Flaw, Reading, ScanReading, TagReading, WheelReading

MAX_SKEW_S = 5.0  # a stamp further than this from the odometry's comes from another clock
MAX_WAITING = 200


def read_log(path: Path, scan_topic: str | None = None) -> Iterator[Reading]:
    """Raises ConfigError if the log has no scan or no odometry. `scan_topic` is for bags."""
    kinds: set[type] = set()
    flaw, flaws = "", 0
    try:
        for reading in _synchronise(_open(path, scan_topic)):
            kinds.add(type(reading))
            if isinstance(reading, Flaw):
                flaw, flaws = flaw or reading.text, flaws + 1
            elif isinstance(reading, ScanReading):
                flaws = 0
            yield reading
            if flaws > MAX_FLAWS:
                yield Flaw(f"more than the limit of {MAX_FLAWS:,} faults with no scan between; reading stops")
                break
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    if ScanReading not in kinds:
        cause = flaw or "expected a CARMEN log, a ROS bag or a zenrig recording"
        raise ConfigError(f"{path}: no readable laser scan; {cause}")
    if WheelReading not in kinds:
        raise ConfigError(f"{path}: has scans but no odometry")


def _open(path: Path, scan_topic: str | None) -> Iterator[Reading]:
    if not path.is_dir():
        check_input(path)
    if is_recording(path):
        return read_recording(path)
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_dir() and not (path / "metadata.yaml").is_file():
        raise ConfigError(f"{path}: neither a recording nor a ROS 2 bag; name a log file")
    if path.is_dir() or path.suffix.lower() in (".bag", ".db3", ".mcap"):
        if path.is_file() and not path.suffix.islower():  # rosbags tells the kinds apart by it
            raise ConfigError(f"{path}: rename it to end in {path.suffix.lower()}")
        from .ros_bag import read_ros_bag  # rosbags takes long to import

        return read_ros_bag(path, scan_topic)
    return read_carmen(path)


def _synchronise(readings: Iterable[Reading]) -> Iterator[Reading]:
    """Restamp by the odometry's clock, with its steps taken out. The logger's clock bridges them."""
    waiting: deque[ScanReading | TagReading] = deque()
    last: WheelReading | None = None
    now_s, period_s = 0.0, 1.0

    def steady_s(stamp_s: float, logged_s: float) -> float:
        if last is None:
            return now_s
        by_logger_s = logged_s - last.logged_s
        by_stamp_s = stamp_s - last.stamp_s
        return now_s + (
            by_stamp_s if min(abs(by_stamp_s), abs(by_stamp_s - by_logger_s)) < MAX_SKEW_S else by_logger_s
        )

    def release(until_s: float) -> Iterator[Reading]:
        while waiting:
            time_s = steady_s(waiting[0].stamp_s, waiting[0].logged_s)
            sweep_s = waiting[0].scan.sweep_s if isinstance(waiting[0], ScanReading) else 0.0
            end_s = time_s + (sweep_s if 0 < sweep_s <= MAX_SWEEP_S else 0.0)
            if (last is None or end_s > until_s) and len(waiting) <= MAX_WAITING and until_s < math.inf:
                return
            yield waiting.popleft()._replace(stamp_s=time_s)

    for reading in readings:
        if isinstance(reading, Flaw):
            yield reading
        elif isinstance(reading, WheelReading):
            if last:
                steps_s = (
                    steady_s(reading.stamp_s, reading.logged_s) - now_s,
                    reading.logged_s - last.logged_s,
                )
                period_s = next((step_s for step_s in steps_s if 0 < step_s < 600), period_s)
                now_s += period_s
            last = reading
            yield reading._replace(stamp_s=now_s)
        elif isinstance(reading, ScanReading | TagReading):
            waiting.append(reading)
        else:
            yield reading._replace(stamp_s=steady_s(reading.stamp_s, reading.logged_s))
        yield from release(now_s)
    yield from release(math.inf)
