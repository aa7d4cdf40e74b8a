"""The interface of an arm with a gripper."""

from functools import partial

from ..core.errors import ConfigError
from ..core.messages.arm import JointState
from .examination import Check
from .person import Person
from .polled import EXCHANGE_S, Polled


class Arm(Polled[JointState]):
    """A hardware arm adds `write` to `open`, `read` and `close`, none of which may cut its torque.

    Servos share one bus and answer when asked, so `read` is called once a period, never beside a `write`.
    """

    section = "arm"
    reading = JointState
    _pending: tuple[tuple[float, ...], float] | None = None

    def write(self, q_rad: tuple[float, ...], width_m: float) -> None:
        """Send a setpoint. The first one powers the motors; they then hold the last."""
        raise NotImplementedError(f"{type(self).__name__} has no write()")

    def release(self) -> None:
        """Cut the open arm's torque. Only a person asks for this, who has been told to support the arm."""
        raise ConfigError(f"{type(self).__name__} has no release(); hold the arm and switch its power off")

    def calibrate(self, person: Person) -> list[Check]:
        """The steps of `zenrig calibrate arm`, and their results. It opens and closes the device itself."""
        raise ConfigError(f"{type(self).__name__} has no calibrate()")

    def command(self, q_rad: tuple[float, ...], width_m: float) -> None:
        """Pass a setpoint on without blocking. Behind a slow device only the newest is kept."""
        self._pending = (q_rad, width_m) if self.connected else None

    def _begin_reading(self) -> None:
        self._pending = None  # what was asked before a failure must not run after it
        super()._begin_reading()

    async def _next_reading(self) -> JointState | None:
        while await self.until(lambda: self._pending, self._read_due_s - self.now_s) and self._pending:
            setpoint, self._pending = self._pending, None
            await self.off_loop(partial(self.write, *setpoint), takes_s=EXCHANGE_S)
            if self.now_s >= self._read_due_s:
                break
        return await self._take_reading()
