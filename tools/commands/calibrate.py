"""`zenrig calibrate`: the cameras' jobs, and a command of its own for each other part."""

from cyclopts import App

from .calibrate_camera import calibrate as calibrate_camera

COMMANDS = {
    "arm": ("calibrate_arm:calibrate_arm", "Find a real arm's ids, zeros and ranges."),
    "base": ("calibrate_base:calibrate_base", "Measure a base's wheels and its lidar's mounting."),
}

calibrate = App(name="calibrate", default_command=calibrate_camera)
for _name, (_target, _summary) in COMMANDS.items():
    calibrate.command(f"{__package__}.{_target}", name=_name, help=_summary)
