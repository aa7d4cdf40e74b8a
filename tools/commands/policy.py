"""`zenrig policy`: its commands, each imported only when it runs."""

from ..terminal import command_group

COMMANDS = {
    "train": ("policy_train:train", "Train a policy on demonstrations."),
    "serve": ("policy_serve:serve", "Serve a policy over OpenVLA's /act protocol."),
    "run": ("policy_run:run", "Have a running robot's arm follow a policy."),
    "eval": ("policy_eval:evaluate", "Measure a policy in the simulator."),
}

policy = command_group("policy", COMMANDS)
