"""The interface of a differential-drive base."""

from pydantic import ConfigDict

from ..core.errors import JobError
from ..core.messages.message import Record
from ..core.runtime.tasks import Sequence
from .driver import Driver


class WheelAngles(Record):
    """How far each wheel has turned, forwards positive. The drive node copes with resets and garbage."""

    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="constants")

    left_rad: float
    right_rad: float
    wraps_at_rad: float | None = None  # the counters' period, if they wrap


class Base(Driver[WheelAngles]):
    """A hardware base adds `write` to `open`, `read` and `close`. Its `close` must stop the wheels."""

    section = "base"
    reading = WheelAngles
    period_s = 0.02
    _pending: tuple[float, float] | None = None

    def write(self, left_rps: float, right_rps: float) -> None:
        """Set the wheels' speeds in rad/s. It runs off the loop, beside `read`."""
        raise NotImplementedError(f"{type(self).__name__} has no write()")

    def command(self, left_rps: float, right_rps: float) -> None:
        """Pass speeds on without blocking. Behind a slow device only the newest are kept."""
        self._pending = (left_rps, right_rps) if self.connected else None

    def start(self) -> Sequence | None:
        self.spawn(self._keep_writing())
        return super().start()

    async def _keep_writing(self) -> None:
        while True:
            await self.until(lambda: self._pending)
            speeds, self._pending = self._pending or (0.0, 0.0), None
            try:
                await self.off_loop(lambda speeds=speeds: self.write(*speeds))
            except JobError as error:
                self.warn(f"the base refused a command: {error}")
                await self.sleep(0.2)
