"""A hosted agent as the other side of a chat."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.agent.interruption import interruption
from ...core.agent.message_limits import message_problem
from ...core.errors import ConfigError, ZenrigError
from ...core.inputs import check_input
from ...core.messages.conversation import End, Event, File, Outbound, Progress, Said, ToolStarted
from ...core.runtime.home import running_stacks
from ..answers import agent_document
from ..api.client import GONE, AgentClient, Stream
from ..early_halt import send_halt
from .partner import Partner, in_background

RETRY_S = 1.0


class AgentPartner(Partner):
    """Messages reach the host in the order given. A stop overtakes them, and ends those that it passed."""

    is_hosted = True

    def __init__(self, name: str | None) -> None:
        self._client = AgentClient(name)
        self.name = self._client.name
        self._client.threads()  # it refuses a name that is not served
        self._streams: set[Stream[Any]] = set()
        self._closed = threading.Event()
        self._sending: list[Future[Any]] = []
        self._stops, self._robot = 0, None
        self.trouble()  # it learns the robot

    def say(
        self, text: str, thread: str, attachments: Sequence[Path], emit: Callable[[Event], object]
    ) -> Future[dict[str, Any]]:
        if not (halt := interruption(text)):
            _check(text, thread, attachments)
        self._stops += halt == "stop"
        ahead, stops = [one for one in self._sending if not one.done()], self._stops
        tools: list[str] = []

        def hear(event: Event) -> None:
            if isinstance(event, ToolStarted):
                tools.append(event.name)
            emit(event)

        def overtaken() -> bool:
            return not halt and (stops != self._stops or self._closed.is_set())

        def send() -> Stream[Event] | None:
            if not halt:
                wait(ahead)
            elif self._robot in running_stacks():  # the host may be frozen or gone
                send_halt([self._robot], halt, "program")
                emit(Progress(text=f"sent to {self._robot}; waiting for {self.name}"))
            if overtaken():
                return None
            stream = self._client.say(text, thread, attachments)
            self._streams.add(stream)
            if overtaken():
                stream.close()
            return stream

        def follow() -> dict[str, Any]:
            try:
                end = self._relay(sent.result(), hear)
                end = end or (End(outcome="stopped", text="cancelled") if overtaken() else _failed(GONE))
            except ZenrigError as error:
                unaided = f". The {halt} was also sent straight to {self._robot}."
                end = _failed(f"{error}{unaided if halt and self._robot in running_stacks() else ''}")
            emit(end)
            return agent_document(end, tools)

        self._sending = [*ahead, sent := in_background(send)]
        return in_background(follow)

    def close(self) -> None:
        self._closed.set()
        for stream in tuple(self._streams):
            stream.close()

    def failure(self, reason: str) -> dict[str, Any]:
        return agent_document(_failed(reason), [])

    def check(self, thread: str, attachments: Sequence[Path]) -> None:
        _check("any words", thread, attachments)

    def trouble(self) -> str:
        status = next((one for one in self._client.agents() if one["name"] == self.name), None)
        if status is None:
            return f"{self.name} is no longer served"
        self._robot = status["robot"] or self._robot  # an agent that is restarting names none
        down = status["robot"] and not status["robot_up"]
        robot = f"its robot {status['robot']} is down" if down else status["robot_held"]
        return "; ".join(filter(None, (robot, status["error"])))

    def threads(self) -> list[str]:
        return [thread.name for thread in self._client.threads()]

    def history(self, thread: str) -> Sequence[Said]:
        return self._client.history(thread)

    def fetch(self, file: File) -> bytes:
        return self._client.fetch(file)

    def listen(self, hear: Callable[[Outbound], object]) -> None:
        def keep_listening() -> None:
            while not self._closed.is_set():
                with suppress(ZenrigError):  # the host may come back
                    self._relay(self._client.messages(), hear)
                self._closed.wait(RETRY_S)

        in_background(keep_listening)

    def _relay(self, stream: Stream[Any] | None, emit: Callable[[Any], object]) -> End | None:
        if stream is None:
            return None
        self._streams.add(stream)
        try:
            for item in stream:
                if isinstance(item, End):
                    return item
                emit(item)
        finally:
            self._streams.discard(stream)


def _check(text: str, thread: str, attachments: Sequence[Path]) -> None:
    for path in attachments:
        check_input(path)
    if problem := message_problem(text, thread, [(path.name, path.stat().st_size) for path in attachments]):
        raise ConfigError(problem)


def _failed(reason: str) -> End:
    return End(outcome="failed", text=reason[:2000])
