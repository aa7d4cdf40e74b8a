"""Keeps an agent connected to its chat apps, on a thread beside the agent's own loop."""

import asyncio
import logging
import threading
from asyncio import to_thread
from collections.abc import Iterator
from contextlib import aclosing, contextmanager, suppress
from functools import partial
from importlib import import_module

from ...core.agent.chat_text import DIALECTS
from ...core.errors import ZenrigError, missing_extra
from ...hal.outbox import Outbox
from ...hal.secrets import hide
from ...nodes.hosted.chat_apps import ChatApps
from ...nodes.hosted.node import HostedAgent
from ..agents.contact import Contact
from .adapter import Adapter
from .courier import Courier, backoff_s
from .reception import LastHalt, Reception

RECONNECT_S = 15.0  # the longest wait, since "stop" can't arrive meanwhile
RESTART_S = 30.0  # after a secret or a library was missing
CLOSE_S = 2.0
CUT_OFF = "I was restarted before I had answered you, and I have not taken that up again."
LIBRARIES = ("telegram", "discord", "pywa", "pywa_async", "httpx", "httpcore", "aiohttp.server")


@contextmanager
def chat_apps(contact: Contact) -> Iterator[None]:
    if not contact.settings.chat_apps.apps:
        yield
        return
    for library in LIBRARIES:  # their logs quote messages and tokens; what matters is reported from here
        logging.getLogger(library).setLevel(logging.CRITICAL)
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop, closing = runner.get_loop(), asyncio.Event()

    def run() -> None:
        with runner:
            runner.run(_Bridge(contact, loop).run(closing))

    thread = threading.Thread(target=run, name=f"{contact.name}'s chat apps", daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(closing.set)
        thread.join()


class _Bridge:
    def __init__(self, contact: Contact, loop: asyncio.AbstractEventLoop) -> None:
        self._contact, self._loop, self._apps = contact, loop, contact.settings.chat_apps.apps
        self._couriers: dict[str, Courier] = {}
        self._warnings: dict[tuple[str, str], str] = {}
        self._last_halt = LastHalt()

    async def run(self, closing: asyncio.Event) -> None:
        self._contact.post(self._hook)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._keep_up(app)) for app in self._apps]
            await closing.wait()
            for task in tasks:
                task.cancel()
            while (await asyncio.wait(tasks, timeout=CLOSE_S))[1]:  # a library may swallow a cancellation
                for task in asyncio.all_tasks() - {asyncio.current_task()}:
                    task.cancel()

    def _hook(self, agent: HostedAgent) -> None:
        faculty = agent.faculty(ChatApps)
        faculty.on_letter, faculty.on_halt = self._wake, self._last_halt.mark

    def _wake(self) -> None:
        with suppress(RuntimeError):  # the loop has closed, and the letter waits for the next
            for courier in [*self._couriers.values()]:
                self._loop.call_soon_threadsafe(courier.wake)

    async def _keep_up(self, app: str) -> None:
        while True:
            try:
                await self._serve(app)
            except* Exception as errors:
                error = errors.exceptions[0]
                self._report(app, "", str(error) if isinstance(error, ZenrigError) else repr(error))
            await asyncio.sleep(RESTART_S)

    async def _serve(self, app: str) -> None:
        people, report = set(self._apps[app].allow), partial(self._report, app)
        outbox = await to_thread(Outbox, self._contact.store, app)
        await to_thread(outbox.admit, people)
        await to_thread(outbox.answer_the_rest, CUT_OFF)
        async with aclosing(await to_thread(self._adapter, app)) as adapter, asyncio.TaskGroup() as tasks:
            report("", "" if people else "`allow` is empty, so everyone is ignored")
            courier = self._couriers[app] = Courier(adapter, outbox, report)
            for person in people:
                tasks.create_task(courier.serve(person))
            reception = Reception(self._contact, app, adapter, courier, report, tasks, self._last_halt)
            while True:
                asked_s = 0.0
                try:
                    await adapter.listen(reception)
                except Exception as error:
                    asked_s = (trouble := adapter.trouble(error)).after_s
                    report("receiving", str(trouble))
                await asyncio.sleep(max(asked_s, backoff_s(reception.failures, RECONNECT_S)))
                reception.failures += 1

    def _adapter(self, app: str) -> Adapter:
        title = DIALECTS[app].title
        try:
            module = import_module(f".{app}", __package__)
        except ImportError:
            raise missing_extra(title, app) from None
        return getattr(module, title)(self._apps[app])

    def _report(self, app: str, subject: str, problem: str) -> None:
        """Each subject has one warning at most, in the log and in `zenrig agents list`, until it is over."""
        new = problem and hide(f"{DIALECTS[app].title}{subject and ', '}{subject}: {problem}")
        old, self._warnings[app, subject] = self._warnings.get((app, subject), ""), new

        def replace(agent: HostedAgent) -> None:
            agent.warnings = tuple(one for one in agent.warnings if one != old)
            if new:
                agent.warn(new)

        if new != old:
            self._contact.post(replace)
