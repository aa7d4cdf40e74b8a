"""An emulated SO-101 with no simulator, and a person who does as its calibration says."""

import math

import numpy as np
from zenrig.hal.emulators.cable import Wire
from zenrig.hal.emulators.feetech import Servo, ServoLine
from zenrig.hal.emulators.firmware import Firmware

NAMES = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
TRAVELS = (2520, 2356, 2216, 2300, 3860, 1480)  # steps from stop to stop


class Assembled(Firmware):
    """Each horn was screwed on at a random angle."""

    def __init__(self, seed=0, ids=range(1, 7)):
        super().__init__(None)
        self.rng = np.random.default_rng(seed)
        self.middles = self.rng.integers(0, 4096, 6).tolist()
        self.servos = [Servo(middle + self.rng.integers(-700, 700).item()) for middle in self.middles]
        for servo, id_ in zip(self.servos, ids, strict=True):
            servo.store(id_)
        self.line = ServoLine(self.servos)
        self.receive = self.line.receive
        self.wire = Wire(self, f"wire://assembled-{id(self)}")
        self.wire.plug()

    def stored(self):
        return [bytes(servo.eeprom) for servo in self.servos]


class Hand:
    """`reach` is the share of each joint's travel that it covers, and `ends` how often it turns round."""

    def __init__(self, arm, reach=None, ends=4, agreeing=True):
        self.arm, self.reach, self.ends, self.agreeing, self.heard = arm, reach or {}, ends, agreeing, []

    def tell(self, text):
        self.heard.append(text)

    def show(self, progress):
        pass

    def agrees(self, question):
        self.heard.append(question)
        return self.agreeing

    def ask(self, text):
        self.heard.append(text)
        if "LIMP" in text:
            self.held_at_warning = [servo.target is not None for servo in self.arm.servos]
        if "no stops" in text:
            self.arm.servos[4].shaft = self.arm.middles[4]
        for name, servo in zip(NAMES, self.arm.servos, strict=True):
            if text.startswith("Connect"):
                servo.connected = "all the servos" in text or f"the {name} servo" in text
                servo.restart(boot_s=0.0)

    def meanwhile(self, text):
        self.heard.append(text)
        joint = NAMES.index(name := text.partition(":")[0])
        servo, half = self.arm.servos[joint], TRAVELS[joint] / 2 * self.reach.get(name, 1.0)
        assert servo.target is None
        for end in range(self.ends):
            stop = self.arm.middles[joint] + (-1) ** end * half + self.arm.rng.uniform(-3, 3)
            for shaft in np.linspace(
                servo.shaft, stop, math.ceil(abs(stop - servo.shaft) / 800) + 1
            ).tolist():
                servo.shaft = shaft
                yield
