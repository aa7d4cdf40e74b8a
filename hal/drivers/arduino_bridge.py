"""A base with the firmware ros_arduino_bridge: each command of one letter gets a line back."""

import math
import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from ...core.errors import DeviceError
from ..base import Base, WheelAngles
from ..examination import Check
from ..link import SerialParams
from .lines import Lines

FRAME_S = 0.033  # of the firmware's speed loop: a thirtieth of a second, cut to whole milliseconds
BOOT_S = 2.0
MAX_PIECES = 8  # of the answer to one request
BETWEEN_ANSWERS_S = 0.01  # at most, for two requests that were sent together
MIN_COUNTS = 0.25  # a frame; less is a stop
MAX_COUNTS = 2**15 - 1  # the firmware reads them as an int

COUNTS = re.compile(rb"(0|-?[1-9]\d{0,9}) (0|-?[1-9]\d{0,9})\r")
ASK_TWICE = b"e\re\r"

Counts = tuple[int, int]


def counts_in(lines: list[bytes]) -> list[Counts]:
    return [(int(found[1]), int(found[2])) for line in lines if (found := COUNTS.fullmatch(line))]


def confirmed(answers: list[Counts], slack: float) -> Counts | None:
    """The last answer, if the one before it agrees: one that has lost a digit is still a number."""
    if len(answers) > 1 and all(abs(new - old) <= slack for old, new in zip(*answers[-2:], strict=True)):
        return answers[-1]
    return None


def speed_command(left: int, right: int) -> bytes:
    """The firmware skips the second space. With one only, its loss would join the numbers into a big one."""
    return b"m %d  %d\r" % (left, right)


@dataclass
class WholeCounts:
    """Rounds speeds to whole counts a frame, and carries the rest over, so that the mean is right."""

    rest: tuple[float, float] = (0.0, 0.0)

    def round(self, left: float, right: float) -> Counts:
        faster = max(abs(left), abs(right))
        if faster < MIN_COUNTS:
            self.rest = (0.0, 0.0)
            return 0, 0
        # Two zeros would clear the speed loop, and a wheel that waits for it to wind up again never turns.
        scale = min(max(faster, 1.0), MAX_COUNTS - 1) / faster
        left, right = left * scale + self.rest[0], right * scale + self.rest[1]
        whole = math.floor(left + 0.5), math.floor(right + 0.5)
        self.rest = left - whole[0], right - whole[1]
        return whole


class ArduinoBridge(Base):
    """Only `read` takes answers. It tells counts from `OK` by their form, so `write` waits for none."""

    class Params(SerialParams):
        counts_per_turn: Annotated[float, Field(ge=1, le=1e6)]  # of a wheel, as the firmware counts
        baud: Annotated[int, Field(ge=38400, le=2_000_000)] = 57600

    silence_s = 2 * BOOT_S
    silence_advice = "check that the board runs ros_arduino_bridge, at this `baud`"

    def open(self) -> None:
        base, self.count_rad = self.robot.base, math.tau / self.params.counts_per_turn
        count_m = self.count_rad * base.wheel_radius_m
        if (step_mps := count_m / FRAME_S) > self.robot.safety.crawl_mps / 2:
            raise DeviceError(
                f"with {self.params.counts_per_turn:g} counts a turn, its speed comes in steps of"
                f" {step_mps:.2f} m/s, too coarse to crawl; correct `counts_per_turn`, or fit finer encoders"
            )
        top_mps = base.max_speed_mps + base.max_turn_rps * base.track_m / 2
        self.slack = 1 + top_mps * BETWEEN_ANSWERS_S / count_m
        self.speeds, self.booting_reads = WholeCounts(), round(BOOT_S / self.period_s)
        self.lines = Lines(self.port, self.params.baud, self.period_s)
        # Most boards reset now. One that doesn't may still be driving, and may hold half a command.
        self.lines.write(2 * (b"\r" + speed_command(0, 0)))

    def read(self) -> WheelAngles | None:
        heard = self.lines.read()  # which sets the pace, and drops late answers
        if self.booting_reads and b"OK\r" not in heard:  # chatter can keep a bootloader from ending
            self.booting_reads -= 1
            return None
        self.booting_reads, answers = 0, []
        self.lines.write(ASK_TWICE)
        for _ in range(MAX_PIECES):
            answers += counts_in(lines := self.lines.read())
            if len(answers) > 1 or not lines:
                break
        if (counts := confirmed(answers, self.slack)) is None:
            return None
        left_rad, right_rad = (count * self.count_rad for count in counts)
        return WheelAngles(left_rad=left_rad, right_rad=right_rad, wraps_at_rad=2**32 * self.count_rad)

    def write(self, left_rps: float, right_rps: float) -> None:
        if not self.booting_reads:
            per_rps = FRAME_S / self.count_rad
            self.lines.write(speed_command(*self.speeds.round(left_rps * per_rps, right_rps * per_rps)))

    def close(self) -> None:
        self.lines.close()

    def examine(self) -> list[Check]:
        """It also sits out the boot, so that the rate is measured after it."""
        reading = next(filter(None, (self.read() for _ in range(self.booting_reads + 25))), None)
        if reading is None:
            return []
        left, right = (round(angle / self.count_rad) for angle in (reading.left_rad, reading.right_rad))
        return [Check("encoders", f"{left} and {right} counts")]
