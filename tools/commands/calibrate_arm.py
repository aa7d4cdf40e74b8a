"""zenrig calibrate arm"""

from ..calibration.lone_arm import emulated_arm, lone_arm
from ..calibration.person import Keyboard
from ..terminal import Json, columns, note, report


def calibrate_arm(robot: str, /, *, leader: bool = False, emulate: bool = False, json: Json = False) -> int:
    """Find a real arm's ids, zeros and ranges, while you move it by hand. Stop its stack first.

    It warns before the arm goes limp. A poor result is refused, and Ctrl-C keeps the old calibration.

    Parameters
    ----------
    robot
        A built-in name, a robot file, or a folder that holds robot.yaml.
    leader
        The robot's leader, in place of its arm.
    emulate
        Rehearse on the arm's emulator, which moves by itself. No port is opened, and nothing is kept.
    """
    if emulate:
        with emulated_arm(robot, leader) as (arm, hand):
            note("This arm is emulated. It does by itself what you are asked to do, so you only answer.")
            checks = arm.calibrate(hand)
    else:
        with lone_arm(robot, leader) as arm:
            checks = arm.calibrate(Keyboard())
    text = columns([[check.subject, check.finding, check.fix] for check in checks])
    if emulate:
        text += "\nNothing was written: this arm is emulated."
    elif not leader:
        text += "\nThe cameras' places rest on the arm's zeros: start it, and run `zenrig calibrate`."
    sound = not any(check.fix for check in checks)
    report(json, {"success": sound, "checks": [check._asdict() for check in checks]}, text)
    return 0 if sound else 1
