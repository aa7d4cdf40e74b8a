"""WhatsApp's Cloud API, through pywa. Messages come to a webhook on loopback, behind the owner's proxy."""

import asyncio
import hmac
import os
from functools import partial
from pathlib import PurePath
from typing import Any

import httpx
from aiohttp import web
from pydantic import BaseModel, Field, ValidationError
from pywa import errors
from pywa.utils import Version, webhook_updates_validator
from pywa_async.api import GraphAPIAsync

from ...core.agent.chat_apps import WhatsAppSpec
from ...core.agent.chat_text import DIALECTS
from ...core.messages.conversation import MAX_FILE_BYTES
from ...hal.outbox import Letter
from ...hal.secrets import read_secret
from .adapter import (
    TIMEOUT_S,
    Adapter,
    Inbox,
    Incoming,
    Offer,
    Trouble,
    address,
    client_options,
    picture_type,
    too_large,
)

MAX_BODY_BYTES, MAX_PICTURE_BYTES = 3 * 2**20, 5_000_000
_OFFICE = "application/vnd.openxmlformats-officedocument"
DOCUMENTS = {  # it takes few types, and CSV and Markdown only as plain text
    ".pdf": "application/pdf",
    ".doc": "application/msword",
    ".xls": "application/vnd.ms-excel",
    ".ppt": "application/vnd.ms-powerpoint",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    **dict.fromkeys((".txt", ".md", ".csv", ".json", ".yaml", ".log"), "text/plain"),
}
BAD_CONTENT = (100, 131008, 131009, 131051, 131053)
NO_SUCH_OBJECT = "GraphMethodException"  # with the code 100: the letter is good, and `phone_id` is not


class _Part(BaseModel):
    """A text, a picture, a document or a template's button."""

    id: str = ""
    body: str = ""
    caption: str = ""
    text: str = ""
    filename: str = ""


class _Message(BaseModel):
    id: str
    person: str = Field("", alias="from")
    timestamp: int
    type: str
    group_id: str = ""
    context: dict[str, Any] = {}
    text: _Part | None = None
    image: _Part | None = None
    document: _Part | None = None
    button: _Part | None = None


class _Status(BaseModel):
    status: str
    key: str = Field("", alias="biz_opaque_callback_data")
    errors: list[dict[str, Any]] = []


class _Value(BaseModel):
    metadata: dict[str, Any] = {}
    messages: list[_Message] = []
    statuses: list[_Status] = []


class _Change(BaseModel):
    value: _Value


class _Entry(BaseModel):
    changes: list[_Change] = []


class _Delivery(BaseModel):
    entry: list[_Entry]


class WhatsApp(Adapter):
    confirms = True
    window_s = 24 * 3600.0
    backoff = 4  # as Meta asks after too many messages to one person

    def __init__(self, spec: WhatsAppSpec) -> None:
        url, version = address("whatsapp", "https://graph.facebook.com"), Version.GRAPH_API.value
        secret = partial(read_secret, needed_by="WhatsApp")
        self._spec, token = spec, secret(spec.token)
        self._app_secret, self._verify_token = secret(spec.app_secret), secret(spec.verify_token)
        self._http = httpx.AsyncClient(timeout=TIMEOUT_S, **client_options(url))  # pyright: ignore[reportArgumentType]
        self._api = GraphAPIAsync(token, self._http, float(version))
        self._http.base_url = f"{url}/v{version}"

    async def listen(self, inbox: Inbox) -> None:
        server = web.Application(client_max_size=MAX_BODY_BYTES)
        server.router.add_get("/{path:.*}", self._verify)
        server.router.add_post("/{path:.*}", partial(self._take, inbox))
        runner = web.AppRunner(server, access_log=None, shutdown_timeout=1, auto_decompress=False)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", self._spec.port).start()
            inbox.connected()
            await asyncio.Future()
        except OSError as failure:
            cause = os.strerror(failure.errno or 0)
            raise Trouble(f"the webhook can't have port {self._spec.port} ({cause}); set `port`") from None
        finally:
            await runner.cleanup()

    async def _verify(self, request: web.Request) -> web.Response:
        given = request.query.get("hub.verify_token", "").encode(errors="replace")
        if not hmac.compare_digest(given, self._verify_token.encode()):
            raise web.HTTPForbidden
        return web.Response(text=request.query.get("hub.challenge", ""))

    async def _take(self, inbox: Inbox, request: web.Request) -> web.Response:
        body, signature = await request.read(), request.headers.get("X-Hub-Signature-256", "")
        if not (signature.isascii() and webhook_updates_validator(self._app_secret, body, signature)):
            raise web.HTTPForbidden(text=f"not signed with the secret in {self._spec.app_secret}")
        try:
            entries = _Delivery.model_validate_json(body).entry
        except ValidationError:
            raise web.HTTPBadRequest from None
        values = [change.value for entry in entries for change in entry.changes]
        ours = [value for value in values if value.metadata.get("phone_number_id") == self._spec.phone_id]
        for message in (message for value in ours for message in value.messages):
            if not message.group_id and message.type not in ("reaction", "system"):
                inbox.receive(self._read(message))
        for status in (status for value in ours for status in value.statuses):  # last: they need the disk
            if status.status in ("delivered", "read"):
                await inbox.receipt(status.key, None)
            elif status.status == "failed":
                failure = {"code": 131000, "message": "it failed", **next(iter(status.errors), {})}
                await inbox.receipt(status.key, self.explain(errors.WhatsAppError.from_dict(failure)))
        return web.Response()

    def _read(self, message: _Message) -> Incoming:
        file = message.image or message.document
        part = file or message.text or message.button or _Part()
        name = "photo.jpg" if message.image else part.filename or "file"
        forwarded = message.context.get("forwarded") or message.context.get("frequently_forwarded")
        return Incoming(
            message.id,
            message.person,
            message.timestamp,
            part.body or part.caption or part.text,
            (Offer(name, 0, partial(self._fetch, file.id)),) if file else (),
            "forwarded" if forwarded else "new",
        )

    async def _fetch(self, media: str) -> bytes:
        content = bytearray()
        async with self._api.stream_media_bytes((await self._api.get_media_url(media))["url"]) as response:
            async for chunk in response.raise_for_status().aiter_bytes():
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    raise too_large()
        return bytes(content)

    async def _send(self, person: str, kind: str, content: dict[str, Any], key: str | None = None) -> None:
        """Without the plus sign, the sender's own country code may be put before the number."""
        to, sender = f"+{person}", self._spec.phone_id
        await self._api.send_message(
            sender, to, None, "individual", kind, content, biz_opaque_callback_data=key
        )

    async def send_text(self, letter: Letter, text: str) -> None:
        await self._send(letter.person, "text", {"body": text, "preview_url": False}, letter.key)

    async def send_file(self, letter: Letter, content: bytes) -> None:
        name, picture = letter.text, picture_type(content)
        if picture and len(content) > MAX_PICTURE_BYTES:
            raise Trouble("WhatsApp takes pictures of up to 5 MB", "drop")
        if not (media_type := picture or DOCUMENTS.get(PurePath(name).suffix.lower())):
            raise Trouble("WhatsApp takes no file of this type", "drop")
        media = await self._api.upload_media(self._spec.phone_id, content, media_type, name)
        label = {"caption": DIALECTS["whatsapp"].plain(name)} if picture else {"filename": name}
        await self._send(
            letter.person, "image" if picture else "document", {"id": media["id"], **label}, letter.key
        )

    async def invite(self, person: str) -> None:
        if not self._spec.template:
            raise Trouble("set a `template` to have them asked to write")
        template = {"name": self._spec.template, "language": {"code": self._spec.template_language}}
        await self._send(person, "template", template)

    async def show_typing(self, message: Incoming) -> None:
        await self._api.set_indicator(self._spec.phone_id, message.id, "text")

    def explain(self, failure: Exception) -> Trouble | None:
        match failure:
            case errors.AuthorizationError(code=code):
                return Trouble(f"it refused the token in {self._spec.token} ({code})")
            case errors.ThrottlingError():
                return Trouble("it asks for fewer messages", after_s=1)  # it names no time; the waits grow
            case errors.ReEngagementMessage():
                return Trouble("they have not written for 24 hours", "person")
            case errors.WhatsAppError(code=code, type=kind):
                bad = code in BAD_CONTENT and kind != NO_SUCH_OBJECT
                return Trouble(
                    f"{failure.details or failure.message:.200} ({code})", "drop" if bad else "retry"
                )
        return None

    async def aclose(self) -> None:
        await self._http.aclose()
