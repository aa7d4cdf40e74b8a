"""Telegram's Bot API, through python-telegram-bot. It polls, so nothing listens on this machine."""

import warnings
from contextlib import suppress
from datetime import timedelta
from functools import partial

from telegram import Bot, Document, LinkPreviewOptions, Message, PhotoSize, error
from telegram.constants import FileSizeLimit
from telegram.request import HTTPXRequest
from telegram.warnings import PTBDeprecationWarning

from ...core.agent.chat_apps import TelegramSpec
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
)

POLL_S = 20
COMMANDS = {"/start": "help", "/help": "help", "/stop": "stop"}

warnings.filterwarnings("ignore", ".*retry_after", PTBDeprecationWarning)  # both of its types are read


class Telegram(Adapter):
    def __init__(self, spec: TelegramSpec) -> None:
        url, self._token = address("telegram", "https://api.telegram.org"), spec.token
        token = read_secret(spec.token, needed_by="Telegram")
        request = partial(HTTPXRequest, media_write_timeout=TIMEOUT_S, httpx_kwargs=client_options(url))
        self._requests = sending, polling = request(read_timeout=TIMEOUT_S), request()
        self._bot = Bot(token, f"{url}/bot", f"{url}/file/bot", request=sending, get_updates_request=polling)
        self._offset: int | None = None

    async def listen(self, inbox: Inbox) -> None:
        wait_s = 0  # the first answer comes at once, and shows that the token is good
        while True:
            kinds = ["message", "edited_message"]
            updates = await self._bot.get_updates(self._offset, timeout=wait_s, allowed_updates=kinds)
            inbox.connected()
            self._offset, wait_s = None, POLL_S  # after a quiet week the ids begin anywhere
            for update in updates:
                message = update.message or update.edited_message
                if message and message.chat.type == "private":
                    inbox.receive(self._read(message))
                self._offset = update.update_id + 1

    def _read(self, message: Message) -> Incoming:
        text, files = message.text or message.caption or "", []
        if message.photo:
            files.append(self._offer("photo.jpg", message.photo[-1]))
        if message.document:
            files.append(self._offer(message.document.file_name or "file", message.document))
        edited = message.edit_date
        return Incoming(
            f"{message.message_id}{edited or ''}",
            str(message.chat.id),  # in a private chat, the user's
            (edited or message.date).timestamp(),
            COMMANDS.get(text, text),
            tuple(files),
            "forwarded" if message.forward_origin else "edited" if edited else "new",
        )

    def _offer(self, name: str, file: PhotoSize | Document) -> Offer:
        async def fetch() -> bytes:
            return bytes(await (await self._bot.get_file(file.file_id)).download_as_bytearray())

        return Offer(name, file.file_size or 0, fetch)

    async def send_text(self, letter: Letter, text: str) -> None:
        """With no `parse_mode` nothing is markup. A preview would have Telegram fetch a model's link."""
        no_preview = LinkPreviewOptions(is_disabled=True)
        await self._bot.send_message(letter.person, text, link_preview_options=no_preview)

    async def send_file(self, letter: Letter, content: bytes) -> None:
        if picture_type(content) and len(content) <= FileSizeLimit.PHOTOSIZE_UPLOAD:
            with suppress(error.BadRequest):  # one that is too long or too narrow still goes as a file
                await self._bot.send_photo(letter.person, content, caption=letter.text, filename=letter.text)
                return
        await self._bot.send_document(letter.person, content, filename=letter.text)

    async def show_typing(self, message: Incoming) -> None:
        await self._bot.send_chat_action(message.person, "typing")

    def explain(self, failure: Exception) -> Trouble | None:
        match failure:
            case error.RetryAfter(retry_after=wait):
                after_s = wait.total_seconds() if isinstance(wait, timedelta) else wait
                return Trouble("it asks for fewer messages", after_s=after_s)
            case error.InvalidToken():
                return Trouble(f"it refused the token in {self._token}")
            case error.Conflict():
                return Trouble(
                    "another program or a webhook takes this bot's messages; give each its own bot"
                )
            case error.Forbidden():
                return Trouble("they have blocked the bot, or have not pressed Start", "person")
            case error.BadRequest(message=said):
                return Trouble(said, "person" if "chat not found" in said.lower() else "drop")
        return None

    async def aclose(self) -> None:
        for request in self._requests:
            await request.shutdown()
