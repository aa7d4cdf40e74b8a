"""zenrig doctor | conform"""

import sys

from ...core.config import Document
from ...core.errors import ConfigError
from ...core.robot import read_robot
from ...core.runtime.home import edited_robots
from ..doctor.checkup import check_computer, check_robot
from ..doctor.ports import Computer
from ..terminal import Json
from ..verdicts import print_verdicts


def doctor(robot: str | None = None, *, emulate: bool = False, json: Json = False) -> int:
    """Check the install and a robot's devices, and give the fix for each fault. It moves nothing.

    Parameters
    ----------
    robot
        A built-in name, a robot file or its folder. Without one, it lists the serial ports and cameras.
    emulate
        Check emulators in place of the real devices.
    """
    if robot is not None:
        return print_verdicts(check_robot(_read(robot, emulate), Computer()), json)
    if emulate:
        raise ConfigError("--emulate needs a ROBOT")
    return print_verdicts(check_computer(Computer()), json)


def conform(robot: str, *devices: str, emulate: bool = False, json: Json = False) -> int:
    """Test a robot's drivers. At a terminal it asks before anything real moves; elsewhere nothing real does.

    Parameters
    ----------
    robot
        A built-in name, a robot file or its folder.
    devices
        Such as `lidar` or "wrist camera". By default all.
    emulate
        Test the drivers on emulators of their devices.
    """
    from ..calibration.person import Keyboard
    from ..compile import compile_kernels

    robot_file, person = _read(robot, emulate), Keyboard() if sys.stdin.isatty() else None
    compile_kernels()
    from ..conformance import conformance

    return print_verdicts(conformance(robot_file, *devices, person=person), json)


def _read(robot: str, emulate: bool) -> Document:
    from ...core.robot_edit import with_edits
    from ...core.runtime.emulation import emulated

    robot_file = with_edits(read_robot(robot), edited_robots())
    return emulated(robot_file) if emulate else robot_file
