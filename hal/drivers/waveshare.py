"""Waveshare's UGV bases, with the firmware ugv_base_ros: lines of JSON."""

import math
from typing import Annotated, Literal

from pydantic import Field

from ...core.errors import ConfigError
from ...core.messages import topics
from ...core.messages.sensors import Imu
from ...core.runtime.host import Host
from ...core.runtime.ports import on
from ...core.runtime.setup import Setup
from ..base import Base, WheelAngles
from ..examination import Check
from ..imu import InertialSensor
from ..link import SerialParams
from .lines import Lines
from .waveshare_reports import ACCEL_MPS2, GYRO_RPS, GyroCheck, Odometer, Report, newest_report

BAUD = 115200
WAIT_S = 0.04
QUIET_READS = 5  # without a report, after which the board may have rebooted
MAX_SPEED_MPS = 2.0  # the firmware ignores a command for more, and keeps the last
LOW_BATTERY_V = 10.0  # of three lithium cells
# The firmware's number for each model, and the wheel radius by which it turns pulses into metres.
MODELS = {"rasprover": (1, 0.04), "rover": (2, 0.04), "beast": (3, 0.02615)}


class ReportedAngles(WheelAngles):
    report: Report


def speed_command(left_mps: float, right_mps: float) -> bytes:
    """0.05 that loses a zero is ten times as fast. 500e-4 that loses any byte is no faster, or refused.

    `T:13` takes a twist, but applies the firmware's own track, and in some versions feeds no watchdog.
    """
    scale = MAX_SPEED_MPS / max(abs(left_mps), abs(right_mps), MAX_SPEED_MPS)
    left, right = (10 * round(1000 * scale * speed_mps) for speed_mps in (left_mps, right_mps))
    return b'{"T":1,"L":%de-4,"R":%de-4}\n' % (left, right)


class Waveshare(Base):
    """DTR and RTS are left as they open, both raised: lowering DTR alone resets the ESP32."""

    class Params(SerialParams):
        model: Literal["rover", "beast", "rasprover"] = "rover"
        watchdog_s: Annotated[float, Field(ge=0.15, le=3)] = 0.3

    reading = ReportedAngles
    silence_s = 2.0
    silence_advice = "switch the base on and let it boot, and check that no login console uses the port"

    def __init__(self, host: Host, params: Params) -> None:
        super().__init__(host, params)
        self.model, self.radius_m = MODELS[self.params.model]
        self.watchdog = b'{"T":136,"cmd":%d}\n' % round(1000 * self.params.watchdog_s)
        self.odometer, self.gyro = Odometer(), GyroCheck()

    def open(self) -> None:
        self.lines, self.quiet_reads = Lines(self.port, BAUD, WAIT_S), 0
        self._set_up()

    def read(self) -> ReportedAngles | None:
        report = newest_report(self.lines.read())
        if report is None:
            self.quiet_reads += 1
            if self.quiet_reads % QUIET_READS == 0:
                self._set_up()
            return None
        rebooted, self.quiet_reads = self.quiet_reads >= QUIET_READS, 0
        if rebooted:
            self._set_up()
            return None
        left_rad, right_rad = (count_cm / 100 / self.radius_m for count_cm in (report.odl, report.odr))
        return ReportedAngles(left_rad=left_rad, right_rad=right_rad, report=report)

    def write(self, left_rps: float, right_rps: float) -> None:
        """The watchdog's time goes with every motion, so no reboot or lost line leaves it at 3 s."""
        command = speed_command(left_rps * self.radius_m, right_rps * self.radius_m)
        self.lines.write(self.watchdog + command if left_rps or right_rps else command)

    def close(self) -> None:
        self.lines.close()

    def examine(self) -> list[Check]:
        reading = next(filter(None, (self.read() for _ in range(25))), None)
        if reading is None:
            return []
        report = reading.report
        gravity_mps2 = math.hypot(report.ax, report.ay, report.az) * ACCEL_MPS2
        at_rest = abs(gravity_mps2 - 9.8) < 1.5 and report.az > 0 and abs(report.gz * GYRO_RPS) < 0.2
        charge = "charge it, and switch the base on" if report.v / 100 < LOW_BATTERY_V else ""
        restart = "" if at_rest else "stand the robot upright and still, and switch it off and on"
        return [
            Check("battery", f"{report.v / 100:.1f} V", charge),
            Check("imu", f"{gravity_mps2:.1f} m/s², {report.gz * GYRO_RPS:.2f} rad/s", restart),
        ]

    async def _next_reading(self) -> WheelAngles | None:
        """On the loop, since smoothing needs the time."""
        reading = await super()._next_reading()
        if not isinstance(reading, ReportedAngles):
            return None
        wanted = self.robot.imu and self.robot.imu.driver == self.robot.base.driver
        if wanted and self.gyro.passes((imu := reading.report.imu).yaw_rate_rps):
            self.publish(topics.BASE_IMU, imu)
        if wheels_m := self.odometer.update(self.now_s, reading.report):
            return WheelAngles(left_rad=wheels_m[0] / self.radius_m, right_rad=wheels_m[1] / self.radius_m)
        return None

    def _set_up(self) -> None:
        """The stop comes first, after an end to any half line that a killed driver left."""
        settings = (
            b'{"T":900,"main":%d,"module":0}\n' % self.model,  # with another model's pulses, speeds are off
            b'{"T":143,"cmd":0}\n',  # no echo
            b'{"T":142,"cmd":%d}\n' % round(1000 * self.period_s),
            b'{"T":131,"cmd":1}\n',  # report unasked
        )
        self.lines.write(b"\n" + speed_command(0, 0) + self.watchdog + b"".join(settings))


class WaveshareImu(InertialSensor):
    """The drive node owns the port, so its driver passes these readings on."""

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        if setup.robot.base.driver != "waveshare":
            raise ConfigError("the waveshare imu is on the base's board, so it needs the waveshare base")

    def start(self) -> None:
        self.connected = True

    @on(topics.BASE_IMU)
    def pass_on(self, reading: Imu) -> None:
        self.deliver(reading)
