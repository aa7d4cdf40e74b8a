"""`zenrig policy`: its commands, each imported only when it runs."""

from cyclopts import App

COMMANDS = {
    "train": ("policy_train:train", "Train a policy on demonstrations."),
    "serve": ("policy_serve:serve", "Serve a policy over OpenVLA's /act protocol."),
    "run": ("policy_run:run", "Have a running robot's arm follow a policy."),
    "eval": ("policy_eval:evaluate", "Measure a policy in the simulator."),
}

policy = App(name="policy")
for _name, (_target, _summary) in COMMANDS.items():
    policy.command(f"{__package__}.{_target}", name=_name, help=_summary)
