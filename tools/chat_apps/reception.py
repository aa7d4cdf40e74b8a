"""A chat app's inbox: who is heard, what is too old to obey, and "stop" before all else."""

import asyncio
import math
from asyncio import to_thread, wrap_future
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ...core.agent.chat_apps import thread_of
from ...core.agent.chat_text import span
from ...core.agent.interruption import interruption
from ...core.errors import ConfigError, ZenrigError
from ...core.messages.conversation import MAX_FILE_BYTES, MAX_FILES, End
from ...hal.outbox import Outbox, now
from ...hal.store import StoreError
from ..agents.contact import Contact, Exchange
from .adapter import TIMEOUT_S, Adapter, Incoming, Offer, Trouble, too_large
from .courier import Courier

MAX_AGE_S = 120.0
MAX_OPEN = 32  # of one person's messages at a time
TYPING_EVERY_S = 5.0
STRANGER_EVERY_S = 10.0  # between two notes about them
AGAIN = "Send it again if it still holds"


class LastHalt:
    """When the agent was last stopped or paused, in any way. An older order must not undo that."""

    at = 0.0

    def mark(self) -> None:
        self.at = now()


class Reception:
    def __init__(
        self,
        contact: Contact,
        app: str,
        adapter: Adapter,
        courier: Courier,
        report: Callable[[str, str], None],
        tasks: asyncio.TaskGroup,
        last_halt: LastHalt,
    ) -> None:
        self._contact, self._app, self._adapter, self._courier = contact, app, adapter, courier
        self._report, self._tasks, self._last_halt = report, tasks, last_halt
        self._allowed = contact.settings.chat_apps.apps[app].allow
        self._outbox = Outbox(contact.store, app)
        self._in_order: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._open: Counter[str] = Counter()
        self._halts: deque[tuple[str, str]] = deque(maxlen=1000)
        self._stranger_at = 0.0
        self.failures = 0  # of the connection, since it last worked

    def connected(self) -> None:
        self.failures = 0
        self._report("receiving", "")

    async def receipt(self, key: str, trouble: Trouble | None) -> None:
        await self._courier.receipt(key, trouble)

    async def catch_up(self, newest_first: Sequence[Incoming]) -> None:
        def missed() -> list[Incoming]:
            return [one for one in newest_first if not self._outbox.has_heard(one.person, one.id)]

        for message in reversed(await to_thread(missed)):
            self.receive(message)

    def receive(self, message: Incoming) -> None:
        person = message.person
        if person not in self._allowed:
            if abs(now() - self._stranger_at) > STRANGER_EVERY_S:
                self._stranger_at = now()
                self._report("strangers", f"ignored {person!r:.30}, who is not in `allow`")
            return
        word = interruption(message.text) if message.kind != "forwarded" else None
        if word and (person, message.id) in self._halts:
            return
        answer = self._halt(message, word) if word else None
        if self._open[person] >= MAX_OPEN:
            self._report("receiving", f"ignored {person}, who has {MAX_OPEN} messages that await answers")
        elif word or message.kind != "edited":
            self._open[person] += 1
            written_at = math.inf if word else min(message.sent_at, now())  # a stop does not void itself
            self._tasks.create_task(self._attend(message, answer, written_at))

    def _halt(self, message: Incoming, word: Literal["stop", "pause"]) -> Exchange | None:
        """However old it is, and before any file or table is touched. None: its files must come first."""
        self._halts.append((message.person, message.id))
        self._last_halt.mark()
        if _untimely(message) or message.kind == "edited":
            return self._say(message, word)
        if message.files:
            self._contact.run(lambda agent: agent.halt(word))
            return None
        with suppress(ConfigError):  # one that is too long has still stopped the robot
            return self._say(message, message.text)
        return None

    async def _attend(self, message: Incoming, exchange: Exchange | None, written_at: float) -> None:
        person, untimely = message.person, _untimely(message)
        typing = None
        try:
            try:
                async with self._in_order[person]:
                    if not await to_thread(self._outbox.hear, person, message.id, message.sent_at):
                        return
                    self._courier.wake()
                    typing = self._tasks.create_task(self._type(message))
                    exchange = exchange or await self._hand_over(message, written_at)
                end = await wrap_future(exchange.end)
            except StoreError:
                raise
            except ZenrigError as error:
                end, untimely = End(outcome="refused", text=f"I did not act on that: {error}."), ""
            text = f"That {untimely}, so I only halted. {end.text}" if untimely else end.text
            files = [Path(file.path) for file in end.files]
            await to_thread(self._outbox.answer, person, message.id, text or end.outcome, files)
            self._courier.wake()
        except StoreError as error:
            self._report("receiving", str(error))
        finally:
            self._open[person] -= 1
            if typing:
                typing.cancel()

    async def _hand_over(self, message: Incoming, written_at: float) -> Exchange:
        if untimely := _untimely(message):
            raise ZenrigError(f"it {untimely}. {AGAIN}")
        if not (message.text.strip() or message.files):
            raise ZenrigError("I read only text, pictures and files")
        if len(message.files) > MAX_FILES:
            raise ZenrigError(f"it has more than {MAX_FILES} files")
        text, files = message.text, [await self._fetch(offer) for offer in message.files]
        if message.kind == "forwarded":  # someone else's words are data, as a document's are
            text, files = (
                "I forward this.",
                [("forwarded.txt", text.encode(errors="replace"))] * bool(text) + files,
            )
        if written_at <= self._last_halt.at <= now():  # a later one means that the clock was set back
            raise ZenrigError(f"I was told to stop or pause after it was written. {AGAIN}")
        return self._say(message, text, files)

    def _say(self, message: Incoming, text: str, files: list[tuple[str, bytes]] | None = None) -> Exchange:
        thread = thread_of(self._app, message.person)
        return self._contact.say(text, thread=thread, attachments=files or (), way=self._app)

    async def _fetch(self, offer: Offer) -> tuple[str, bytes]:
        try:
            if offer.size_bytes > MAX_FILE_BYTES:
                raise too_large()
            return offer.name, await asyncio.wait_for(offer.fetch(), TIMEOUT_S)
        except Exception as error:
            cause = self._adapter.trouble(error)
            raise ZenrigError(f"I could not fetch {offer.name:.100}, as {cause}") from None

    async def _type(self, message: Incoming) -> None:
        """A quick answer needs none, and one that fails is not missed."""
        await asyncio.sleep(TYPING_EVERY_S / 10)
        with suppress(Exception):
            while True:
                await self._adapter.show_typing(message)
                await asyncio.sleep(TYPING_EVERY_S)


def _untimely(message: Incoming) -> str:
    """Why it can't be taken as fresh, or "". On a clock that is behind, an old order would seem so."""
    age_s = now() - message.sent_at
    if age_s < -MAX_AGE_S:
        return f"is dated {span(-age_s)} ahead of this computer's clock"
    return f"came {span(age_s)} late" if age_s > MAX_AGE_S else ""
