"""zenrig release"""

from contextlib import closing

from ...hal.person import GOING_LIMP
from ..calibration.lone_arm import lone_arm
from ..calibration.person import Keyboard
from ..terminal import Json, report


def release(robot: str, /, *, leader: bool = False, json: Json = False) -> None:
    """Cut a real arm's torque, once you hold it. Stop its stack first: the arm keeps its pose.

    Parameters
    ----------
    robot
        A built-in name, a robot file, or a folder that holds robot.yaml.
    leader
        The robot's leader, in place of its arm.
    """
    with lone_arm(robot, leader) as arm:
        arm.open()
        with closing(arm):
            Keyboard().ask(GOING_LIMP)
            arm.release()
    report(json, {"success": True}, "It is limp.")
