"""The link to one MCP server: started when first needed, and again if it has died or hangs."""

import io
import math
import os
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import anyio
import httpx2
from anyio.abc import TaskStatus
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from ...core.agent.toolbox_settings import McpServerSpec
from ...core.errors import ZenrigError
from ..secrets import hide, read_secret

MAX_LISTED = 1000  # of a server's tools, or the pages that they come in
MAX_STARTS, STARTS_PERIOD_S = 5, 60.0
PROBE_S = 5.0

T = TypeVar("T")


class McpServer:
    """Any thread may call. Every failure is a ZenrigError that names the server, and holds no secret."""

    def __init__(self, name: str, spec: McpServerSpec, folder: Path) -> None:
        self._name, self._spec, self._folder = name, spec, folder
        self._lock, self._closed = threading.Lock(), False
        self._link: _Link | None = None
        self._started_s: deque[float] = deque(maxlen=MAX_STARTS)

    def tools(self) -> list[types.Tool]:
        return self._alive().tools

    def call(self, tool: str, arguments: dict[str, Any], unwanted: Future[None]) -> types.CallToolResult:
        """It is sent once at most, since it may act. To settle `unwanted` cancels it at the server too."""
        link, timeout_s = self._alive(), self._spec.timeout_s
        try:
            return link.run(lambda client: client.call_tool(tool, arguments), timeout_s, unwanted)
        except TimeoutError:
            cause = f"gave no answer in {timeout_s:g} s, and may have acted all the same"
        except ConnectionClosedError:
            cause = f"went away during the call, and may have acted before{link.last_words}"
        except Exception as error:
            cause = f"failed: {_cause(error)}"
        raise self._error(cause)

    def close(self) -> None:
        self._closed = True
        if link := self._link:
            link.close()

    def _alive(self) -> "_Link":
        with self._lock:
            if self._link and not self._closed:
                with suppress(Exception):  # the newest protocol has no ping
                    self._link.run(lambda client: client.list_tools(), min(PROBE_S, self._spec.timeout_s))
                    return self._link
                self._link.close()
            self._link = None
            return self._start()

    def _start(self) -> "_Link":
        spec, now_s = self._spec, time.monotonic()
        if self._closed:
            raise self._error("is closed")
        if (
            len(self._started_s) == MAX_STARTS
            and (left_s := self._started_s[0] + STARTS_PERIOD_S - now_s) > 0
        ):
            raise self._error(
                f"was started {MAX_STARTS} times in a minute; the next try is in {left_s:.0f} s"
            )
        needed_by = f"the MCP server {self._name}"
        secrets = {key: read_secret(name, needed_by) for key, name in spec.secrets.items()}
        if spec.token:
            secrets["Authorization"] = f"Bearer {read_secret(spec.token, needed_by)}"
        self._started_s.append(now_s)
        link = self._link = _Link()
        try:
            link.open(spec, self._folder, secrets)
        except Exception as error:
            self._link = None
            link.close()
            raise self._error(f"did not start: {link.refusal or _cause(error)}{link.last_words}") from None
        if self._closed:
            link.close()
        return link

    def _error(self, cause: str) -> ZenrigError:
        return ZenrigError(hide(f"the MCP server {self._name} {cause}"))


class _Link:
    """One life of a server, with the thread on which the library's client runs."""

    _client: Client

    def __init__(self) -> None:
        self.tools: list[types.Tool] = []
        self.refusal = ""  # the library keeps an HTTP status to itself
        self._said: deque[str] = deque(maxlen=1)
        self._ending, self._stack = threading.Lock(), ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._stack.callback(self._portal.call, self._portal.stop, True)

    @property
    def last_words(self) -> str:
        return "".join(f"; it last wrote: {line:.300}" for line in self._said.copy())

    def open(self, spec: McpServerSpec, folder: Path, secrets: dict[str, str]) -> None:
        with self._errors() as errors:
            self._portal.start_task(self._live, spec, folder, secrets, errors)

    def run(
        self,
        request: Callable[[Client], Awaitable[T]],
        timeout_s: float,
        unwanted: Future[None] | None = None,
    ) -> T:
        unwanted = unwanted or Future()
        if unwanted.done():
            raise ZenrigError("the call was cancelled")
        answer = self._portal.start_task_soon(request, self._client)
        either: list[Future[Any]] = [answer, unwanted]
        wait(either, timeout_s, FIRST_COMPLETED)
        if answer.cancel():
            raise TimeoutError
        return answer.result()

    def close(self) -> None:
        with self._ending:
            self._stack.close()

    async def _live(
        self,
        spec: McpServerSpec,
        folder: Path,
        secrets: dict[str, str],
        errors: io.TextIOWrapper,
        *,
        task_status: TaskStatus[None],
    ) -> None:
        with anyio.move_on_after(spec.start_timeout_s) as starting:
            async with AsyncExitStack() as stack:
                if spec.url:
                    http = httpx2.AsyncClient(
                        headers=secrets,
                        timeout=None,
                        trust_env=spec.url.startswith("https:"),  # only then may a proxy carry it
                        event_hooks={"response": [self._note_status]},
                    )
                    await stack.enter_async_context(http)
                    transport = streamable_http_client(
                        spec.url, http_client=http, keep_open_on_network_error=True
                    )
                else:
                    program, *arguments = spec.command
                    variables = spec.env | secrets  # the library adds PATH, HOME and the like, and no more
                    server = StdioServerParameters(command=program, args=arguments, env=variables, cwd=folder)
                    transport = stdio_client(server, errors)
                client = Client(transport, cache=None, validate_tool_results=False)
                self._client = await stack.enter_async_context(client)
                self.tools = await _list(client)
                starting.deadline = math.inf
                task_status.started()
                await anyio.sleep_forever()
        raise ZenrigError(f"no answer in {spec.start_timeout_s:g} s")

    async def _note_status(self, response: httpx2.Response) -> None:
        self.refusal = f"HTTP {response.status_code} {response.reason_phrase}" if response.is_error else ""

    @contextmanager
    def _errors(self) -> Iterator[io.TextIOWrapper]:
        """A pipe for the server's standard error, which must reach no terminal and fill no disk."""
        ours, theirs = os.pipe()

        def listen() -> None:
            with os.fdopen(ours, errors="replace") as lines:
                while line := lines.readline(2**16):
                    if line.strip():
                        self._said.append(hide(line.strip()))

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        self._stack.callback(listener.join, 0.1)
        with os.fdopen(theirs, "w") as errors:
            yield errors


async def _list(client: Client) -> list[types.Tool]:
    tools, cursor = [], None
    for _ in range(MAX_LISTED):
        page = await client.list_tools(cursor=cursor)
        if len(tools := tools + page.tools) > MAX_LISTED:
            break
        if not (cursor := page.next_cursor):
            return tools
    raise ZenrigError(f"it lists more than the limit of {MAX_LISTED:,} tools")


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return hide(str(error) or type(error).__name__)[:500]
