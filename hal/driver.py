"""What every driver shares: a device that is read off the loop and reopened when it fails."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, Generic, TypeVar

from ..core.errors import JobError
from ..core.runtime.node import Part
from ..core.runtime.tasks import Sequence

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
    connected = False

    def open(self) -> None:
        """Connect to the device, or raise an error that says what is wrong."""

    def read(self) -> Reading:
        """Wait for the next reading."""
        raise NotImplementedError(f"{type(self).__name__} has no read()")

    def start(self) -> Sequence | None:
        return self._keep_reading()

    async def _keep_reading(self) -> None:
        opened, reported = False, ""
        while True:
            try:
                await self.off_loop(self._reopen if opened else self.open)
                opened = self.connected = True
                while True:
                    reading = await self.off_loop(self.read, self.reading, self.period_s)
                    self._host.handle(self.deliver, reading)
            except JobError as error:
                self.connected = False
                if str(error) != reported:
                    reported = str(error)
                    self.warn(f"the {self.section} failed: {error}; trying to reopen it")
                await self.sleep(REOPEN_DELAY_S)

    def _reopen(self) -> None:
        with suppress(Exception):  # a device that has gone may refuse to close
            self.close()
        self.open()
