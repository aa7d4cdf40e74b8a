"""What lets a simulator outlive its own process."""

from ...core.errors import JobError
from ...core.messages.message import Record
from ...core.runtime.node import Node, Saved
from ...core.runtime.tasks import resumable

SAVE_PERIOD_S, RETRY_S = 0.25, 10.0


class Lasting(Node):
    def snapshot(self) -> Record:
        raise NotImplementedError

    async def keep_saving(self) -> None:
        await self._save_after(await self._save())

    async def last_saved(self, schema: type[Saved]) -> Saved | None:
        """None at the node's first start."""
        try:
            return await self.recall("world", schema) if self.restarts else None
        except JobError as error:
            self.warn(f"the robot is back at the start, since its last pose is unreadable: {error}")
            return None

    @resumable
    async def _save_after(self, wait_s: float) -> None:
        while True:
            self.bookmark(self._save_after, wait_s)
            await self.sleep(wait_s)
            wait_s = await self._save()

    async def _save(self) -> float:
        """Gives the time until the next."""
        try:
            await self.remember("world", self.snapshot())
        except JobError as error:
            self.warn(f"a restart would now move the robot back: {error}")
            return RETRY_S
        return SAVE_PERIOD_S
