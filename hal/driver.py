"""What every driver shares: a device that is read off the loop and reopened when it fails."""

import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

from ..core.errors import DeviceError, JobError
from ..core.messages import topics
from ..core.messages.motion import DeviceReport
from ..core.runtime.node import Part
from ..core.runtime.tasks import Sequence, resumable
from .examination import Check

Reading = TypeVar("Reading")
T = TypeVar("T")

REOPEN_DELAY_S = 1.0
WATCH_S = 0.5
STUCK_S = 5.0  # for a hung call to return once its device is closed
EMULATOR_LOOKS = 40
MAX_REST_S = 0.01
MAX_CAUSE = 1000  # characters
NO_READING_YET = "it has sent no reading yet"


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
    opening_s: float = 20.0  # an `open` that lasts longer has hung
    reading_s: float = 5.0  # and so has a `read`
    essential = True  # False: the robot is ready without it, so its trouble is only logged
    connected = has_opened = False
    trouble = ""  # why it failed, from then until its next reading
    _call: tuple[str, float, float] | None = None  # the one under way: what it does, its limit, its start
    _hung = False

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

    @property
    def device(self) -> str:
        """What people call it: its key in `robot.devices`."""
        return self.robot.device_name(self.section, self.name)

    def start(self) -> Sequence | None:
        self._troubles = self._host.troubles if self.essential else {}
        self._troubles[self.device] = NO_READING_YET
        self.spawn(self._keep_watch())
        return self._open_and_read()

    async def _await_emulator(self) -> None:
        """Live, it starts at the same moment as this node, and has yet to make its terminal."""
        for _ in range(EMULATOR_LOOKS):
            if await self.off_loop(lambda: not (port := Path(self.port)).is_absolute() or port.exists()):
                return
            await self.sleep(WATCH_S / 10)

    async def _open_and_read(self) -> None:
        if self.robot.emulated and f"{self.section}_emulator" in self.robot.nodes:
            await self._await_emulator()
        await self._keep_reading("open")

    @resumable
    async def _keep_reading(self, due: Literal["open", "read", "reopen"]) -> None:
        while True:
            self.bookmark(self._keep_reading, due)
            try:
                if due == "read":
                    await self._read_once()
                    continue
                if due == "reopen":  # an `open` that failed halfway may hold the port too
                    await self.sleep(REOPEN_DELAY_S)
                opening = self.open if due == "open" else self._reopen
                await self._in_time("opening", self.opening_s, self.off_loop(opening))
                self.has_opened = self.connected = True
                self._begin_reading()
                due = "read"
            except JobError as error:
                self._fail(str(error))
                due = "reopen"

    def _begin_reading(self) -> None:
        self._heard_s = self.now_s

    async def _read_once(self) -> None:
        if self.now_s - self._heard_s >= self.silence_s:
            raise JobError(f"it has sent no reading for {self.silence_s:g} s; {self.silence_advice}")
        rested_s = self.now_s + min(self.period_s / 4, MAX_REST_S)
        if (reading := await self._in_time("reading", self.reading_s, self._next_reading())) is not None:
            self._heard_s = self.now_s
            if self.device in self._troubles:
                self._recover()
            self._host.handle(self.deliver, reading)
        elif self.now_s < rested_s:  # a `read` that never waits would take a whole core
            await self.sleep(rested_s - self.now_s)

    async def _next_reading(self) -> Reading | None:
        return await self.off_loop(self.read, self.reading | None, self.period_s)

    async def _in_time(self, doing: str, limit_s: float, call: Awaitable[T]) -> T:
        """What a call gives after it was found to hang is too old to use."""
        self._call, self._hung = (doing, limit_s, self.now_s), False
        try:
            result = await call
        finally:
            self._call = None
        if self._hung:
            raise JobError(self.trouble)
        return result

    @resumable
    async def _keep_watch(self) -> None:
        while True:
            self.bookmark(self._keep_watch)
            await self.sleep(WATCH_S)
            if self.trouble:
                self._report()
            if self._call:
                self._check_call(*self._call)

    def _check_call(self, doing: str, limit_s: float, began_s: float) -> None:
        """No thread can be ended. Closing the device frees most; for the rest the node must restart."""
        if self._hung and self.now_s - began_s > limit_s + STUCK_S:
            raise DeviceError(f"the {self.device}'s driver is stuck: {self.trouble}")
        if not self._hung and self.now_s - began_s > limit_s:
            self._hung = True
            self._fail(f"{doing} it has hung for {limit_s:g} s; unplug it and plug it in again")
            self.spawn(self.off_loop(self._release))

    def _fail(self, cause: str) -> None:
        self.connected, cause = False, cause[:MAX_CAUSE]
        if cause != self.trouble:
            self.trouble = self._troubles[self.device] = cause
            self.warn(f"the {self.device} failed: {cause}; trying to reopen it")
            self._report()

    def _recover(self) -> None:
        """On a reading, since a port opens just as well with a dead device behind it."""
        del self._troubles[self.device]
        if self.trouble:
            self.trouble = ""
            self.info(f"the {self.device} is back")
            self._report()

    def _report(self) -> None:
        if self.essential:
            self.publish(topics.DEVICES, DeviceReport(device=self.device, cause=self.trouble))

    def _release(self) -> None:
        with suppress(Exception):  # a device that has gone may refuse to close
            self.close()

    def _reopen(self) -> None:
        self._release()
        self.open()
