"""One life of an MCP server, over standard input and output or HTTP."""

import io
import logging
import math
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import anyio
import httpx2
from anyio.abc import TaskStatus
from anyio.from_thread import start_blocking_portal
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from ...core.agent.toolbox_settings import McpServerSpec
from ...core.errors import ZenrigError
from ...core.inputs import larger_than
from ..http_limit import limit_size
from ..secrets import hide
from .mcp_pipes import over_pipes

MAX_LISTED = 1000  # of a server's tools, or the pages that they come in
MAX_REPLY_BYTES = 2**25
TOO_LARGE = f"its reply is {larger_than(MAX_REPLY_BYTES)}"

T = TypeVar("T")


class Link:
    """The library's client runs on a thread of its own, and these calls wait for it."""

    _client: Client

    def __init__(self) -> None:
        logging.getLogger("mcp.client").setLevel(logging.CRITICAL)  # or a server could write on the terminal
        self.tools: list[types.Tool] = []
        self.refusal = ""  # the library keeps an HTTP status to itself
        self._overflowed = threading.Event()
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
        try:
            return answer.result()
        except ConnectionClosedError:
            raise (ZenrigError(TOO_LARGE) if self._overflowed.is_set() else ConnectionError) from None

    def list_anew(self, timeout_s: float) -> None:
        self.tools = self.run(_list, timeout_s)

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
                        headers=secrets | {"Accept-Encoding": "identity"},
                        timeout=None,
                        trust_env=spec.url.startswith("https:"),  # only then may a proxy carry it
                        event_hooks={"response": [self._look_at]},
                    )
                    await stack.enter_async_context(http)
                    transport = streamable_http_client(
                        spec.url,
                        http_client=http,
                        max_sse_event_size=MAX_REPLY_BYTES,
                        keep_open_on_network_error=True,
                    )
                else:
                    transport = over_pipes(
                        spec.command,
                        spec.env | secrets,
                        folder,
                        errors,
                        MAX_REPLY_BYTES,
                        self._overflowed.set,
                    )
                client = Client(transport, cache=None, validate_tool_results=False)
                self._client = await stack.enter_async_context(client)
                self.tools = await _list(client)
                starting.deadline = math.inf
                task_status.started()
                await anyio.sleep_forever()
        raise ZenrigError(f"no answer in {spec.start_timeout_s:g} s")

    async def _look_at(self, response: httpx2.Response) -> None:
        self.refusal = f"HTTP {response.status_code} {response.reason_phrase}" if response.is_error else ""
        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            limit_size(response, MAX_REPLY_BYTES, httpx2.StreamError(TOO_LARGE))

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
