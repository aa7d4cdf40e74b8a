"""A page that shows the robot and takes no orders.

The console's link would let a model with a browser press Reset, so a model gets this one instead.
"""

import base64
import html
import secrets
import threading
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from ...core.errors import GoalFailed, ZenrigError
from ...core.runtime.setup import Setup
from ...core.skills.registry import Operator
from ...core.skills.snapshots import cameras, snapshot
from ..commands.why import explain
from .link import Link
from .overview import setup_of

HEAD = (
    "<!doctype html><meta charset=utf-8><meta http-equiv=refresh content=1><title>zenrig</title>"
    "<meta name=viewport content='width=device-width'><style>body{background:#0b1220;color:#e2e8f0;"
    "font:16px sans-serif;margin:24px}p{white-space:pre-wrap}figure{display:inline-block;margin:8px}"
    "img{max-width:100%;border-radius:8px}</style>"
)
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Viewer(ThreadingHTTPServer):
    """It listens on loopback. The secret path keeps out other users, and pages in the person's browser."""

    def __init__(self, link: Link) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._link, self.path = link, f"/{secrets.token_urlsafe(24)}"
        self.url = f"http://127.0.0.1:{self.server_port}{self.path}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def page(self) -> str:
        with suppress(ZenrigError):
            if joined := self._link.joined:
                status = joined.status
                return HEAD + joined.connection.run(partial(_body, status, setup_of(status)))
        return f"{HEAD}<p>The robot is not running.</p>"


class _Handler(BaseHTTPRequestHandler):
    server: Viewer  # pyright: ignore[reportIncompatibleVariableOverride]

    def do_GET(self) -> None:
        if not secrets.compare_digest(self.path.encode(), self.server.path.encode()):
            return self.send_error(404)
        page = self.server.page().encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Security-Policy", POLICY)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(page)

    def log_message(self, format: str, *args: Any) -> None:
        """A line a second would fill the client's log."""


async def _body(status: dict[str, Any], setup: Setup, robot: Operator) -> str:
    parts = [f"<h2>{status['name']}</h2><p>{html.escape((await explain(status, robot))[1])}</p>"]
    for camera in cameras(setup.robot):
        with suppress(GoalFailed):
            jpeg = base64.b64encode((await snapshot(robot, camera)).jpeg.tobytes()).decode()
            image = f"<img src='data:image/jpeg;base64,{jpeg}' alt=''>"
            parts.append(f"<figure>{image}<figcaption>{camera}</figcaption></figure>")
    return "".join(parts)
