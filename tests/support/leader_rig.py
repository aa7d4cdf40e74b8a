"""An SO-101 and its leader, which a scripted hand moves."""

import numpy as np
from emulated import EmulatedRig
from zenrig.core.geometry import ORIGIN
from zenrig.core.messages import topics
from zenrig.core.messages.teleop import Teleoperate
from zenrig.core.world import Scene, Site, World

NEAR_HOME = (-1.2, -0.5, 0.3, 1.3, 0.0)


class LeaderRig(EmulatedRig):
    """`hand` is rows of time, posture and opening. The leader's driver is the real one."""

    def __init__(self, hand, robot="so101-teleop", items=(), journals=None):
        script = [{"at_s": at_s, "q_rad": list(q), "opening": opening} for at_s, q, opening in hand]
        leader = {"leader": {"driver": "so101", "params": {"port": "unused"}}, "nodes": {"leader": None}}
        changes = leader | {"actual": {"leader": {"params": {"hand": script}}}}
        world = World("table", Site.unmapped(), Scene(start=ORIGIN, items=items, table=True))
        super().__init__(robot, changes, world, ("arm", "mover", "leader"), journals=journals)
        self.truths, self.postures = self.collect(topics.SIM_ARM), self.collect(topics.LEADER)
        self.commands, self.statuses = self.collect(topics.CMD_JOINTS), self.collect(topics.SAFETY)
        self.news = self.collect(topics.TELEOPERATE.status)

    def follow(self, origin="person"):
        return self.begin(topics.TELEOPERATE, Teleoperate(origin=origin))

    def says(self, text, timeout_s=5.0):
        return self.run(timeout_s, until=lambda: self.news and text in self.news[-1].text)

    @property
    def gap_rad(self):
        return np.abs(np.subtract(self.truths[-1].q_rad, self.postures[-1].q_rad)).max()

    def fastest_rps(self, since_s=0.0):
        """Of the setpoints."""
        sent = np.array([(it.stamp_s, *it.q_rad) for it in self.commands if it.stamp_s >= since_s])
        steps = np.abs(np.diff(sent, axis=0))
        return (steps[:, 1:].max(axis=1) / np.maximum(steps[:, 0], 0.02)).max()
