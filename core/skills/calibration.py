"""The skill of calibrating an arm's cameras."""

from ..messages import topics
from ..messages.calibration import Calibrate, Findings, Target
from ..messages.perception import Word
from .registry import Operator, skill


@skill(needs=topics.CALIBRATE, for_models=False)
async def calibrate(
    robot: Operator, camera: Word | None = None, target: Target | None = None, verify: bool = False
) -> Findings:
    """Find where each camera is, by moving the arm with a printed target in view; or only verify that.

    Parameters
    ----------
    camera
        Its name in the robot file. By default all of them.
    target
        The printed target.
    verify
        Only check the calibration that is in force.
    """
    request = Calibrate(camera=camera, target=target, verify=verify, origin=robot.origin)
    return await robot.call(topics.CALIBRATE, request, robot.progress)
