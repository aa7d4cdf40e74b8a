"""The agent's side of its chat apps: what it sends unasked goes into their outboxes."""

from collections.abc import Callable
from pathlib import Path

from ...core.agent.chat_text import DIALECTS
from ...core.agent.circles import recipients
from ...core.errors import JobError
from ...core.messages.conversation import Outbound
from ...hal.outbox import Outbox
from .faculty import Faculty


class ChatApps(Faculty):
    on_halt: Callable[[], object] | None = None
    on_letter: Callable[[], object] | None = None

    async def start(self) -> None:
        store, apps = self.agent.store, self.agent.settings.chat_apps.apps

        def admit() -> None:
            for app in DIALECTS:
                Outbox(store, app).admit(apps[app].allow if app in apps else ())

        await self.agent.off_loop(admit)

    async def deliver(self, outbound: Outbound) -> None:
        store, apps = self.agent.store, recipients(outbound.thread, self.agent.settings.chat_apps)
        if not apps:
            return

        def put() -> None:
            files = [Path(one.path) for one in outbound.files]
            with store.writing():
                for app, people in apps.items():
                    Outbox(store, app).put(people, outbound.text, files)

        try:
            await self.agent.off_loop(put)
        except JobError as error:
            self.agent.warn(f"a message could not be kept for the chat apps: {error}")
        if self.on_letter:
            self.on_letter()

    def stopped(self) -> None:
        if self.on_halt:
            self.on_halt()

    paused = stopped
