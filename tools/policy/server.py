"""A policy behind OpenVLA's `POST /act`, with its card at `GET /card`."""

import ipaddress
import re
import socket
from collections.abc import Callable

import anyio
import anyio.to_thread
import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ...core.policy.act_protocol import MAX_REQUEST_BYTES, read_request, write_reply
from ...hal.policy import Policy
from ..serving import check_length, check_sender, quiet_server, too_many

MAX_OPEN_REQUESTS = 16
UPLOAD_S = 30.0
JSON = "application/json"

_ANY_ADDRESS = re.compile(r"0\.0\.0\.0(:\d+)?")  # OpenVLA's example client asks for this


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def is_local(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def policy_server(policy: Policy, local: bool, note: Callable[[str], None]) -> uvicorn.Server:
    """Run it on a socket that listens."""
    routes = _Routes(policy, local, note)
    app = Starlette(
        routes=[Route("/act", routes.act, methods=["POST"]), Route("/card", routes.card)],
        exception_handlers={HTTPException: _refusal},
    )
    return quiet_server(app, farewell_s=5)


class _Routes:
    def __init__(self, policy: Policy, local: bool, note: Callable[[str], None]) -> None:
        self._policy, self._local, self._note = policy, local, note
        self._turn, self._open = anyio.Lock(), 0

    async def card(self, request: Request) -> Response:
        self._check_sender(request)
        return Response(self._policy.card.model_dump_json(), media_type=JSON)

    async def act(self, request: Request) -> Response:
        self._check_sender(request)
        if self._open >= MAX_OPEN_REQUESTS:
            raise too_many(f"{MAX_OPEN_REQUESTS} open requests")
        self._open += 1
        try:
            body = await _body_of(request)
            async with self._turn:
                # A robot that gave up must not delay its own next request.
                if await request.is_disconnected():
                    raise HTTPException(408, "the client has gone")
                return Response(await anyio.to_thread.run_sync(self._answer, body), media_type=JSON)
        finally:
            self._open -= 1

    def _answer(self, body: bytes) -> bytes:
        card = self._policy.card
        try:
            observation, twice = read_request(body, card)
            card.instruction_for(observation.instruction)
        except ValueError as error:
            raise HTTPException(400, str(error)) from None
        if re.search("[\ud800-\udfff]", observation.instruction):
            raise HTTPException(400, "instruction: holds half of a surrogate pair")
        if card.actions == "joints" and card.joints and len(observation.state) != len(card.joints) + 1:
            raise HTTPException(
                400, f"state: this policy needs {', '.join(card.joints)} and the fingers' width"
            )
        try:
            actions = self._policy.act(observation)
            if not np.isfinite(actions).all():
                raise ValueError("its actions are not finite")
        except Exception as error:  # such as a GPU that is out of memory; the next request may fare better
            self._note(reason := f"the policy failed: {error}")
            raise HTTPException(500, reason) from None
        return write_reply(actions, twice)

    def _check_sender(self, request: Request) -> None:
        any_address = _ANY_ADDRESS.fullmatch(request.headers.get("host", ""))
        check_sender(request.headers, any_host=not self._local or bool(any_address))


async def _body_of(request: Request) -> bytes:
    check_length(request.headers, MAX_REQUEST_BYTES)
    try:
        with anyio.fail_after(UPLOAD_S):
            return await request.body()
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the request did not arrive within {UPLOAD_S:g} s") from None


def _refusal(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    reason = "this server has POST /act and GET /card" if error.status_code in (404, 405) else error.detail
    return JSONResponse({"error": reason.encode(errors="replace").decode()}, error.status_code, error.headers)
