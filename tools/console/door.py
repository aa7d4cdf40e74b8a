"""Where the console listens, and who is let in."""

import errno
import ipaddress
import os
import re
import secrets
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable, MutableMapping
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import parse_qs

from ...core.errors import ConfigError
from ..listening import LOOPBACK_HOST

DEFAULT_PORT = 8765
TOKEN_VARIABLE = "ZENRIG_CONSOLE_TOKEN"

# Vue compiles templates in the page, hence the eval. Nothing may load from elsewhere, or frame the page.
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]

Event = MutableMapping[str, Any]
Send = Callable[[Event], Awaitable[None]]
Asgi = Callable[[Event, Callable[[], Awaitable[Event]], Send], Awaitable[None]]


@dataclass(frozen=True)
class Door:
    """The socket is opened before the console runs, so its link is known at once and outlives a crash."""

    socket: socket.socket
    token: str | None

    @classmethod
    def open(cls, host: str, port: int | None) -> Self:
        try:
            address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
        except ValueError:
            raise ConfigError(
                f"the console's host must be an IP address of this computer, not {host!r}"
            ) from None
        if port is not None and not 0 <= port <= 65535:
            raise ConfigError(f"the console's port must lie between 0 and 65535, not {port}")
        token = os.environ.get(TOKEN_VARIABLE) or (None if address.is_loopback else secrets.token_urlsafe(24))
        if token and not re.fullmatch(r"[\w-]{16,200}", token, re.ASCII):
            raise ConfigError(f"{TOKEN_VARIABLE} must be 16 to 200 letters, digits, - and _")
        family = socket.AF_INET if address.version == 4 else socket.AF_INET6
        for candidate in (*range(DEFAULT_PORT, DEFAULT_PORT + 20), 0) if port is None else (port,):
            try:
                return cls(socket.create_server((str(address), candidate), family=family), token)
            except OSError as error:
                if error.errno != errno.EADDRINUSE or port is not None:
                    raise ConfigError(
                        f"the console can't listen on {host}:{candidate}: {os.strerror(error.errno or 0)}"
                    ) from None
        raise ConfigError(f"the console found no free port on {host}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    @property
    def port(self) -> int:
        return self.socket.getsockname()[1]

    @property
    def link(self) -> str:
        address = ipaddress.ip_address(self.socket.getsockname()[0])
        host = (
            socket.gethostname()
            if address.is_unspecified
            else f"[{address}]"
            if address.version == 6
            else address
        )
        return f"http://{host}:{self.port}/" + (f"?token={self.token}" if self.token else "")

    def open_browser(self) -> None:
        """Only at a desktop, and never with a token, since other users can read a program's arguments."""
        desktop = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if desktop and sys.stdout.isatty() and not self.token and "SSH_CONNECTION" not in os.environ:
            quiet, command = subprocess.DEVNULL, [sys.executable, "-P", "-m", "webbrowser", "-t", self.link]
            subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)

    def guard(self, app: Asgi) -> Asgi:
        """NiceGUI accepts any Host and Origin, so without this any web page could drive the robot."""

        async def guarded(scope: Event, receive: Callable[[], Awaitable[Event]], send: Send) -> None:
            if scope["type"] == "lifespan":
                return await app(scope, receive, send)
            if refusal := self._refusal(scope):
                if scope["type"] == "websocket":
                    return await send({"type": "websocket.close"})
                await send(
                    {
                        "type": "http.response.start",
                        "status": 403,
                        "headers": [(b"content-type", b"text/plain")],
                    }
                )
                return await send({"type": "http.response.body", "body": refusal.encode()})

            async def send_with_headers(event: Event) -> None:
                if event["type"] == "http.response.start":
                    event["headers"] = [*event.get("headers", ()), *_HEADERS]
                    if self.token:
                        cookie = f"zenrig-{self.port}={self.token}; Path=/; HttpOnly; SameSite=Strict"
                        event["headers"].append((b"set-cookie", cookie.encode()))
                await send(event)

            await app(scope, receive, send_with_headers)

        return guarded

    def _refusal(self, scope: Event) -> str:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        host = headers.get("host", "")
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return "The console answers only its own pages."
        if not self.token:
            return "" if LOOPBACK_HOST.fullmatch(host) else "Open the console at localhost or 127.0.0.1."
        offered = re.findall(rf"zenrig-{self.port}=([\w-]+)", headers.get("cookie", ""))
        offered += parse_qs(scope["query_string"].decode("latin-1")).get("token", ())
        if any(secrets.compare_digest(token.encode(), self.token.encode()) for token in offered):
            return ""
        return "Open the link with the token. `zenrig status` prints it."
