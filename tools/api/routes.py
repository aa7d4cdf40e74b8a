"""The API's requests and their answers, as docs/agent-api.md lists them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from pydantic_core import to_json
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ...core.agent.interruption import interruption
from ...core.errors import ConfigError, ZenrigError
from ...core.messages.conversation import End, Event, Outbound
from ...hal.secrets import hide
from ..agents.contact import Contact
from ..agents.host import AgentHost
from ..serving import check_sender
from .access import Allowance, admits, offered_token
from .bodies import Page, checked, read_message

PING_S = 15
PATIENCE_S = 30  # for a caller that has stopped reading
WATCH_S = 0.2  # for an agent that is removed, and a host that ends
HEADERS = {"x-content-type-options": "nosniff", "cache-control": "no-store"}

Item = TypeVar("Item")


class Api:
    """An ASGI application. What comes through the socket at `own_path` is the owner's."""

    def __init__(self, host: AgentHost, own_path: str) -> None:
        self.closing = False
        self._host, self._own_path, self._allowance = host, own_path, Allowance()
        agent = "/v1/agents/{agent}"
        routes = [
            Route("/v1/agents", self._agents),
            Route(f"{agent}/messages", self._say, methods=["POST"]),
            Route(f"{agent}/stop", self._stop, methods=["POST"]),
            Route(f"{agent}/threads", self._threads),
            Route(f"{agent}/history", self._history),
            Route(f"{agent}/outbound", self._outbound),
            Route(f"{agent}/files/{{file}}", self._file),
        ]
        refusals = dict.fromkeys((HTTPException, ZenrigError, ClientDisconnect), _refusal)
        self._app = Starlette(routes=routes, exception_handlers={**refusals})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with ExitStack() as scope["ending"]:  # it runs when the answer is out, or the caller has left
            await self._app(scope, receive, send)

    async def _agents(self, request: Request) -> Response:
        agents = self._host.status()
        if not self._is_owner(request):
            agents = [each for each in agents if await self._opened(request, each["name"])]
            if not agents:
                raise _unknown_caller()
        return _json({"agents": agents})

    async def _say(self, request: Request) -> Response:
        contact = await self._contact(request)
        message, files = await read_message(request)
        if not contact.post(lambda _: None):  # an `end` would not tell a caller that its stop went nowhere
            raise ZenrigError(f"the agent {contact.name} is not live; see `zenrig agents list`")
        ending: ExitStack = request.scope["ending"]
        text, word = message.text, interruption(message.text)
        try:
            ending.enter_context(self._allowance.stream(contact.name))
            self._allowance.spend_message(contact.name)
        except HTTPException:
            if not word:
                raise
            text, files = word, []  # the stop counts, but no model is paid to read the rest
        events = asyncio.Queue[Event]()
        exchange = contact.say(
            text, thread=message.thread, attachments=files, way="api", on_event=_put_into(events)
        )
        if not word:  # a stop holds even if its sender is gone
            ending.callback(exchange.cancel)
        if "text/event-stream" in request.headers.get("accept", ""):
            return _stream(_up_to_the_end(events))
        end, leaving = asyncio.wrap_future(exchange.end), asyncio.ensure_future(request.receive())
        ending.callback(leaving.cancel)
        await asyncio.wait([end, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not end.done():
            raise ClientDisconnect
        return _json(end.result())

    async def _stop(self, request: Request) -> Response:
        return _json(await asyncio.wrap_future((await self._contact(request)).stop()))

    async def _threads(self, request: Request) -> Response:
        return _json({"threads": await asyncio.wrap_future((await self._contact(request)).threads())})

    async def _history(self, request: Request) -> Response:
        contact, page = await self._contact(request), checked(Page, dict(request.query_params))
        return _json({"history": await asyncio.wrap_future(contact.history(page.thread, page.limit))})

    async def _file(self, request: Request) -> Response:
        contact, name = await self._contact(request), request.path_params["file"]
        try:
            file = await asyncio.wrap_future(contact.run(lambda agent: agent.find_file(name)))
        except ZenrigError as error:
            raise HTTPException(404, str(error)) from None
        return FileResponse(file.path, headers=HEADERS, media_type=file.media_type, filename=file.name)

    async def _outbound(self, request: Request) -> Response:
        contact, messages = await self._contact(request), asyncio.Queue[Outbound]()
        ending: ExitStack = request.scope["ending"]
        ending.enter_context(self._allowance.stream(contact.name))
        ending.callback(contact.listen(_put_into(messages)))

        async def follow() -> AsyncIterator[Outbound]:
            while not self.closing and any(each["name"] == contact.name for each in self._host.status()):
                with suppress(TimeoutError):
                    message = await asyncio.wait_for(messages.get(), WATCH_S)
                    if not await self._may_reach(request, contact):  # its token has been withdrawn
                        return
                    yield message

        return _stream(follow())

    async def _contact(self, request: Request) -> Contact:
        """A stranger gets the same answer whether or not there is such an agent."""
        name = request.path_params["agent"]
        if self._is_owner(request):
            try:
                return self._host.contact(name)
            except ConfigError as error:
                raise HTTPException(404, str(error)) from None
        if contact := await self._opened(request, name):
            return contact
        raise _unknown_caller()

    async def _opened(self, request: Request, name: str) -> Contact | None:
        """The live agent of that name, if the request's token is one of its own."""
        with suppress(ZenrigError):  # why it is not live is for the owner alone
            if await self._may_reach(request, contact := self._host.contact(name)):
                return contact
        return None

    async def _may_reach(self, request: Request, contact: Contact) -> bool:
        token = offered_token(request.headers)
        return self._is_owner(request) or bool(token and await run_in_threadpool(admits, contact, token))

    def _is_owner(self, request: Request) -> bool:
        """Refuses a web page, also one that comes to the socket through a tunnel."""
        check_sender(request.headers)
        return request.scope["server"] == (self._own_path, None)


def _unknown_caller() -> HTTPException:
    reason = "send `Authorization: Bearer TOKEN`, with a token that this agent's agent.yaml names"
    return HTTPException(401, reason, {"www-authenticate": "Bearer"})


def _put_into(queue: asyncio.Queue[Item]) -> Callable[[Item], None]:
    loop = asyncio.get_running_loop()

    def put(item: Item) -> None:
        with suppress(RuntimeError):  # the server has ended before the agent
            loop.call_soon_threadsafe(queue.put_nowait, item)

    return put


async def _up_to_the_end(events: asyncio.Queue[Event]) -> AsyncIterator[Event]:
    while not isinstance(event := await events.get(), End):
        yield event
    yield event


def _stream(items: AsyncIterator[Any]) -> Response:
    events = ({"event": getattr(item, "kind", "message"), "data": _text(item)} async for item in items)
    return EventSourceResponse(events, headers=HEADERS, ping=PING_S, sep="\n", send_timeout=PATIENCE_S)


def _json(document: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(_text(document), status, HEADERS | dict(headers or {}), "application/json")


def _text(document: Any) -> str:
    return hide(to_json(document).decode())


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, error.headers)
    reason = str(error).encode(errors="replace").decode()
    return _json({"error": reason}, 400 if isinstance(error, ConfigError) else 503)
