"""What the servers for programs have in common: their settings, and whom and what they refuse."""

from typing import Any

import uvicorn
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from ..core.inputs import larger_than
from .listening import LOOPBACK_HOST


def quiet_server(app: Any, farewell_s: int) -> uvicorn.Server:
    """Run it on sockets that listen. When it ends, open requests have `farewell_s`."""
    settings = uvicorn.Config(
        app,
        interface="asgi3",
        log_config=None,
        log_level="error",
        access_log=False,
        loop="asyncio",
        http="h11",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=farewell_s,
    )
    return uvicorn.Server(settings)


def check_sender(headers: Headers, *, any_host: bool = False) -> None:
    """Any web page can send to a port of this computer, also under a name of its own that leads here."""
    if "origin" in headers:
        raise HTTPException(403, "this server answers no web page")
    if not (any_host or LOOPBACK_HOST.fullmatch(headers.get("host", ""))):
        raise HTTPException(403, "ask for localhost or 127.0.0.1")


def check_length(headers: Headers, limit_bytes: int) -> None:
    """Before a byte of the body is read."""
    if "transfer-encoding" in headers:
        raise HTTPException(411, "send a Content-Length")
    if int(headers.get("content-length", 0)) > limit_bytes:
        raise HTTPException(413, f"the request is {larger_than(limit_bytes)}")


def too_many(limit: str, wait_s: int = 1) -> HTTPException:
    return HTTPException(429, f"more than the limit of {limit}", {"retry-after": str(wait_s)})
