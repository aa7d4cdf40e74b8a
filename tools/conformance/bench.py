"""Chosen devices of a robot in one process, with no brains: in lock-step, or in real time if one is real."""

import os
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

from ...core.config import Document
from ...core.geometry import ORIGIN, Pose2
from ...core.messages import topics
from ...core.messages.motion import Intervention
from ...core.messages.sensors import Frame
from ...core.messages.topic import Topic
from ...core.nav.grid import FREE, OCCUPIED, Grid
from ...core.robot import Robot, overlay
from ...core.runtime.blueprint import Blueprint, load_blueprints
from ...core.runtime.emulation import with_emulators
from ...core.runtime.gate_node import GateNode
from ...core.runtime.home import claim_hardware, state_folder
from ...core.runtime.lockstep import LockStep
from ...core.runtime.node import Node
from ...core.runtime.real_time import RealTime
from ...core.runtime.stack import assemble
from ...core.runtime.storage import FileStorage
from ...core.world import Landmarks, Scene, Site, Tag, World
from ...hal.camera import Camera
from ...hal.driver import Driver
from ...hal.person import Person
from ...hal.streaming import StreamingCamera
from ...nodes.lidar import LidarNode

CLOSE_S = 2.0
TRIGGER_S = 0.4
WATCHED: tuple[Topic[Any], ...] = (
    *(topics.SAFETY, topics.ARM_SAFETY, topics.ODOMETRY, topics.JOINTS),
    *(topics.SIM_STATE, topics.SIM_ARM),
)
START = Pose2(2.0, 1.6, 0.3)


class Sample(NamedTuple):
    at_s: float
    reading: Any


class Reader(Node):
    """Owns drivers and commands none of them."""

    async def start(self) -> None:
        drivers: list[Any] = self._host.parts[1:]
        for driver in drivers:
            driver.deliver = lambda reading: None
        while cameras := [driver for driver in drivers if isinstance(driver, Camera)]:
            await self.sleep(TRIGGER_S)
            for camera in cameras:
                camera.trigger()


class Bench:
    """With `gated`, the base and the arm have their own nodes, and so their gates. Otherwise nothing has a
    way to command them."""

    def __init__(
        self, robot_file: Document, devices: Collection[str], *, gated: bool, person: Person | None = None
    ) -> None:
        robot_file = with_emulators(robot_file)
        self.robot, self.person = robot_file.validate(Robot), person
        self.owners = {device: node for device, node in owners_of(robot_file).items() if device in devices}
        self.real = any(map(self.is_real, self.owners))
        used = {*self.owners.values(), *(node for node in self.robot.nodes if _simulates(node, devices))}
        unused = {node: {"enabled": False} for node in self.robot.nodes if node not in used}
        robot_file = replace(robot_file, data=overlay(robot_file.data, {"nodes": unused}))
        stack = assemble(robot_file, bare_world(self.robot))
        blueprints = dict(stack.blueprints)
        for node in self.owners.values():
            if not (gated and issubclass(blueprints[node].part_class, GateNode | LidarNode)):
                blueprints[node] = Blueprint(Reader, drivers=blueprints[node].drivers)
        self._undo = ExitStack()
        self.runner = (RealTime if self.real else LockStep)(stack.setup, blueprints)
        if self.real and not self.robot.simulated:
            state = state_folder(self.robot.name, simulated=False)
            self._undo.callback(os.close, claim_hardware(state))
            scratch = Path(self._undo.enter_context(TemporaryDirectory(prefix="zenrig-")))
            self.runner.storage = FileStorage(state, scratch)  # a stored latch holds here too
        self.samples: dict[str, list[Sample]] = {device: [] for device in self.owners}
        self._latest: dict[str, Any] = {}
        for topic in WATCHED:
            self.runner.watch(topic, lambda message, name=topic.name: self._latest.update({name: message}))

    def is_real(self, device: str) -> bool:
        return is_real(self.robot, device)

    def driver(self, device: str) -> Any:
        parts = self.runner.hosts[self.owners[device]].parts
        return next(part for part in parts if isinstance(part, Driver) and part.device == device)

    def start(self) -> None:
        """Start the nodes that have not run yet, and note their drivers' readings in `samples`."""
        for device, node in self.owners.items():
            if node in self.runner.hosts and "deliver" not in vars(driver := self.driver(device)):
                driver.start = self._tapping(driver, driver.start)
        self.run(0.0)

    def run(self, duration_s: float, until: Callable[[], object] | None = None) -> bool:
        return self.runner.run(duration_s, until)

    @property
    def now_s(self) -> float:
        return self.runner.now_s

    def record(
        self, device: str, duration_s: float, until: Callable[[], object] | None = None
    ) -> list[Sample]:
        """The readings of the time to come."""
        known = len(self.samples[device])
        self.run(duration_s, until)
        return self.samples[device][known:]

    def next_reading(self, device: str, patience_s: float) -> Any:
        known = len(self.samples[device])
        new = self.record(device, patience_s, lambda: len(self.samples[device]) > known)
        return new[0].reading if new else None

    def latest(self, topic: Topic[Any]) -> Any:
        return self._latest.get(topic.name)

    def stop_in_force(self, device: str) -> Intervention | None:
        status = self.latest(topics.ARM_SAFETY if device == "arm" and self.robot.has_base else topics.SAFETY)
        return status and (status.latch or status.intervention)

    def shut(self, *nodes: str) -> list[str]:
        """End nodes as a stack does at shutdown. Returns those whose devices hang in `close`."""

        def close(host: Any) -> None:
            with suppress(Exception):
                host.close()

        closing = {node: Thread(target=close, args=(self.runner.hosts[node],), daemon=True) for node in nodes}
        for thread in closing.values():
            thread.start()
        for node, thread in closing.items():
            thread.join(CLOSE_S if self.real else None)
            self.runner.kill(node)
        return [node for node, thread in closing.items() if thread.is_alive()]

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        with self._undo:
            self.shut(*self.runner.hosts.keys() & self.owners.values())
            self.shut(*self.runner.hosts)
            if isinstance(self.runner, RealTime):
                self.runner.let_jobs_end()

    def file_has_ended(self, device: str) -> bool:
        return isinstance(driver := self.driver(device), StreamingCamera) and driver.ended

    def _tapping(self, driver: Driver[Any], start: Callable[[], Any]) -> Callable[[], Any]:
        """Its node has set `deliver` by the time that a driver starts."""

        def tap_and_start() -> Any:
            deliver, samples = driver.deliver, self.samples[driver.device]

            def note(reading: Any) -> None:
                if samples and isinstance(older := samples[-1].reading, Frame):  # they would fill the memory
                    bare = older.model_copy(update={"rgb": None, "depth_m": None})
                    samples[-1] = samples[-1]._replace(reading=bare)
                samples.append(Sample(self.now_s, reading))
                deliver(reading)

            driver.deliver = note
            return start()

        return tap_and_start


def is_real(robot: Robot, device: str) -> bool:
    """Of a robot that has its emulators. A gamepad has none."""
    return robot.devices[device].driver != "sim" and not (robot.emulated and device != "gamepad")


def cable_of(robot: Robot, device: str) -> str:
    """An IMU on the base's own board has no cable of its own."""
    return "base" if robot.imu and device == "imu" and robot.imu.driver == robot.base.driver else device


def owners_of(robot_file: Document) -> dict[str, str]:
    """The node of each device that one owns. An emulator's own `sim` driver is no device of the robot."""
    robot_file = with_emulators(robot_file)
    robot = robot_file.validate(Robot)
    return {
        robot.device_name(getattr(driver.part_class, "section"), node): node  # noqa: B009
        for node, blueprint in load_blueprints(robot, robot_file, robot_file.path.parent.resolve()).items()
        if not blueprint.part_class.sees_truth
        for driver in blueprint.drivers.values()
    }


def _simulates(node: str, devices: Collection[str]) -> bool:
    if node.endswith("_emulator"):
        return node.removesuffix("_emulator") in devices
    if node == "arm_simulator":
        return any(device in ("arm", "leader") or device.endswith(" camera") for device in devices)
    return node == "simulator"


def bare_world(robot: Robot) -> World:
    """An empty table, or a room that looks different in a mirror, with a tag for a camera to render."""
    if not robot.has_base:
        return World("a bare table", Site.unmapped(), Scene(start=ORIGIN, table=True))
    cells = np.full((100, 140), OCCUPIED, np.int8)
    cells[1:-1, 1:-1] = FREE
    cells[70:, 90:] = OCCUPIED
    landmarks = Landmarks(tags=(Tag(id=0, pose=Pose2(6.9, 2.5, np.pi)),))
    return World("a bare room", Site(Grid(cells, 0.05), landmarks), Scene(start=START))
