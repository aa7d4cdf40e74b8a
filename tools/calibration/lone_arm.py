"""A real arm's driver by itself, while no stack runs: on its device, or on its emulator."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...core.config import Document
from ...core.errors import ConfigError
from ...core.robot import Robot, read_robot
from ...core.runtime.blueprint import load_driver
from ...core.runtime.emulation import emulated, firmware_of, with_emulators
from ...core.runtime.home import claim_hardware, state_folder
from ...core.runtime.host import Host
from ...core.runtime.lockstep import LockStep
from ...core.runtime.stack import bare_setup
from ...hal.arm import Arm
from ...hal.leader import Leader
from .emulated_hand import EmulatedHand, running


@contextmanager
def lone_arm(robot: str, leader: bool) -> Iterator[Any]:
    """It is not open yet. No stack can start on this robot meanwhile."""
    arm, _ = _driver(read_robot(robot), leader)
    if arm.robot.emulated:
        raise ConfigError(f"{arm.robot.name} has no real {arm.section}, since its file says `emulated`")
    lock = claim_hardware(state_folder(arm.robot.name, simulated=False))
    try:
        yield arm
    finally:
        os.close(lock)


@contextmanager
def emulated_arm(robot: str, leader: bool) -> Iterator[tuple[Any, EmulatedHand]]:
    """The driver, which is not open yet, and whoever moves its arm."""
    document = emulated(read_robot(robot))
    arm, runner = _driver(document, leader)
    with_emulators(document)  # it names the line of an emulator's bad param
    setup = runner.setup
    firmware, params = firmware_of(setup.robot, arm.section, setup.folder)
    parts = [*(joint.name for joint in setup.arm.linkage.variables), "gripper"]
    with TemporaryDirectory() as scratch:
        runner.storage.scratch = Path(scratch)
        with running(firmware(setup, params), arm.port) as cable:
            yield arm, EmulatedHand(cable, parts)


def _driver(document: Document, leader: bool) -> tuple[Any, LockStep]:
    spec = document.validate(Robot)
    interface, example = (Leader, "so101-teleop") if leader else (Arm, "so101-kit")
    section = interface.section
    if section not in spec.devices or spec.devices[section].driver == "sim":
        raise ConfigError(f"{spec.name} has no real {section}; name a robot that has, such as {example}")
    setup, driver = bare_setup(document), load_driver(document, interface)
    if not (hasattr(driver.part_class, "calibrate") and hasattr(driver.part_class, "release")):
        raise ConfigError(f"{driver.part_class.__name__} needs a calibrate() and a release() for this")
    runner = LockStep(setup, {})
    return Host(section, driver, setup, runner).node, runner
