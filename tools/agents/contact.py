"""The one interface of every way in. It is safe from any thread, and the same live and in lock-step."""

import queue
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ...core.agent.hosting import Hosting
from ...core.agent.interruption import interruption
from ...core.agent.message_limits import message_problem
from ...core.errors import ConfigError, ZenrigError
from ...core.messages.conversation import (
    MAIN,
    MAX_FILE_BYTES,
    End,
    Event,
    Outbound,
    Said,
    ThreadInfo,
)
from ...core.runtime.tasks import Cancelled, Task
from ...hal.secrets import hide
from ...hal.store import Store
from ...nodes.hosted.node import HostedAgent

T = TypeVar("T")
Act = Callable[[Callable[[], object]], object]  # has the agent's loop call a function


class Exchange:
    """One message and its answer. Iterating gives its events, of which an End is always the last."""

    def __init__(self, on_event: Callable[[Event], object] | None) -> None:
        self.end: Future[End] = _pending()
        self.cancel: Callable[[], object] = lambda: None
        self._on_event, self._events = on_event, queue.SimpleQueue[Event]()

    def __iter__(self) -> Iterator[Event]:
        while not isinstance(event := self._events.get(), End):
            yield event
        yield event

    def emit(self, event: Event) -> None:
        if self.end.done():
            return
        self._events.put(event)
        if self._on_event:
            with suppress(Exception):  # a way in that has gone must not take the agent with it
                self._on_event(event)
        if isinstance(event, End):
            self.end.set_result(event)


class Contact:
    """It outlasts a restart of its agent. No method blocks, and no callback may."""

    def __init__(self, name: str) -> None:
        self.name, self._lock = name, threading.RLock()
        self._act: Act | None = None
        self._open: set[Future[Any]] = set()
        self._listeners: list[Callable[[Outbound], object]] = []

    @property
    def settings(self) -> Hosting:
        return self._agent.params.character.settings

    @property
    def home(self) -> Path:
        return self._agent.params.character.home

    @property
    def store(self) -> Store:
        return self._agent.store

    @property
    def state(self) -> Path:
        return self._agent.state

    @property
    def files(self) -> Path:
        return self._agent.files

    def say(
        self,
        text: str,
        *,
        thread: str = MAIN,
        attachments: Sequence[tuple[str, bytes]] = (),
        way: str = "",
        on_event: Callable[[Event], object] | None = None,
    ) -> Exchange:
        """The owner's message. One past the limits raises ConfigError, though a stop in it still counts."""
        text = hide(text.encode(errors="replace").decode().strip()) or "See the attached." * bool(attachments)
        if problem := message_problem(text, thread, [(name, len(data)) for name, data in attachments]):
            if word := interruption(text[:MAX_FILE_BYTES]):
                self.run(lambda agent: agent.halt(word))
            raise ConfigError(problem)
        exchange = Exchange(on_event)

        def finish(done: Future[End]) -> None:
            error = done.exception()
            exchange.emit(End(outcome="stopped", text=str(error)) if error else done.result())

        result, exchange.cancel = self._begin(
            lambda agent: agent.handle(
                text, thread=thread, emit=exchange.emit, way=way, attachments=attachments
            )
        )
        result.add_done_callback(finish)
        return exchange

    def stop(self) -> Future[End]:
        """Stop the robot, and end all that the agent is doing."""
        return self.run(lambda agent: agent.halt())

    def threads(self) -> Future[list[ThreadInfo]]:
        return self.run(lambda agent: agent.threads())

    def history(self, thread: str = MAIN, limit: int = 50) -> Future[list[Said]]:
        return self.run(lambda agent: agent.history(thread, limit))

    def listen(self, callback: Callable[[Outbound], object]) -> Callable[[], None]:
        """Hear each message to the owner from now on, until what comes back is called."""
        self._listeners.append(callback)
        return lambda: self._listeners.remove(callback)

    def run(self, sequence: Callable[[HostedAgent], Awaitable[T]]) -> Future[T]:
        """Run `async def sequence(agent)` on the agent's loop."""
        return self._begin(sequence)[0]

    def attach(self, agent: HostedAgent, act: Act) -> None:
        """This and the next three are for whoever runs the agent."""
        with self._lock:
            self._agent, self._act = agent, act

    def detach(self, reason: str) -> None:
        with self._lock:
            self._act = None
            for result in [*self._open]:
                self._settle(result, ZenrigError(reason))

    def post(self, action: Callable[[HostedAgent], object]) -> bool:
        """False: it is not live."""
        with self._lock:
            if act := self._act:
                agent = self._agent
                act(lambda: action(agent))
            return act is not None

    def tell(self, outbound: Outbound) -> None:
        for listener in self._listeners[:]:
            with suppress(Exception):
                listener(outbound)

    def _begin(
        self, sequence: Callable[[HostedAgent], Awaitable[T]]
    ) -> tuple[Future[T], Callable[[], object]]:
        result: Future[T] = _pending()
        tasks: list[Task] = []

        async def supervise(agent: HostedAgent) -> None:
            try:
                self._settle(result, await sequence(agent))
            except Cancelled:
                self._settle(result, ZenrigError("cancelled"))
            except ZenrigError as error:
                self._settle(result, error)

        with self._lock:
            self._open.add(result)
            if not self.post(lambda agent: tasks.append(agent.spawn(supervise(agent)))):
                self._settle(
                    result, ZenrigError(f"the agent {self.name} is not live; see `zenrig agents list`")
                )
        return result, lambda: self.post(lambda _: [task.cancel() for task in tasks])

    def _settle(self, result: Future[Any], outcome: Any) -> None:
        with self._lock:
            if result not in self._open:
                return
            self._open.remove(result)
        (result.set_exception if isinstance(outcome, Exception) else result.set_result)(outcome)


def _pending() -> Future[Any]:
    """It counts as running, so that a waiter who gives up can't cancel it."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future
