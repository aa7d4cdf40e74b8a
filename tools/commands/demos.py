"""`zenrig demos`: its commands, each imported only when it runs."""

from ..terminal import command_group

COMMANDS = {
    "record": ("demos_record:record", "Record episodes from a person or, in simulation, a scripted expert."),
    "list": ("demos_curate:listing", "List a folder's episodes."),
    "check": ("demos_curate:check", "Look for lag, dropped frames, duplicates and mixed set-ups."),
    "smooth": ("demos_curate:smooth", "Smooth the actions, and keep the originals."),
    "split": ("demos_curate:split", "Hold some demonstrators out of training."),
    "mark": ("demos_curate:mark", "Correct episodes' success, instruction or demonstrator."),
    "remove": ("demos_curate:remove", "Set episodes aside."),
    "export": ("demos_export:export", "Write a LeRobot or RLDS dataset."),
}

demos = command_group("demos", COMMANDS)
