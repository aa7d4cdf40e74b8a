"""Takes the letters of an outbox to a chat app, in order for each person, until they arrive."""

import asyncio
from asyncio import to_thread
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from ...core.agent.chat_text import span
from ...hal.outbox import Letter, Outbox, not_sent, now
from ...hal.store import StoreError
from .adapter import TIMEOUT_S, Adapter, Trouble

FIRST_WAIT_S, MAX_WAIT_S = 1.0, 300.0
LATE_S = 600.0  # after this a text says how old it is, since the app shows only when it came


def backoff_s(failures: int, most_s: float, factor: int = 2) -> float:
    return min(FIRST_WAIT_S * factor ** min(failures, 20), most_s)


class Courier:
    def __init__(self, adapter: Adapter, outbox: Outbox, report: Callable[[str, str], None]) -> None:
        """`report` takes a subject and what is wrong with it, or "" once nothing is."""
        self._adapter, self._outbox, self._report = adapter, outbox, report
        self._news: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def wake(self) -> None:
        for news in self._news.values():
            news.set()

    async def serve(self, person: str) -> None:
        """Each person has a queue, so that one who can't be reached holds up nobody else."""
        news, loop, quiet_until = self._news[person], asyncio.get_running_loop(), 0.0
        with suppress(StoreError):
            await to_thread(self._outbox.hurry, person)  # a restart may have mended the cause
        while True:
            await asyncio.sleep(quiet_until - loop.time())  # no news shortens what the service asked for
            news.clear()
            try:
                wait_s, asked_s = await self._step(person)
            except StoreError as error:
                self._report(f"sending to {person}", str(error))
                wait_s, asked_s = (
                    0.0,
                    MAX_WAIT_S,
                )  # a letter that can't be struck off would be sent without end
            quiet_until = loop.time() + asked_s
            with suppress(TimeoutError):
                async with asyncio.timeout(min(wait_s, MAX_WAIT_S)):
                    await news.wait()

    async def _step(self, person: str) -> tuple[float, float]:
        """How long until there may be more to do, and how long the service wants to be left alone."""
        if not (letter := await to_thread(self._outbox.next, person)):
            return MAX_WAIT_S, 0
        if 0 < (early_s := letter.due_at - now()) <= MAX_WAIT_S:  # more means that the clock was set
            return early_s, 0
        try:
            async with asyncio.timeout(TIMEOUT_S):
                await self._check_window(person)
                await self._send(letter)
        except Exception as error:
            await self._failed(letter, trouble := self._adapter.trouble(error))
            return 0, trouble.after_s
        await to_thread(self._outbox.sent if self._adapter.confirms else self._outbox.remove, letter)
        self._report(f"sending to {person}", "")
        return 0, 0

    async def _check_window(self, person: str) -> None:
        window_s = self._adapter.window_s
        if window_s is None or await to_thread(self._outbox.silence_s, person) < window_s:
            return
        closed = f"messages wait, since they have not written in the last {span(window_s)}"
        if await to_thread(self._outbox.uninvited_s, person) > window_s:
            try:
                await self._adapter.invite(person)
            except Exception as error:
                raise Trouble(f"{closed}; {self._adapter.trouble(error)}") from None
            await to_thread(self._outbox.invited, person)
        raise Trouble(closed)

    async def _send(self, letter: Letter) -> None:
        if letter.content is not None:
            return await self._adapter.send_file(letter, letter.content)
        age_s = now() - letter.made_at
        note = f"(Written {span(age_s)} ago)\n" if age_s > LATE_S else ""
        await self._adapter.send_text(letter, note + self._outbox.dialect.plain(letter.text))

    async def receipt(self, key: str, trouble: Trouble | None) -> None:
        if letter := await to_thread(self._outbox.letter, key):
            await (self._failed(letter, trouble) if trouble else to_thread(self._outbox.remove, letter))
            self.wake()

    async def _failed(self, letter: Letter, trouble: Trouble) -> None:
        self._report(f"sending to {letter.person}", str(trouble))
        if trouble.remedy == "person":
            await to_thread(self._outbox.shut_out, letter.person)
        if trouble.remedy != "drop":
            wait_s = backoff_s(letter.attempts, MAX_WAIT_S, self._adapter.backoff)
            await to_thread(self._outbox.postpone, letter, wait_s)
        elif letter.content is None:
            await to_thread(self._outbox.remove, letter)
        else:
            await to_thread(self._outbox.replace, letter, not_sent(letter.text, str(trouble)))
