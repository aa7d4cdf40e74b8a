"""`zenrig weeds`: its commands, each imported only when it runs."""

from ..terminal import command_group

COMMANDS = {
    "train": ("weeds_train:train", "Fit a crop-or-weed model to labelled photos."),
    "detect": ("weeds_detect:detect", "Find crop and weeds in photos."),
    "eval": ("weeds_eval:evaluate", "Score the mask, the boxes and the strikes on labelled photos."),
    "sample": ("weeds_sample:sample", "Photograph simulated beds, with labels to train on."),
    "run": ("weeds_run:run", "Have a running weeder weed a row, and wait for the result."),
}

weeds = command_group("weeds", COMMANDS)
