"""The owner's stop or pause. A new stack knows of none, so the agent keeps it and gives it again."""

import math
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Literal

from ...core.errors import GoalFailed, JobError
from ...core.messages import topics
from ...core.messages.motion import Halt, SafetyStatus
from ...core.runtime.heeding import STATUS_S, halt_of
from ...core.skills.halting import ask_gate
from ...hal.store import Tables
from .faculty import Faculty

if TYPE_CHECKING:
    from .node import HostedAgent

TABLES = Tables("halts", {1: "CREATE TABLE kept_halts (robot TEXT PRIMARY KEY, word TEXT)"})
RETRY_S = 5.0  # after the disk has failed

Word = Literal["stop", "pause"]


class KeptHalt(Faculty):
    def __init__(self, agent: "HostedAgent") -> None:
        super().__init__(agent)
        self._robot = agent.settings.robot
        self._word: Word | None = None
        self._asked_s = -math.inf
        self._outdated: Halt | None = None  # what the gate shows until it has heard the word
        if self._robot:
            agent.listen(topics.SAFETY).handlers.append(self._heed)

    async def start(self) -> None:
        def read() -> Word | None:
            with self.agent.store.use(TABLES).reading() as db:
                row = db.execute("SELECT word FROM kept_halts WHERE robot = ?", (self._robot,)).fetchone()
            return row and row[0]

        if self._robot:
            self.agent.spawn(self._give_again())
            if stored := await self.agent.off_loop(read, Word | None):
                self._add(stored)
            self.agent.spawn(self._keep_stored(stored))

    def keep(self, word: Word) -> None:
        """It is on its way to the gate, which may be down."""
        self._add(word)
        self._asked_s, self._outdated = self.agent.now_s, halt_of(self.agent)

    @property
    def is_owed(self) -> bool:
        """Whether the gate has yet to show it."""
        if not self._word:
            return False
        halt = halt_of(self.agent)
        is_mine = halt and halt.origin == "person" and halt.via in ("", self.agent.name)
        return not (halt and is_mine and halt.action in ("stop", self._word))

    def _add(self, word: Word) -> None:
        self._word = "stop" if self._word == "stop" else word

    def _heed(self, status: SafetyStatus) -> None:
        halt = status.halt
        if not halt or halt.origin != "person" or halt == self._outdated:
            return
        self._outdated = None
        if halt.action != "stop" and halt.action != "pause":
            self._word = None
        elif halt.via == self.agent.name:
            self._add(halt.action)

    async def _give_again(self) -> None:
        agent, safety = self.agent, self.agent.listen(topics.SAFETY)
        while True:
            await agent.until(
                lambda: self.is_owed and safety.fresh and agent.now_s > self._asked_s + STATUS_S
            )
            if safety.latest:  # it may have been ended while the host was down
                self._heed(safety.latest)
            if word := self._word:
                self.keep(word)
                with suppress(GoalFailed):  # it is still owed
                    await ask_gate(agent, word, "person", agent.name)

    async def _keep_stored(self, stored: Word | None) -> None:
        def write(word: Word | None) -> Word | None:
            with self.agent.store.writing() as db:
                db.execute("REPLACE INTO kept_halts VALUES (?, ?)", (self._robot, word))
            return word

        while True:
            await self.agent.until(lambda stored=stored: self._word != stored)
            try:
                stored = await self.agent.off_loop(partial(write, self._word), Word | None)
            except JobError as error:
                self.agent.warn(f"a restart may lose a stop or pause, or bring one back: {error}")
                await self.agent.sleep(RETRY_S)
