"""An emulated arm by itself, and the hand that moves it while its calibration is rehearsed."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, pairwise, zip_longest

import numpy as np

from ...hal.emulators.cable import Terminal
from ...hal.emulators.firmware import TICK_S, Firmware
from .person import LOOK_S, Keyboard

SWEEP = (0, 1, -1, 1, -1, 0)  # against each stop twice, and back
STEPS_A_LEG = 15


class EmulatedHand(Keyboard):
    """The person still reads and answers. Between sweeps the hand keeps the arm in its zero pose."""

    def __init__(self, cable: Terminal, parts: Sequence[str]) -> None:
        """`parts` are the names of the joints, and of the gripper."""
        self._cable, self._parts = cable, parts
        cable.move_by_hand([0.0] * len(parts))

    def meanwhile(self, text: str) -> Iterator[None]:
        """It moves the part that `text` begins with, or else all. An early Enter waits for it."""
        named = [text.startswith(f"{part}:") for part in self._parts]
        for _ in zip_longest(super().meanwhile(text), self._sweep(np.equal(named, any(named)))):
            yield
        self.tell("")  # after an early Enter, the line of progress is still open

    def _sweep(self, moving: np.ndarray) -> Iterator[None]:
        for leg in pairwise(SWEEP):
            for share in np.linspace(*leg, STEPS_A_LEG):
                self._cable.move_by_hand((share * moving).tolist())
                time.sleep(LOOK_S)
                yield


@contextmanager
def running(firmware: Firmware, port: str) -> Iterator[Terminal]:
    """It ticks in real time, on a pseudo-terminal."""
    cable, done = Terminal(firmware, port), threading.Event()

    def tick() -> None:
        for ticks in count(1):
            if done.wait(TICK_S):
                return
            cable.step(ticks * TICK_S)

    cable.plug()
    (clock := threading.Thread(target=tick, daemon=True)).start()
    try:
        yield cable
    finally:
        done.set()
        clock.join()
        cable.pull()
