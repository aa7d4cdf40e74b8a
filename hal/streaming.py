"""What real cameras share: every frame is taken off the device, and only the wanted ones are developed."""

import math
from typing import Annotated, Literal

from pydantic import Field

from ..core.errors import DeviceError, JobError
from ..core.messages.message import Record
from ..core.messages.sensors import Frame
from .cameras import ArmCamera
from .clock import DeviceClock

Pixels = Annotated[int, Field(ge=16, le=4096)]
Rate = Annotated[int, Field(ge=1, le=120)]
FileName = Annotated[str, Field(min_length=1, max_length=1024, pattern=r"^[^\x00]*$")]

MAX_BEHIND_S = 0.25  # a file that decodes too slowly plays slowly
MAX_GAP_S = 5.0  # in a file


class Shot(Record):
    """A frame that has been taken off the device, and not yet decoded."""

    stamp_s: float = 0.0  # on the device's or the file's clock; 0 if a device has none
    age_s: float = 0.0  # how long before that stamp it was exposed


Grabbed = Shot | Literal["end"] | None


class StreamingCamera(ArmCamera):
    """It writes `grab`, which is cheap, and `develop`, which decodes and aligns. Both run off the loop."""

    section = "camera"
    on_host_clock = True
    period_s = 1 / 30
    silence_s = 5.0  # the first frame takes a second or two
    silence_advice = "check its cable, and give it a USB port of its own or a lower size or rate"

    @property
    def from_file(self) -> bool:
        """A file gives frames as fast as it is asked, so it is paced by its stamps."""
        return False

    def grab(self) -> Grabbed:
        """Wait for the next frame, and keep the newest. None: there is none yet."""
        raise NotImplementedError

    def develop(self) -> Frame:
        """The frame that was grabbed last."""
        raise NotImplementedError

    def read(self) -> Frame | None:
        if (shot := self.grab()) == "end":
            raise DeviceError("its file has ended; set `loop: true` to play it again")
        return shot and self.develop().model_copy(update={"stamp_s": shot.stamp_s})

    async def _read_until_silent(self) -> None:
        clock, heard_s = DeviceClock(), self.now_s
        last_s, step_s, due_s = math.inf, self.period_s, self.now_s  # of a file
        while self.now_s - heard_s < self.silence_s:
            shot = await self.off_loop(self.grab, Grabbed, 0.001 if self.from_file else self.period_s)
            if shot is None:
                continue
            if shot == "end":
                self.info("the camera's file has ended; `loop: true` would play it again")
                await self.until(lambda: False)
                return
            if self.from_file:
                gap_s, last_s = shot.stamp_s - last_s, shot.stamp_s
                step_s = (
                    gap_s if 0 < gap_s < MAX_GAP_S else step_s
                )  # at a new lap, or in a file without stamps
                due_s = max(due_s + step_s, self.now_s - MAX_BEHIND_S)
                await self.sleep(due_s - self.now_s)
                stamp_s = self.now_s
            else:
                stamp_s = clock.capture_time_s(shot.stamp_s, self.now_s) - shot.age_s
            if self.wants(stamp_s):
                frame = await self.off_loop(self.develop, Frame)
                self._host.handle(self.deliver, frame.model_copy(update={"stamp_s": stamp_s}))
            heard_s = self.now_s
        raise JobError(f"it has sent no frame for {self.silence_s:g} s; {self.silence_advice}")
