"""`connect()`: a running stack's skills as ordinary blocking methods."""

import atexit
import copy
import logging
import secrets
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

from ..errors import ConfigError, GoalInterrupted, ZenrigError
from ..messages.learned import Card
from ..messages.message import Origin
from ..messages.topic import M, Topic
from ..runtime.blueprint import Blueprint, import_file
from ..runtime.bus import Bus
from ..runtime.heeding import prepare_to_halt
from ..runtime.home import RunFolder, find_stack
from ..runtime.host import Host
from ..runtime.leaving import wait_for
from ..runtime.live import Live
from ..runtime.storage import ScratchStorage
from ..runtime.tasks import Cancelled, Task
from .base import PATIENCE_S, newest
from .learned import learned_skill
from .offer import skills_with
from .registry import Operator, Skill, find_skill


def connect(
    name: str | None = None, *, origin: Origin = "program", progress: Callable[[str], object] | None = None
) -> "Connection":
    """Join a running stack. Pass `origin="person"` only where a person gives each command."""
    folder, status = find_stack(name)
    import_code(status)
    return Connection(folder, origin, progress)


def import_code(status: dict[str, Any]) -> list[ModuleType]:
    """Load the running robot's own files, for the topics and skills that they define."""
    modules = []
    for file in status["code"]:
        try:
            modules.append(import_file(Path(file)))
        except ConfigError as error:  # a half-edited file must not keep anyone from an e-stop
            logging.getLogger("zenrig").warning("the topics and skills of this file are left out: %s", error)
    return modules


def offered_by(status: dict[str, Any]) -> dict[str, Skill]:
    """What a running stack offers."""
    cards = map(Card.model_validate, status.get("learned", ()))
    known = {card.name: learned_skill(card) for card in cards} | skills_with(import_code(status))
    return {name: known[name] for name in status.get("skills", known) if name in known}


def join_bus(folder: RunFolder) -> tuple[Bus, str]:
    """Join a stack's bus under a name that no other client has."""
    name = f"client-{secrets.token_hex(4)}"
    return Bus(folder.scratch, folder.name, name), name


class Order(NamedTuple):
    outcome: Future[Any]
    cancel: Callable[[], None]


class Connection:
    """Every skill is a method. Each waits for its result, and raises GoalFailed with the reason.

    Methods may be called from several threads. Ctrl-C, or closing, cancels what is running.
    """

    def __init__(
        self, folder: RunFolder, origin: Origin, progress: Callable[[str], object] | None = None
    ) -> None:
        self._status = folder.read_status() or {"code": []}
        kind, viewer = self._status.get("kind"), self._status.get("role") == "viewer"
        blueprint = Blueprint(Operator, Operator.Params(origin=origin, kind=kind, viewer=viewer))
        bus, name = join_bus(folder)
        self._live = Live(bus, ScratchStorage(), say=lambda *_: None)
        self._host = Host(name, blueprint, None, self._live)
        if progress:
            self._host.node.progress = progress
        prepare_to_halt()
        self._closed = False
        self._ended: Future[Any] = Future()
        self._thread = threading.Thread(target=self._loop, daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        try:
            skill = find_skill(name, self._offer)
        except ZenrigError as error:
            raise AttributeError(str(error)) from None

        def method(*args: Any, **kwargs: Any) -> Any:
            return self.run(skill.bind(*args, **kwargs))

        method.__name__, method.__doc__ = name, skill.doc
        return method

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._offer]

    @cached_property
    def _offer(self) -> dict[str, Skill]:
        return offered_by(self._status)

    def read(self, topic: Topic[M], timeout_s: float = PATIENCE_S) -> M:
        """A fresh message of a topic."""
        return self.run(lambda operator: newest(operator, topic, timeout_s))

    def run(self, sequence: Callable[[Operator], Awaitable[Any]]) -> Any:
        """Run `async def sequence(robot)` on this client's node, and wait for its result."""
        order = self.begin(sequence)
        try:
            wait((order.outcome, self._ended), return_when=FIRST_COMPLETED)
            return (order.outcome if order.outcome.done() else self._ended).result()
        except KeyboardInterrupt:
            order.cancel()
            raise

    def begin(
        self, sequence: Callable[[Operator], Awaitable[Any]], progress: Callable[[str], object] | None = None
    ) -> Order:
        """The same, without waiting. `progress` hears of this sequence alone, on the client's thread."""
        if self._closed:
            raise ZenrigError("the connection is closed")
        outcome: Future[Any] = Future()
        outcome.set_running_or_notify_cancel()
        tasks: list[Task] = []
        operator = self._host.node
        if progress:
            operator = copy.copy(operator)  # its state lies in the host
            operator.progress = progress

        async def supervise() -> None:
            try:
                outcome.set_result(await sequence(operator))
            except Cancelled:
                outcome.set_exception(GoalInterrupted("cancelled"))
            except Exception as error:
                outcome.set_exception(error)

        self._act(lambda: tasks.append(self._host.tasks.spawn(supervise())))
        return Order(outcome, lambda: self._act(lambda: tasks[0].cancel()))

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        atexit.unregister(self.close)

        def wind_up() -> None:
            for task in tuple(self._host.tasks.running):
                task.cancel()
            self._live.stop()

        self._act(wind_up)
        wait_for(self._thread, 2.0)
        self._live.bus.close()

    def _loop(self) -> None:
        try:
            self._live.run(self._host, heartbeat=lambda: None)
            self._ended.set_exception(ZenrigError("the connection is closed"))
        except Exception as error:
            self._ended.set_exception(error)

    def _act(self, action: Callable[[], object]) -> None:
        self._live.call_soon(lambda now_s: self._host.act(now_s, action))
