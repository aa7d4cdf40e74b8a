"""A tiny process that ends the nodes if the supervisor dies without doing so."""

import os
import signal
import time
from collections.abc import Callable

GRACE_S = 1.0


class Reaper:
    """It leads the process group that the nodes join, and waits on a pipe that only the supervisor holds.

    The group also keeps the terminal's Ctrl-C from the nodes, so the supervisor stops them in order.
    """

    def __init__(self, clean_up: Callable[[], object]) -> None:
        watched, self._held = os.pipe()
        self.group = os.fork()
        if self.group == 0:
            try:
                os.setpgid(0, 0)
                for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                    signal.signal(number, signal.SIG_IGN)
                os.close(self._held)
                os.read(watched, 1)
                os.killpg(0, signal.SIGTERM)
                os.killpg(0, signal.SIGCONT)
                clean_up()
                time.sleep(GRACE_S)
            finally:
                os.killpg(os.getpid(), signal.SIGKILL)
        os.setpgid(self.group, self.group)
        os.close(watched)

    def enrol(self) -> None:
        """Call this first in each forked node."""
        os.setpgid(0, self.group)
        os.close(self._held)

    def dismiss(self) -> None:
        """End the reaper, and whatever is left of the nodes and of processes that they started."""
        os.killpg(self.group, signal.SIGKILL)
        os.waitpid(self.group, 0)
        os.close(self._held)
