"""From a device's own clock to the host's monotonic one."""

from dataclasses import dataclass

from ..core.messages.topic import M

MAX_DRIFT = 2e-3  # seconds per second; crystals stay within a tenth of this
LATE_S = 0.2  # a delay beyond this is never explained away as drift
STEP_S = 0.5  # a stamp this far in the future means that the clock was set
OUTAGE_S = 1.0


@dataclass
class DeviceClock:
    """Nothing arrives before its capture, so the quickest delivery gives the offset between the clocks.

    A stamp that runs backwards or leaps ahead is a step of the clock, and the offset is found anew.
    Stamps that run on smoothly while their data comes later are late, and keep their true age.
    """

    offset_s: float = 0.0
    stamp_s: float | None = None  # this and the next two describe the last reading
    arrived_s: float = 0.0
    delay_s: float = 0.0

    def capture_time_s(self, stamp_s: float, now_s: float) -> float:
        """When a reading that arrives now was captured. A stamp of 0 means that the device has no clock."""
        if not stamp_s:
            return now_s
        delay_s, silence_s = now_s - (stamp_s + self.offset_s), now_s - self.arrived_s
        if self.stamp_s is None or stamp_s < self.stamp_s or delay_s < -STEP_S:
            # A step hides the delay. It is taken to be as before, unless the device was away meanwhile.
            delay_s = self.delay_s if silence_s < OUTAGE_S else 0.0
        elif delay_s - MAX_DRIFT * silence_s < LATE_S:
            delay_s = max(delay_s - MAX_DRIFT * silence_s, 0.0)
        self.offset_s = now_s - delay_s - stamp_s
        self.stamp_s, self.arrived_s, self.delay_s = stamp_s, now_s, delay_s
        return now_s - delay_s

    def restamp(self, reading: M, now_s: float) -> M:
        captured_s = self.capture_time_s(reading.stamp_s, now_s)
        return (
            reading if captured_s == reading.stamp_s else reading.model_copy(update={"stamp_s": captured_s})
        )
