"""A sensor that talks all the time on a serial port, and how old its words are."""

from typing import Any, ClassVar, TypeVar

from ...core.messages.message import Message
from ..driver import Driver
from ..link import MAX_BACKLOG_BYTES, Link, SerialParams

Stamped = TypeVar("Stamped", bound=Message)

WAIT_S = 0.05
# Linux holds 4095 unread bytes for a terminal. Beyond that it may drop the new ones and keep the old.
BACKLOG_BYTES = 4000


class Stream(Driver[Stamped]):
    """`read` stamps a reading with minus its age, and the loop puts that on the host's clock."""

    Params: ClassVar[Any] = SerialParams
    baud: ClassVar[int]
    period_s = 0.02
    link: Link | None = None

    def open(self) -> None:
        self.link = Link(self.port, self.baud, WAIT_S)
        self.forget()

    def close(self) -> None:
        if self.link:
            self.link.close()

    def forget(self) -> None:
        """The next bytes don't follow on from the last."""
        raise NotImplementedError

    def fresh_bytes(self, wanted: int) -> bytes:
        """What has come, after a short wait for `wanted` bytes. The last of them was sent just now."""
        data = self.link.read(min(wanted, BACKLOG_BYTES // 2)) if self.link else b""
        if self.link and len(data) >= BACKLOG_BYTES:
            self.link.read(MAX_BACKLOG_BYTES)  # it waits, for what the kernel has yet to hand over
            self.forget()
            return b""
        return data

    async def _next_reading(self) -> Stamped | None:
        asked_s = self.now_s
        if (reading := await super()._next_reading()) is None:
            return None
        # If this process was held up, the bytes may have been read before that.
        read_s = min(self.now_s, asked_s + 2 * WAIT_S)
        return reading.model_copy(update={"stamp_s": max(read_s + reading.stamp_s, 1e-9)})
