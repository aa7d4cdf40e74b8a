"""Discord's direct messages, through discord.py. They need no privileged intent."""

import asyncio
import io
from contextlib import suppress
from typing import Any

import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from ...core.agent.chat_apps import DiscordSpec
from ...hal.outbox import Letter, now
from ...hal.secrets import read_secret
from .adapter import Adapter, Inbox, Incoming, Offer, Trouble, address

REFUSED_S = 300.0  # Discord resets the token of a bot that signs in 1,000 times in a day
MISSED, MISSED_S = 30, 86_400.0  # how many of a chat's messages are read on signing in, and how far back
# A 400 or 403 with one of these codes says nothing against the letter.
UNREACHABLE = (50007, 50033)  # takes no direct messages; is no valid recipient
PASSING = (40003, 40004, 40006)  # chats are opened too fast; sending, or a feature, is off for now

discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # no voice is used


class Discord(Adapter):
    def __init__(self, spec: DiscordSpec) -> None:
        Route.BASE = f"{address('discord', 'https://discord.com')}/api/v10"  # it is process-wide
        self._name, self._token = spec.token, read_secret(spec.token, needed_by="Discord")
        self._people = set(spec.allow)
        self._client: discord.Client
        self._signed_in = asyncio.Event()

    async def listen(self, inbox: Inbox) -> None:
        client = self._client = discord.Client(
            intents=discord.Intents(dm_messages=True, guilds=True),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            max_ratelimit_timeout=30,
        )

        def hand_over(message: discord.Message) -> None:
            if _is_direct(message):
                inbox.receive(_read(message))

        @client.event
        async def on_connect() -> None:
            inbox.connected()
            await asyncio.gather(*(self._catch_up(inbox, person) for person in self._people))

        @client.event
        async def on_message(message: discord.Message) -> None:
            hand_over(message)

        @client.event
        async def on_raw_message_edit(edit: discord.RawMessageUpdateEvent) -> None:
            if edit.message.edited_at:  # a pin or a link's preview is an update too
                hand_over(edit.message)

        try:
            async with client:
                await client.login(self._token)
                self._signed_in.set()
                _, gateway, _ = await client.http.get_bot_gateway()
                DiscordWebSocket.DEFAULT_GATEWAY = URL(gateway)
                # It still resumes a dropped session. Its wait after an outage would grow to 17 minutes.
                await client.connect(reconnect=False)
        finally:
            self._signed_in.clear()

    async def _catch_up(self, inbox: Inbox, person: str) -> None:
        """A new session gets nothing of what was written before it, such as a "stop" during an outage."""
        with suppress(discord.HTTPException):  # someone who can't be reached has written nothing
            last = (await self._channel(person)).history(limit=MISSED)
            theirs = [_read(message) async for message in last if _is_direct(message)]
            await inbox.catch_up([one for one in theirs if now() - one.sent_at < MISSED_S])

    async def _channel(self, person: str) -> discord.DMChannel:
        await self._signed_in.wait()
        return await self._client.create_dm(discord.Object(person))

    async def _send(self, letter: Letter, **content: Any) -> None:
        """Discord drops a repeat of a recent nonce, so a lost reply makes no double."""
        await (await self._channel(letter.person)).send(nonce=letter.key, suppress_embeds=True, **content)

    async def send_text(self, letter: Letter, text: str) -> None:
        await self._send(letter, content=text)

    async def send_file(self, letter: Letter, content: bytes) -> None:
        await self._send(letter, file=discord.File(io.BytesIO(content), letter.text))

    async def show_typing(self, message: Incoming) -> None:
        await (await self._channel(message.person)).typing()

    def explain(self, failure: Exception) -> Trouble | None:
        match failure:
            case (
                discord.LoginFailure()
                | discord.HTTPException(status=401)
                | discord.ConnectionClosed(code=4004)
            ):
                return Trouble(f"it refused the token in {self._name}", after_s=REFUSED_S)
            case discord.ConnectionClosed(code=code):
                return Trouble(f"it closed the connection with the code {code}", after_s=REFUSED_S)
            case discord.RateLimited(retry_after=after_s):
                return Trouble("it asks for fewer messages", after_s=after_s)
            case discord.HTTPException(code=code, text=said) if code in PASSING:
                return Trouble(f"{said:.200} ({code})")
            case discord.HTTPException(status=status, code=code) if status == 403 or code in UNREACHABLE:
                return Trouble("they share no server with the bot, or take no direct messages", "person")
            case discord.HTTPException(status=status, text=said):
                return Trouble(f"{said:.200} ({status})", "drop" if status in (400, 413) else "retry")
        return None

    async def aclose(self) -> None:
        """The client ends with `listen`."""


def _is_direct(message: discord.Message) -> bool:
    return message.guild is None and not message.author.bot and not message.is_system()


def _read(message: discord.Message) -> Incoming:
    forwarded, edited = message.message_snapshots, message.edited_at
    body = forwarded[0] if forwarded else message
    files = () if message.flags.voice else body.attachments
    return Incoming(
        f"{message.id}{edited or ''}",
        str(message.author.id),
        (edited or message.created_at).timestamp(),
        body.content,
        tuple(Offer(file.filename, file.size, file.read) for file in files),
        "forwarded" if forwarded else "edited" if edited else "new",
    )
