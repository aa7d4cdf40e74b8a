"""What real cameras share: every frame is taken off the device, and only the wanted ones are developed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from ..core.errors import DeviceError, JobError
from ..core.messages.message import Record
from ..core.messages.sensors import Frame
from .cameras import ArmCamera
from .clock import LATE_S, DeviceClock

T = TypeVar("T")
Pixels = Annotated[int, Field(ge=16, le=4096)]
Rate = Annotated[int, Field(ge=1, le=120)]
FileName = Annotated[str, Field(min_length=1, max_length=1024, pattern=r"^[^\x00]*$")]

FILE_S = 0.001  # how long a file's frame takes in lock-step
MAX_BEHIND_S = 0.1  # a file that falls further behind does not catch up
MAX_BACKLOG = 4  # frames that wait in a device's buffers after this process was held up
MAX_GAP_S = 5.0  # in a file
FILE_ENDED = "its file has ended; set `loop: true` to play it again"


class Shot(Record):
    """A frame that has been taken off the device, and not yet decoded."""

    stamp_s: float = 0.0  # on the device's or the file's clock; 0 if a device has none
    age_s: float = 0.0  # how long before that stamp it was exposed


Grabbed = Shot | Literal["end"] | None


@dataclass
class Pace:
    """Plays a file at its own rate. At a new lap, or where stamps are missing, the last step is repeated."""

    step_s: float
    due_s: float
    stamp_s: float = math.inf

    def due(self, stamp_s: float, now_s: float) -> float:
        if 0 < stamp_s - self.stamp_s < MAX_GAP_S:
            self.step_s = stamp_s - self.stamp_s
        self.stamp_s, self.due_s = stamp_s, self.due_s + self.step_s
        if self.due_s < now_s - MAX_BEHIND_S:
            self.due_s = now_s
        return self.due_s


class StreamingCamera(ArmCamera):
    """It writes `grab`, which is cheap, and `develop`, which decodes and aligns. Both run off the loop."""

    on_host_clock = True
    period_s = 1 / 30
    silence_s = 5.0  # the first frame takes a second or two
    silence_advice = "check its cable, and give it a USB port of its own or a lower size or rate"
    ended = False  # its file has

    @property
    def from_file(self) -> bool:
        """A file gives frames as fast as it is asked, so it is paced by its stamps."""
        return False

    def grab(self) -> Grabbed:
        """Wait for the next frame, and keep the newest. None: there is none yet."""
        raise NotImplementedError

    def develop(self) -> Frame | None:
        """The frame that was grabbed last. None: it came damaged."""
        raise NotImplementedError

    def read(self) -> Frame | None:
        if (shot := self.grab()) == "end":
            raise DeviceError(FILE_ENDED)
        if shot is None or (frame := self.develop()) is None:
            return None
        return frame.model_copy(update={"stamp_s": 0.0 if self.from_file else shot.stamp_s})

    def _begin_reading(self) -> None:
        super()._begin_reading()
        self._clock, self._pace = DeviceClock(), Pace(self.period_s, self.now_s)
        self._late = 0  # frames in a row

    async def _read_once(self) -> None:
        if self.ended:
            await self.until(lambda: False)
        if self.now_s - self._heard_s >= self.silence_s:
            raise JobError(f"it has sent no frame for {self.silence_s:g} s; {self.silence_advice}")
        shot = await self._ask(self.grab, Grabbed, FILE_S if self.from_file else self.period_s)
        if shot is None:
            return
        if shot == "end":
            self.ended = True
            self.info(f"the {self.device}'s file has ended; `loop: true` would play it again")
            return
        if self.from_file:
            await self.sleep(self._pace.due(shot.stamp_s, self.now_s) - self.now_s)
            stamp_s = self.now_s
        else:
            stamp_s = self._clock.capture_time_s(shot.stamp_s, self.now_s) - shot.age_s
            self._late = self._late + 1 if self._clock.delay_s > LATE_S else 0
            if 0 < self._late <= MAX_BACKLOG:  # any more are late for good, and go out with their true age
                return
        if self.wants(stamp_s):
            if (frame := await self._ask(self.develop, Frame | None)) is None:
                return
            self._host.handle(self.deliver, frame.model_copy(update={"stamp_s": stamp_s}))
        if self.device in self._troubles:
            self._recover()
        self._heard_s = self.now_s

    async def _ask(self, work: Callable[[], T], returns: Any, takes_s: float = 0.0) -> T:
        return await self._in_time("reading", self.reading_s, self.off_loop(work, returns, takes_s))
