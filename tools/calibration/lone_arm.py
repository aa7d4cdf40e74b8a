"""A real arm's driver by itself, while no stack runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...core.errors import ConfigError
from ...core.robot import Robot, read_robot
from ...core.runtime.blueprint import load_driver
from ...core.runtime.home import claim_hardware, state_folder
from ...core.runtime.host import Host
from ...core.runtime.lockstep import LockStep
from ...core.runtime.stack import bare_setup
from ...hal.arm import Arm
from ...hal.leader import Leader


@contextmanager
def lone_arm(robot: str, leader: bool) -> Iterator[Any]:
    """It is not open yet. No stack can start on this robot meanwhile."""
    document = read_robot(robot)
    spec = document.validate(Robot)
    interface, example = (Leader, "so101-teleop") if leader else (Arm, "so101-kit")
    section = interface.section
    if section not in spec.devices or spec.devices[section].driver == "sim" or spec.emulated:
        raise ConfigError(f"{spec.name} has no real {section}; name a robot that has, such as {example}")
    setup, driver = bare_setup(document), load_driver(document, interface)
    if not (hasattr(driver.part_class, "calibrate") and hasattr(driver.part_class, "release")):
        raise ConfigError(f"{driver.part_class.__name__} needs a calibrate() and a release() for this")
    lock = claim_hardware(state_folder(spec.name, simulated=False))
    try:
        yield Host(section, driver, setup, LockStep(setup, {})).node
    finally:
        os.close(lock)
