"""`zenrig calibrate`: the cameras' jobs, and a command of its own for each other part."""

from ..terminal import command_group
from .calibrate_camera import calibrate as calibrate_camera

COMMANDS = {
    "arm": ("calibrate_arm:calibrate_arm", "Find a real arm's ids, zeros and ranges."),
    "base": ("calibrate_base:calibrate_base", "Measure a base's wheels and its lidar's mounting."),
}

calibrate = command_group("calibrate", COMMANDS, default_command=calibrate_camera)
