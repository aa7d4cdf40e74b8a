"""One of the owner's MCP servers: started when first needed, and again if it has died or hangs."""

import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.agent.toolbox_settings import McpServerSpec
from ...core.errors import ZenrigError
from ..secrets import hide, read_secret

if TYPE_CHECKING:
    from mcp import types

    from .mcp_link import Link

MAX_STARTS, STARTS_PERIOD_S = 5, 60.0
PROBE_S = 5.0


class McpServer:
    """Any thread may call. Every failure is a ZenrigError that names the server, and holds no secret."""

    def __init__(self, name: str, spec: McpServerSpec, folder: Path) -> None:
        self._name, self._spec, self._folder = name, spec, folder
        self._lock, self._closed = threading.Lock(), False
        self._link: Link | None = None
        self._started_s: deque[float] = deque(maxlen=MAX_STARTS)

    def tools(self) -> "list[types.Tool]":
        return self._alive().tools

    def call(self, tool: str, arguments: dict[str, Any], unwanted: Future[None]) -> "types.CallToolResult":
        """It is sent once at most, since it may act. To settle `unwanted` cancels it at the server too."""
        link, timeout_s = self._alive(), self._spec.timeout_s
        try:
            return link.run(lambda client: client.call_tool(tool, arguments), timeout_s, unwanted)
        except TimeoutError:
            cause = f"gave no answer in {timeout_s:g} s, and may have acted all the same"
        except ConnectionError:
            cause = f"went away during the call, and may have acted before{link.last_words}"
        except Exception as error:
            cause = f"failed, and may have acted before: {_cause(error)}"
        raise self._error(cause)

    def close(self) -> None:
        self._closed = True
        if link := self._link:
            link.close()

    def _alive(self) -> "Link":
        with self._lock:
            if self._link and not self._closed:
                with suppress(Exception):  # the newest protocol has no ping
                    self._link.list_anew(min(PROBE_S, self._spec.timeout_s))
                    return self._link
                self._link.close()
            self._link = None
            return self._start()

    def _start(self) -> "Link":
        from .mcp_link import Link  # its library takes a second to import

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
        link = self._link = Link()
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


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return hide(str(error) or type(error).__name__)[:500]
