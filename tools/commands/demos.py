"""`zenrig demos`: its commands, each imported only when it runs."""

from cyclopts import App

COMMANDS = {
    "record": ("demos_record:record", "Record episodes from a person or, in simulation, a scripted expert."),
    "export": ("demos_export:export", "Write a LeRobot or RLDS dataset."),
}

demos = App(name="demos")
for _name, (_target, _summary) in COMMANDS.items():
    demos.command(f"{__package__}.{_target}", name=_name, help=_summary)
