"""The interface of a differential-drive base."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import wraps

from pydantic import ConfigDict

from ..core.errors import JobError
from ..core.messages.message import Record
from ..core.runtime.tasks import Sequence, resumable
from .driver import Driver

STOP = (0.0, 0.0)
WRITE_DEADLINE_S = 0.5


class WheelAngles(Record):
    """How far each wheel has turned, forwards positive. The drive node copes with resets and garbage."""

    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="constants")

    left_rad: float
    right_rad: float
    wraps_at_rad: float | None = None  # the counters' period, if they wrap


def _stopping_first(close: Callable[..., None]) -> Callable[..., None]:
    @wraps(close)
    def stop_and_close(base: "Base") -> None:
        with suppress(Exception):  # a device that has failed must still be released
            base.write(*STOP)
        close(base)

    return stop_and_close


class Base(Driver[WheelAngles]):
    """A hardware base adds `write` to `open`, `read` and `close`. A stop is written before each `close`."""

    section = "base"
    reading = WheelAngles
    period_s = 0.02
    write_error = ""  # why the last write failed
    _pending: tuple[float, float] | None = None
    _last = STOP
    _write_due_s = math.inf

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.close = _stopping_first(cls.close)

    def write(self, left_rps: float, right_rps: float) -> None:
        """Set the wheels' speeds in rad/s. It runs off the loop, beside `read`."""
        raise NotImplementedError(f"{type(self).__name__} has no write()")

    def command(self, left_rps: float, right_rps: float) -> None:
        """Pass speeds on without blocking. Behind a slow device only the newest are kept."""
        if self.now_s > self._write_due_s:
            self.write_error = f"a write has not returned for {WRITE_DEADLINE_S:g} s"
        if self.connected:
            self._pending = self._last = (left_rps, right_rps)
        elif self._last != STOP:  # a base that can't be read may still listen
            self._pending = self._last = STOP

    def start(self) -> Sequence | None:
        self.spawn(self._keep_writing())
        return super().start()

    @resumable
    async def _keep_writing(self) -> None:
        while True:
            self.bookmark(self._keep_writing)
            await self.until(lambda: self._pending)
            speeds, self._pending = self._pending or STOP, None
            self._write_due_s = self.now_s + WRITE_DEADLINE_S
            try:
                await self.off_loop(lambda speeds=speeds: self.write(*speeds))
                self.write_error = ""
            except JobError as error:
                self.write_error = str(error)
            self._write_due_s = math.inf
