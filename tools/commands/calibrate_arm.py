"""zenrig calibrate arm"""

from ..calibration.lone_arm import lone_arm
from ..calibration.person import Keyboard
from ..terminal import Json, columns, report


def calibrate_arm(robot: str, /, *, leader: bool = False, json: Json = False) -> int:
    """Find a real arm's ids, zeros and ranges, while you move it by hand. Stop its stack first.

    It warns before the arm goes limp. A poor result is refused, and Ctrl-C keeps the old calibration.

    Parameters
    ----------
    robot
        A built-in name, a robot file, or a folder that holds robot.yaml.
    leader
        The robot's leader, in place of its arm.
    """
    with lone_arm(robot, leader) as arm:
        checks = arm.calibrate(Keyboard())
    text = columns([[check.subject, check.finding, check.fix] for check in checks])
    if not leader:
        text += "\nThe cameras' places rest on the arm's zeros: start it, and run `zenrig calibrate`."
    sound = not any(check.fix for check in checks)
    report(json, {"success": sound, "checks": [check._asdict() for check in checks]}, text)
    return 0 if sound else 1
