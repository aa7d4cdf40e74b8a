"""Stands in for a real device: its firmware, between the simulator and the cable that its driver opens."""

from functools import partial
from typing import Any, ClassVar

from ..core.messages import topics
from ..core.messages.arm import Joints
from ..core.messages.simulation import SimCable
from ..core.runtime.emulation import firmware_of
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, on
from ..core.runtime.tasks import resumable
from ..hal.arm import Arm
from ..hal.base import Base
from ..hal.emulators.cable import Terminal, Wire
from ..hal.emulators.firmware import TICK_S
from ..hal.imu import InertialSensor
from ..hal.leader import Leader
from ..hal.lidar import Lidar

MAX_WAITING = 64  # readings


class Emulator(Node):
    """The firmware is only touched off the loop, as a device is, so the node replays without it."""

    sees_truth = True
    unsaved = ("cable",)
    device: Any
    motors: ClassVar[Any] = None  # the type of the firmware's `motors`

    async def start(self) -> None:
        self.readings: list[Any] = []
        self.plugged = True
        for driver in self._host.parts[1:]:
            setattr(driver, "deliver", self._note)  # noqa: B010
        section, setup = self.device.section, self._host.setup
        firmware, params = firmware_of(setup.robot, section, setup.folder)
        port = self.emulated_port(section)
        self.cable = (Wire if port.startswith("wire://") else Terminal)(firmware(setup, params), port)
        await self._keep_ticking(await self._tick())

    @resumable
    async def _keep_ticking(self, due_s: float) -> None:
        while True:
            self.bookmark(self._keep_ticking, due_s)
            await self.sleep(due_s - self.now_s)
            due_s = await self._tick()

    async def _tick(self) -> float:
        """Gives the time of the next."""
        due_s, readings, self.readings = self.now_s + TICK_S, self.readings, []
        if motors := await self.off_loop(partial(self._step, self.now_s, readings), self.motors):
            self.device.command(*motors)
        return due_s

    @on(topics.SIM_CABLE)
    def handle_cable(self, cable: SimCable) -> None:
        if cable.device == self.device.section:
            self.plugged = cable.plugged

    def close(self) -> None:
        self.cable.pull()

    def _note(self, reading: Any) -> None:
        self.readings = [*self.readings[-MAX_WAITING:], reading]

    def _step(self, now_s: float, readings: list[Any]) -> Any:
        (self.cable.plug if self.plugged else self.cable.pull)()
        return self.cable.step(now_s, readings)


class LidarEmulator(Emulator):
    device = Device(Lidar)


class ImuEmulator(Emulator):
    device = Device(InertialSensor)


class LeaderEmulator(Emulator):
    device = Device(Leader)


class BaseEmulator(Emulator):
    device = Device(Base)
    motors = tuple[float, float] | None


class BaseAndImuEmulator(BaseEmulator):
    """For a board that reports both over one cable."""

    imu = Device(InertialSensor)


class ArmEmulator(Emulator):
    device = Device(Arm)
    motors = tuple[Joints, float] | None
