"""The server's hold on a robot that may start, stop and start anew at any time."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any

from ...core.errors import ZenrigError
from ...core.runtime.home import RunFolder, find_stack
from ...core.skills.client import Connection, offered_by
from ...core.skills.registry import Operator, Skill

POLL_S = 0.1
REPEAT_S = 5.0  # clients give up on a call that reports no progress


class Joined:
    """One run of a stack. All that is sent to it has the origin "model"."""

    def __init__(self, folder: RunFolder, status: dict[str, Any]) -> None:
        self.folder, self._first = folder, status
        self.connection = Connection(folder, "model")
        self.emergency = Connection(folder, "model")  # a user's skill that blocks can't hold up an e-stop

    @property
    def alive(self) -> bool:
        return (self.folder.read_status() or {}).get("pid") == self._first["pid"]

    @property
    def status(self) -> dict[str, Any]:
        return self.folder.read_status() or self._first

    @cached_property
    def skills(self) -> dict[str, Skill]:
        """This imports the user's code, so call it off the event loop."""
        return offered_by(self._first)

    async def run(
        self,
        sequence: Callable[[Operator], Awaitable[Any]],
        report: Callable[[str], Awaitable[None]],
        *,
        urgent: bool = False,
    ) -> Any:
        """Cancelling the caller cancels the sequence, and so its goal."""
        news, said, said_s = ["under way"], "under way", time.monotonic()
        order = (self.emergency if urgent else self.connection).begin(sequence, news.append)
        outcome = asyncio.wrap_future(order.outcome)
        try:
            while self.alive and not outcome.done():
                if news[-1] != said or time.monotonic() > said_s + REPEAT_S:
                    said, said_s = news[-1], time.monotonic()
                    await report(said)
                await asyncio.wait([outcome], timeout=POLL_S)
            if not self.alive and (not outcome.done() or outcome.exception()):
                raise ZenrigError(f"{self.folder.name} was shut down or restarted during the call")
            return outcome.result()
        finally:
            if outcome.cancel():
                order.cancel()

    def close(self) -> None:
        self.connection.close()
        self.emergency.close()


class Link:
    """With no name it takes the only robot that runs, and keeps to it: orders never pass to another."""

    def __init__(self, name: str | None) -> None:
        self._name, self._lock = name, asyncio.Lock()
        self.joined: Joined | None = None

    async def join(self) -> Joined:
        async with self._lock:
            if self.joined and self.joined.alive:
                return self.joined
            return await asyncio.to_thread(self._join_anew)

    def close(self) -> None:
        joined, self.joined = self.joined, None
        if joined:
            joined.close()

    def _join_anew(self) -> Joined:
        self.close()
        folder, status = find_stack(self._name)
        self._name, self.joined = folder.name, Joined(folder, status)
        return self.joined
