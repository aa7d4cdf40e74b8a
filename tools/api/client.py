"""A blocking client of the host's API. Any thread may use it."""

import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, Self, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import TypeAdapter

from ...core.builtin import NAME_PATTERN
from ...core.errors import ConfigError, ZenrigError
from ...core.files import read_bytes
from ...core.messages.conversation import (
    MAX_FILE_BYTES,
    MAX_FILES,
    End,
    Event,
    File,
    Outbound,
    Said,
    ThreadInfo,
)
from .address import socket_path

PATIENCE_S = 45.0  # a stream is never silent for so long, since the host pings
NO_HOST = "no agent is being served; start the host with `zenrig agents serve`"
GONE = "the host of the agents ended or froze before it answered"

Item = TypeVar("Item")


class Stream(Generic[Item]):
    """Events as they come. To close it, from any thread, cancels what it tells of and ends the iteration."""

    def __init__(self, response: httpx2.Response, kind: Any) -> None:
        self._response, self._adapter = response, TypeAdapter[Item](kind)
        self._closed = False

    def __iter__(self) -> Iterator[Item]:
        try:
            for event in httpx2.EventSource(self._response):
                yield self._adapter.validate_json(event.data)
        except httpx2.TransportError:
            if not self._closed:
                raise ZenrigError(GONE) from None
        finally:
            self._response.close()

    def close(self) -> None:
        self._closed = True
        if not self._response.is_closed:
            with suppress(OSError):  # unlike closing it, this wakes a thread that waits on it
                self._response.extensions["network_stream"].get_extra_info("socket").shutdown(
                    socket.SHUT_RDWR
                )


class AgentClient:
    """Talks to one agent of this user's host: the one named, or the only one."""

    def __init__(self, name: str | None = None) -> None:
        if name is not None and not re.fullmatch(NAME_PATTERN, name):
            raise ConfigError(f"{name!r:.60} is no agent's name, which has up to 32 letters, digits, - and _")
        self._http = _connect()
        try:
            self.name = _only_agent(self.agents()) if name is None else name
        except ZenrigError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def agents(self) -> list[dict[str, Any]]:
        return _send(self._http, "GET", "/agents").json()["agents"]

    def say(self, text: str, thread: str = "main", attachments: Sequence[Path] = ()) -> Stream[Event]:
        """The events of the turn, of which `End` is the last."""
        if len(attachments) > MAX_FILES:
            raise ConfigError(f"{len(attachments)} files are more than the limit of {MAX_FILES}")
        files = [("file", (_spellable(path.name), read_bytes(path, MAX_FILE_BYTES))) for path in attachments]
        fields = {"text": _spellable(text), "thread": _spellable(thread)}
        body = {"data": fields, "files": files} if files else {"json": fields}
        return Stream(self._ask("POST", "messages", stream=True, **body), Event)

    def stop(self) -> End:
        return End.model_validate_json(self._ask("POST", "stop").content)

    def threads(self) -> list[ThreadInfo]:
        return [ThreadInfo.model_validate(each) for each in self._ask("GET", "threads").json()["threads"]]

    def history(self, thread: str = "main", limit: int = 50) -> list[Said]:
        found = self._ask("GET", "history", params={"thread": _spellable(thread), "limit": limit})
        return [Said.model_validate(each) for each in found.json()["history"]]

    def messages(self) -> Stream[Outbound]:
        """What the agent tells its owner unasked, from now on."""
        return Stream(self._ask("GET", "outbound", stream=True), Outbound)

    def fetch(self, file: File) -> bytes:
        return self._ask("GET", f"files/{quote(file.name, safe='')}").content

    def _ask(self, method: str, what: str, **options: Any) -> httpx2.Response:
        return _send(self._http, method, f"/agents/{self.name}/{what}", **options)


def served_agents() -> list[dict[str, Any]]:
    """The host's word on each of its folders."""
    with _connect() as http:
        return _send(http, "GET", "/agents").json()["agents"]


def _connect() -> httpx2.Client:
    if not (path := socket_path()):
        raise ZenrigError(NO_HOST)
    transport = httpx2.HTTPTransport(uds=str(path), verify=False)  # no TLS, so no certificates to load
    return httpx2.Client(transport=transport, base_url="http://localhost/v1", timeout=PATIENCE_S)


def _send(
    http: httpx2.Client, method: str, path: str, *, stream: bool = False, **body: Any
) -> httpx2.Response:
    accept = {"accept": "text/event-stream" if stream else "application/json"}
    with _in_plain_words():
        response = http.send(http.build_request(method, path, headers=accept, **body), stream=stream)
        if response.is_success:
            return response
        response.read()
    reason = f"the host answered {response.status_code}: {response.text:.300}"
    with suppress(ValueError):
        reason = response.json()["error"]
    raise (ConfigError if response.status_code in (400, 404, 413) else ZenrigError)(reason)


@contextmanager
def _in_plain_words() -> Iterator[None]:
    try:
        yield
    except httpx2.ConnectError:
        raise ZenrigError(NO_HOST) from None
    except httpx2.TransportError:
        raise ZenrigError(GONE) from None


def _only_agent(agents: list[dict[str, Any]]) -> str:
    names = [agent["name"] for agent in agents]
    if not names:
        raise ZenrigError("the host has no agent; `zenrig agents new NAME` makes one")
    if len(names) > 1:
        raise ConfigError(f"several agents are served; pick one with --agent: {', '.join(names)}")
    return names[0]


def _spellable(text: str) -> str:
    """A command's words may hold bytes that are no UTF-8."""
    return text.encode(errors="replace").decode()
