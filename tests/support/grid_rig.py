"""An SO-101 with no detector, two cubes and a tray, in lock-step."""

import numpy as np
from agent_rig import AgentRig, stack_of
from zenrig.core.builtin import locate
from zenrig.core.geometry import ORIGIN
from zenrig.core.messages import topics
from zenrig.core.runtime.journal import Journal
from zenrig.core.runtime.recording import begin_recording
from zenrig.core.table import Item
from zenrig.core.world import Scene, Site, World

EXAMPLE = locate("robot", "so101").parents[2] / "examples/no_detector/robot.yaml"
RED, BLUE, TRAY = (0.2, 0.08), (0.21, -0.01), (0.17, -0.14)
ITEMS = (
    Item(name="red cube", colour="red", pose=(*RED, 0.3)),
    Item(name="blue cube", colour="blue", pose=(*BLUE, 0)),
    Item(name="tray", shape="tray", colour="yellow", size_m=(0.11, 0.09, 0.02), pose=(*TRAY, 0)),
)
NO_WRIST = {"nodes": {"perception": {"params": {"detector": "none"}}}}


class Table(AgentRig):
    def __init__(self, model, depth=True, wrist=True, folder=None, seed=0, **agent):
        names = ("overhead", "wrist") if wrist else ("overhead",)
        changes = {"cameras": {name: {"params": {"depth": depth}} for name in names}, **NO_WRIST}
        world = World("table", Site.unmapped(), Scene(start=ORIGIN, items=ITEMS, table=True))
        section = model.section(vision=True, **agent)
        stack = stack_of(EXAMPLE if wrist else "so101", section, changes, world=world, seed=seed)
        self.journals = []
        super().__init__(stack, folder and self._recorder(stack, folder))
        self.truths, self.moves = self.collect(topics.SIM_ARM), self.collect(topics.MOVE.requests)
        self.run(0.5)

    def _recorder(self, stack, folder):
        def open_journal(node, life):
            self.journals.append(Journal(folder, stack.setup.robot, node, life))
            return self.journals[-1]

        begin_recording(folder, stack.setup)
        return open_journal

    def item_m(self, index):
        return self.truths[-1].item_poses[index][:3]

    @property
    def closed(self):
        return any(step.grip for move in self.moves if move.request for step in move.request.steps)

    @property
    def at_home(self):
        return np.allclose(self.truths[-1].q_rad, self.setup.arm.spec.home_rad, atol=0.06)


def looks(answer):
    return [step.result for step in answer.trace.decisions if step.skill == "judge_alignment"]
