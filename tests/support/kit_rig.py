"""An arm's kit on its emulator, in lock-step."""

import numpy as np
from emulated import EmulatedRig
from zenrig.core.geometry import ORIGIN
from zenrig.core.messages import topics
from zenrig.core.messages.arm import JointState, Move, Step
from zenrig.core.messages.simulation import SimCable
from zenrig.core.world import Scene, Site, World
from zenrig.hal.link import Link


class KitRig(EmulatedRig):
    """With items it has all its nodes. `quirks` are the emulator's params."""

    def __init__(self, kit, items=(), arm=None, **quirks):
        world = World("table", Site.unmapped(), Scene(start=ORIGIN, items=tuple(items), table=True))
        changes = {"arm": {"emulator": {"params": quirks}, **(arm or {})}}
        super().__init__(kit, changes, world, None if items else ("arm", "mover", "arm_simulator"))
        self.truths, self.readings = self.collect(topics.SIM_ARM), self.collect(topics.JOINTS)
        self.log, self.home = self.collect(topics.LOG), np.array(self.setup.arm.spec.home_rad)
        self.run(2.0, until=lambda: self.readings and self.now_s > 0.1)

    @property
    def q(self):
        return np.array(self.truths[-1].q_rad)

    @property
    def driver(self):
        return self.hosts["arm"].node.arm

    def move(self, by=0.0, **step):
        return self.call(topics.MOVE, self.to(by, **step))

    def to(self, by, **step):
        return Move(steps=[Step(q_rad=(self.home + by).tolist(), **step)])

    def plug(self, plugged):
        self.publish(topics.SIM_CABLE, SimCable(device="arm", plugged=plugged))

    def strayed_rad(self, action):
        """The furthest that any joint gets from where it is."""
        before, first = self.q, len(self.truths)
        action()
        return np.abs([truth.q_rad - before for truth in self.truths[first:]]).max()

    def alone(self, monkeypatch):
        """The driver with no node, as a command has it. Time passes while it waits for its device."""
        driver, read = self.driver, Link.read
        self.kill("arm")
        monkeypatch.setattr(Link, "read", lambda link: read(link) or (self.run(0.02) and None) or read(link))
        return driver

    def said(self, text):
        return any(text in line.text for line in self.log)


class Hands:
    """A person who agrees, and at each request puts the limp arm into the next poses. A width ends each."""

    def __init__(self, rig, *turns):
        self.rig, self.turns, self.asked = rig, list(turns), []
        rig.kill("arm_simulator")
        rig.run(0.1)

    def meanwhile(self, text):
        self.asked.append(text)
        for *q_rad, width_m in [] if "LIMP" in text else self.turns.pop(0):
            for _ in range(2):
                state = JointState(q_rad=q_rad, width_m=width_m, loads=[0] * 6, powered=False)
                self.rig.firmware("arm").sense(state)
            yield

    def ask(self, text):
        list(self.meanwhile(text))

    def agrees(self, question):
        self.asked.append(question)
        return True

    def show(self, progress):
        pass
