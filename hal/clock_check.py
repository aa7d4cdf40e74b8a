"""Whether this computer's calendar clock can be believed."""

import ctypes
import time  # noqa: TID251 - it judges the real clock, also beside a simulated one
from pathlib import Path

EARLIEST_S = 1_735_689_600  # 2025: a clock before it was never set
# With no battery, a board starts from the time in one of these, and is behind by as long as it was off.
SAVED_TIMES = (Path("/etc/fake-hwclock.data"), Path("/var/lib/systemd/timesync/clock"))
SYNCED = Path("/run/systemd/timesync/synchronized")  # it lasts until the next boot
RTC = Path("/sys/class/rtc/rtc0/since_epoch")
RTC_WITHIN_S = 15 * 3600  # it may keep local time
TIME_ERROR = 5  # of adjtimex(2): the clock is not synchronised


class ClockCheck:
    _trusted = False  # it stays so: the kernel forgets a time server some hours after its last answer

    def believes(self, now_s: float) -> bool:
        self._trusted = self._trusted or (
            not any(map(Path.exists, SAVED_TIMES)) or SYNCED.exists() or _is_synced() or _has_battery()
        )
        return self._trusted and now_s >= EARLIEST_S


def _is_synced() -> bool:
    timex = ctypes.create_string_buffer(512)  # with no mode set, the call only reads
    return ctypes.CDLL(None).adjtimex(timex) not in (-1, TIME_ERROR)


def _has_battery() -> bool:
    try:
        return abs(int(RTC.read_text()) - time.time()) < RTC_WITHIN_S
    except (OSError, ValueError):
        return False
