"""Policies that play the expert's motion on one layout blind, with a flaw put into it."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from made_policies import write_policy
from zenrig.core.messages import topics
from zenrig.tools.policy.failures import FailureWitness
from zenrig.tools.policy.task import load_with_expert, task_of
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import draw_layout, run_trial

RATE_HZ, OPEN_M = 10, 0.05


class Motion:
    """`actions` has a posture for every tenth of a second. `gripped` and `loosed` bound the carry."""

    def __init__(self, name, seed):
        self.name, self.seed, moments = name, seed, []

        def witness(run):
            run.runner.watch(topics.SIM_ARM, lambda truth: moments.append((truth, run.judge.held())))

        assert run_trial(load_with_expert(name), seed, witness=witness).success
        moments = [(truth, held) for truth, held in moments[::5] if truth.target_rad]
        self.actions = np.array([(*truth.target_rad, truth.target_width_m) for truth, _ in moments])
        self.item_z_m = np.array([truth.item_poses[0][2] for truth, _ in moments])
        self.gripped, *_, self.loosed = np.flatnonzero([held is not None for _, held in moments])

    def until(self, index, *, width_m=None, stay_s=1.0):
        """It then stays there, perhaps with another setpoint for the fingers."""
        last = self.actions[index].copy()
        last[-1] = last[-1] if width_m is None else width_m
        return np.vstack([self.actions[:index], [last] * round(stay_s * RATE_HZ)])

    def dithering(self, index, joint, swing_rad):
        actions = self.until(index, stay_s=4.0)
        actions[index:, joint] += swing_rad * np.sin(np.arange(4 * RATE_HZ) * np.pi / 4)
        return actions

    def play(self, actions, folder, *, item=None, beside=None, faults=()):
        """The outcome, whose testimony is its kind of failure. `beside(item)` gives one more item."""
        policy = write_policy(folder / "faulty.onnx", actions, rate_hz=RATE_HZ)
        step = {"policy": policy, "open_loop": True, "duration_s": len(actions) / RATE_HZ}
        scenario = load_scenario(self.name, None, {"steps": [{"run_policy": step}], "faults": [*faults]})
        first, *others = draw_layout(scenario, self.seed)[0].world.scene.items
        items = (first.model_copy(update=item), *others, *([beside(first)] if beside else []))
        witness = partial(FailureWitness, task_of(scenario))
        return run_trial(replace(scenario, items=items), self.seed, witness=witness)


@cache
def motion_of(name, seed=0):
    return Motion(name, seed)
