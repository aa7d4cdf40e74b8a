"""What a Waveshare board reports, and how its whole centimetres become smooth travel. No I/O."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ...core.errors import DeviceError
from ...core.messages.sensors import Imu

GYRO_RPS = math.radians(1 / 16.4)  # of one count
ACCEL_MPS2 = 9.80665 / 8192
MAX_MISMATCH_M = 0.005  # between a count and the travel that the speeds foretell
MAX_GAP_S = 0.1  # a speed says nothing of a longer time
MAX_GYRO_STEP_RPS = 0.5

Speed = Annotated[float, Field(ge=-10, le=10)]
Raw = Annotated[int, Field(ge=-(2**15), lt=2**15)]
Centimetres = Annotated[int, Field(ge=-(2**31), lt=2**31)]


class Report(BaseModel):
    """Strict, since older firmware has other units under the same names."""

    model_config = ConfigDict(strict=True, frozen=True)

    T: Literal[1001]
    L: Speed  # m/s, from the few encoder pulses of one pass of the firmware's loop
    R: Speed
    odl: Centimetres  # cut towards zero
    odr: Centimetres
    ax: Raw
    ay: Raw
    az: Raw
    gz: Raw
    mx: int  # only firmware with these units sends it
    v: Raw  # the battery, in 0.01 V

    @property
    def imu(self) -> Imu:
        return Imu(
            yaw_rate_rps=self.gz * GYRO_RPS,
            forward_mps2=self.ax * ACCEL_MPS2,
            leftward_mps2=self.ay * ACCEL_MPS2,
        )


_parse_report = TypeAdapter(Report).validator.validate_json  # without `model_validate_json`'s wrapper


def newest_report(lines: list[bytes]) -> Report | None:
    """Boot text, echoes and damaged lines are passed over."""
    for line in reversed(lines):
        try:
            return _parse_report(line[line.rfind(b"{") :])
        except ValidationError:
            if line.startswith(b'{"T":1001,') and b',"r":' in line and b',"p":' in line:
                raise DeviceError(
                    "its firmware reports no odometry in centimetres; flash the newest ugv_base_ros"
                ) from None
    return None


def _span_m(count_cm: int) -> tuple[float, float]:
    """The travel that gives this count."""
    return (count_cm - (count_cm <= 0)) / 100, (count_cm + (count_cm >= 0)) / 100


@dataclass(frozen=True)
class _Travel:
    at_s: float
    wheels_m: tuple[float, ...]
    speeds_mps: tuple[float, ...]

    def then(self, now_s: float, report: Report, slack_m: float) -> "_Travel | None":
        """None: a count is more than `slack_m` from where the speeds lead."""
        elapsed_s, speeds_mps, wheels_m = min(now_s - self.at_s, MAX_GAP_S), (report.L, report.R), []
        for wheel_m, old_mps, new_mps, count_cm in zip(
            self.wheels_m, self.speeds_mps, speeds_mps, (report.odl, report.odr), strict=True
        ):
            low_m, high_m = _span_m(count_cm)
            foretold_m = wheel_m + (old_mps + new_mps) / 2 * elapsed_s
            wheels_m.append(min(max(foretold_m, low_m), high_m))
            if abs(wheels_m[-1] - foretold_m) > slack_m + abs(old_mps) * elapsed_s:
                return None
        return _Travel(now_s, tuple(wheels_m), speeds_mps)


@dataclass
class Odometer:
    """Sums the speeds, and keeps the sum within the counted centimetre, so that no error adds up.

    A report that does not fit may have lost a byte. It counts only if the next one fits it.
    """

    trusted: _Travel | None = None
    suspect: _Travel | None = None

    def update(self, now_s: float, report: Report) -> tuple[float, ...] | None:
        """How far the left and the right wheel have gone, in metres."""
        travel = self.trusted and self.trusted.then(now_s, report, MAX_MISMATCH_M)
        if not travel and self.suspect:  # which began in the middle of its centimetre
            travel = self.suspect.then(now_s, report, MAX_MISMATCH_M + 0.005)
        if travel:
            self.trusted, self.suspect = travel, None
            return travel.wheels_m
        middles_m = tuple(sum(_span_m(count_cm)) / 2 for count_cm in (report.odl, report.odr))
        self.suspect = _Travel(now_s, middles_m, (report.L, report.R))
        return None


@dataclass
class GyroCheck:
    """A rate that is far from both before it may have lost a digit or its sign."""

    recent_rps: list[float] = field(default_factory=list)

    def passes(self, rate_rps: float) -> bool:
        before, self.recent_rps = self.recent_rps, [*self.recent_rps[-1:], rate_rps]
        return any(abs(rate_rps - old_rps) < MAX_GYRO_STEP_RPS for old_rps in before)
