"""An SO-101 with the policy node, in lock-step."""

import numpy as np
from arm_rig import ArmRig
from made_policies import made_card
from zenrig.core.messages import topics
from zenrig.core.messages.policy import RunPolicy
from zenrig.core.safety.commands import sender_of

HOME = (-1.5, -0.7, 0.3, 1.5, 0.0)
STRIDE_RAD = 0.03


def sweep(state, rows=5, width_m=0.03):
    """A chunk that turns the first joint on from where it is, at 0.3 rad/s."""
    return np.array([[state[0] + STRIDE_RAD * (row + 1), *HOME[1:], width_m] for row in range(rows)])


class Scripted:
    """A policy whose `answer(observation)` a test may change at any time."""

    def __init__(self, answer=lambda seen: sweep(seen.state), **card):
        self.card, self.answer, self.seen = made_card(**card), answer, []

    def act(self, observation):
        self.seen.append(observation)
        return self.answer(observation)


class PolicyRig(ArmRig):
    def __init__(self, items=(), journals=None, **params):
        changes = {
            "cameras": {"overhead": {"params": {"width_px": 64, "height_px": 48}}},
            "nodes": {"policy": {"params": params}, "overhead": {"params": {"idle_hz": 0}}},
        }
        nodes = ("arm_simulator", "arm", "mover", "overhead", "policy")
        super().__init__("so101", items, nodes, changes, journals=journals)
        self.sent, self.news = self.collect(topics.CMD_JOINTS), self.collect(topics.RUN_POLICY.status)
        self.statuses, self.looks = self.collect(topics.SAFETY), self.collect(topics.LOOK)

    @property
    def commands(self):
        return [command for command in self.sent if sender_of(command) == "policy"]

    @property
    def stops(self):
        return {stop.rule for status in self.statuses for stop in status.recent_stops}

    def order(self, policy="/scripted.onnx", **settings):
        return self.begin(topics.RUN_POLICY, RunPolicy(policy=policy, **settings))

    def complete(self, policy="/scripted.onnx", **settings):
        return self.call(topics.RUN_POLICY, RunPolicy(policy=policy, **settings))

    def says(self, text, timeout_s=5.0):
        return self.run(timeout_s, until=lambda: self.news and text in self.news[-1].text)

    def stands_for(self, span_s):
        """Whether the policy's stream has ended, and stays so."""
        sent = len(self.commands)
        self.run(span_s)
        return len(self.commands) == sent and self.commands[-1].last
