"""What every driver shares: a device that is read off the loop and reopened when it fails."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, Generic, TypeVar

from ..core.errors import JobError
from ..core.runtime.node import Part
from ..core.runtime.tasks import Sequence
from .examination import Check

Reading = TypeVar("Reading")

REOPEN_DELAY_S = 1.0


class Driver(Part, Generic[Reading]):
    """A device behind an interface. It lives in the process of the node that declares it.

    A hardware driver writes `open`, `read` and `close`, which run off the loop and may block. A
    simulated one overrides `start` and calls `deliver` from its own handlers.
    """

    section: ClassVar[str]  # the part of the robot file that chooses the driver
    reading: ClassVar[Any]  # the type that `read` returns
    period_s: float = 0.1  # how long a `read` lasts in lock-step
    deliver: Callable[[Reading], None]  # the node sets this in its `start`, which runs before the driver's
    silence_s: float = math.inf  # a device that gives no reading for this long is reopened
    silence_advice = "check its cable, power and baud rate"
    connected = False

    def open(self) -> None:
        """Connect to the device, or raise an error that says what is wrong."""

    def read(self) -> Reading | None:
        """Wait for the next reading, and give the newest. None: there is none yet."""
        raise NotImplementedError(f"{type(self).__name__} has no read()")

    def examine(self) -> list[Check]:
        """What `zenrig doctor` says of the open device, beyond its rate. It must move nothing."""
        return []

    @property
    def port(self) -> str:
        """That of the params or, on an emulated robot, the emulator's."""
        return self.emulated_port(self.section) if self.robot.emulated else self.params.port

    def start(self) -> Sequence | None:
        return self._keep_reading()

    async def _keep_reading(self) -> None:
        opened, reported = False, ""
        while True:
            try:
                await self.off_loop(self._reopen if opened else self.open)
                opened = self.connected = True
                await self._read_until_silent()
            except JobError as error:
                self.connected = False
                if str(error) != reported:
                    reported = str(error)
                    self.warn(f"the {self.section} failed: {error}; trying to reopen it")
                await self.sleep(REOPEN_DELAY_S)

    async def _read_until_silent(self) -> None:
        heard_s = self.now_s
        while self.now_s - heard_s < self.silence_s:
            if (reading := await self._next_reading()) is not None:
                heard_s = self.now_s
                self._host.handle(self.deliver, reading)
        raise JobError(f"it has sent no reading for {self.silence_s:g} s; {self.silence_advice}")

    async def _next_reading(self) -> Reading | None:
        return await self.off_loop(self.read, self.reading | None, self.period_s)

    def _reopen(self) -> None:
        with suppress(Exception):  # a device that has gone may refuse to close
            self.close()
        self.open()
