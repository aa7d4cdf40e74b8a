"""Drivers with their emulators, which are sound unless `flaw` names a mistake to make."""

import math
import time
from collections import deque

import numpy as np
from zenrig import Config, Frame, Imu, LaserScan
from zenrig.core.errors import DeviceError
from zenrig.core.messages.arm import JointState
from zenrig.core.messages.sensors import Intrinsics
from zenrig.hal.arm import Arm
from zenrig.hal.base import Base, WheelAngles
from zenrig.hal.cameras import ArmCamera
from zenrig.hal.emulators.firmware import Firmware
from zenrig.hal.imu import InertialSensor
from zenrig.hal.lidar import Lidar
from zenrig.hal.link import Link


class Board(Firmware):
    """Lines of numbers both ways. `off` cuts the motors, and `dog` starts a watchdog."""

    def power_on(self):
        self.said, self.order, self.ordered_s, self.patience_s = b"", None, 0.0, math.inf

    def sense(self, it):
        if isinstance(it, LaserScan):
            numbers = it.ranges_m[::4]
        elif isinstance(it, JointState):
            numbers = (*it.q_rad, it.width_m, self.order is not None)
        else:
            numbers = (it.yaw_rate_rps,) if isinstance(it, Imu) else (it.left_rad, it.right_rad)
        self.said = b" ".join(b"%.4f" % number for number in numbers) + b"\n"

    def tick(self):
        said, self.said = self.said, b""
        return said

    def receive(self, data):
        if data == b"dog":
            self.patience_s = 0.3
        else:
            self.order = None if data == b"off" else [*map(float, data.split())]
            self.ordered_s = self.now_s
        return b""

    def motors(self):
        if self.order and len(self.order) > 2:
            return tuple(self.order[:-1]), self.order[-1]
        return tuple(self.order) if self.order and self.now_s - self.ordered_s < self.patience_s else None


class Flawed:
    class Params(Config):
        flaw: str = ""

    period_s, silence_s, count = 0.02, 1.0, 0

    def has(self, flaw):
        return self.params.flaw == flaw

    def open(self):
        if self.has("never opens") or (self.has("opens once") and self.restarts):
            raise DeviceError("it is locked; unlock it")
        self.link, self.lines, self.last = Link(self.port, 115200, 0.1), deque(), None

    def read(self):
        try:
            self.lines.extend(self.link.read().splitlines())
        except DeviceError:
            if self.has("repeats itself"):
                return self.last
            raise OSError(5, "Input/output error") if self.has("names no fix") else self.gone() from None
        if not self.lines:
            return None
        line = (
            self.lines.popleft() if self.has("queues") or self.has("keeps the oldest") else self.lines.pop()
        )
        if not self.has("queues"):
            self.lines.clear()
        self.count += 1
        self.last = self.parse([*map(float, line.split())])
        return None if self.has("stutters") and 3 < self.count < 9 else self.last

    def gone(self):
        return DeviceError("it is gone; plug it in")

    def send(self, *numbers):
        self.link.write(b"".join(b" %f " % number for number in numbers))


class Scanner(Flawed, Lidar):
    def parse(self, numbers):
        return LaserScan(
            stamp_s=100.0 * self.count * self.has("stamps in ms"),
            angle_min_rad=-math.pi,
            angle_step_rad=4.0 if self.has("degrees") else math.radians(-4 if self.has("mirrored") else 4),
            range_max_m=12.0,
            ranges_m=np.array(numbers, np.float32) * (1000 if self.has("millimetres") else 1),
        )


class Gyro(Flawed, InertialSensor):
    def parse(self, numbers):
        sign = -1 if self.has("clockwise") else 1
        return Imu(yaw_rate_rps=sign * numbers[0], forward_mps2=9.8 * self.has("on its side"))


class Wheels(Flawed, Base):
    def open(self):
        super().open()
        if self.has("lurches"):
            self.send(1.0, 1.0)
        if not self.has("no watchdog"):
            self.link.write(b"dog")

    def parse(self, numbers):
        left_rad, right_rad = numbers[::-1] if self.has("swapped") else numbers
        return WheelAngles(left_rad=left_rad, right_rad=right_rad)

    def write(self, left_rps, right_rps):
        speeds = np.array((right_rps, left_rps) if self.has("swapped") else (left_rps, right_rps))
        if self.has("never stops") and abs(right_rps) < 1:
            speeds = getattr(self, "speeds", speeds)
        self.speeds = speeds
        self.send(*speeds * (0.6 if self.has("slow") else 1))

    def command(self, *speeds):
        if self.has("writes on the loop") and self.connected:
            self.write(*speeds)
        super().command(*speeds)


class PortedWheels(Wheels):
    class Params(Flawed.Params):
        port: str


class Joints(Flawed, Arm):
    def open(self):
        super().open()
        if self.has("powers at open"):
            self.send(*self.robot.arm.home_rad, 0.03)

    def parse(self, numbers):
        *q_rad, width_m, powered = numbers
        q_rad[1] += 0.2 * self.has("wrong zero")
        q_rad = np.degrees(q_rad).tolist() if self.has("degrees") else q_rad
        return JointState(q_rad=q_rad, width_m=width_m, loads=[0.0] * len(q_rad), powered=bool(powered))

    def write(self, q_rad, width_m):
        self.first = first = getattr(self, "first", q_rad)
        last_rad = first[-1] if self.has("lame") else q_rad[-1] + 0.15 * self.has("jumps")
        self.send(*q_rad[:-1], last_rad, width_m)

    def close(self):
        if self.has("drops"):
            self.link.write(b"off")


class Pictures(ArmCamera):
    """It has no emulator, so it runs in real time."""

    Params = Flawed.Params

    def read(self):
        time.sleep(3600 if self.params.flaw == "hangs" else 0.05)
        rgb = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
        return Frame(rgb=rgb, intrinsics=Intrinsics(fx_px=4, fy_px=4, cx_px=2, cy_px=2))

    def close(self):
        time.sleep(3600 if self.params.flaw == "hangs" else 0)


class Eye(ArmCamera):
    """Ten frames a second, by the node's clock."""

    Params = Flawed.Params
    has = Flawed.has
    period_s, plugged = 0.01, True

    @property
    def on_host_clock(self):
        return self.has("calendar time")

    def open(self):
        if self.has("opens once") and self.restarts:
            raise DeviceError("it is busy; close the other program")
        self.taken = int(self.now_s * 10)

    def read(self):
        if not (self.plugged or self.has("repeats itself")):
            raise DeviceError("it is gone; plug it in")
        if (newest := int(self.now_s * 10)) == self.taken or (self.has("stutters") and 3 < newest < 16):
            return None
        self.taken = self.taken + 1 if self.has("queues") else newest
        rgb = np.arange(192, dtype=np.uint8).reshape(8, 8, 3)
        depth_m = np.full((8, 8), 600 if self.has("millimetres") else 0.6, np.float32)
        depth_m[0, 0] = {"holes of NaN": np.nan, "holes of infinity": np.inf}.get(self.params.flaw, 0)
        centre_px = 1.5 if self.has("lens of half the size") else 3.5
        return Frame(
            stamp_s=self.taken * (100 if self.has("stamps in ms") else 0.1) + 1.7e9 * self.on_host_clock,
            rgb=np.full_like(rgb, (0, 135, 0)) if self.has("all green") else rgb,
            depth_m=depth_m * (not self.has("no depth")),
            intrinsics=Intrinsics(fx_px=8, fy_px=8, cx_px=centre_px, cy_px=centre_px),
        )
