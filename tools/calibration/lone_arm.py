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


@contextmanager
def lone_arm(robot: str) -> Iterator[Any]:
    """It is not open yet. No stack can start on this robot meanwhile."""
    document = read_robot(robot)
    spec = document.validate(Robot)
    if spec.arm is None or spec.arm.driver == "sim" or spec.emulated:
        raise ConfigError(f"{spec.name} has no real arm; name a robot that has, such as so101-kit")
    setup = bare_setup(document)
    lock = claim_hardware(state_folder(spec.name, simulated=False))
    try:
        yield Host("arm", load_driver(document, Arm), setup, LockStep(setup, {})).node
    finally:
        os.close(lock)
