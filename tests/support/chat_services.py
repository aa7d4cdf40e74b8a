"""Stand-ins on loopback for Telegram, Discord and WhatsApp's Cloud API, with their limits and errors.

docs/chat-apps.md says where those come from.
"""

import asyncio
import hashlib
import hmac
import io
import itertools
import json
import math
import re
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime

import aiohttp
from aiohttp import web
from live_stack import free_port
from PIL import Image


@dataclass(frozen=True)
class Shown:
    """A message as the person's app shows it."""

    text: str = ""
    name: str = ""
    content: bytes = b""
    picture: bool = False


def units(text):
    return len(text.encode("utf-16-le")) // 2


def is_picture(content):
    return content.startswith((b"\xff\xd8\xff", b"\x89PNG"))


def opened(content):
    return Image.open(io.BytesIO(content))


class Service:
    """`write` is a person's hand, and `shown` their screen. `faults` has what a good client never does."""

    name = token = owner = friend = stranger = ""
    burst, steady_s = 0, 0.0  # so many messages to one person at once, then one in each such span

    def __init__(self, monkeypatch):
        self.screens, self.files, self.faults, self.fetched, self.refusals = {}, {}, [], [], []
        self.unreachable, self.typing = set(), set()
        self.outages = self.throttles = 0  # the next so many sends meet a server's error, or a 429
        self.setbacks = []  # on Telegram and Discord, the errors that the next sends meet
        self.downloads = threading.Event()  # cleared, it holds them back
        self.downloads.set()
        self._ids, self._debts, self._barred = itertools.count(1), {}, {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.url = self._call(self._serve())
        monkeypatch.setenv(f"ZENRIG_{self.name.upper()}_URL", self.url)
        monkeypatch.setenv(f"{self.name.upper()}_TOKEN", self.token)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.downloads.set()
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        assert not self.faults

    def settings(self, **more):
        return {"allow": [self.owner], **more}

    def shown(self, person=None):
        return list(self.screens.get(person or self.owner, ()))

    def texts(self, person=None):
        return [each.text for each in self.shown(person) if not each.content]

    def write(self, text="", person=None, file=None, age_s=0.0, how="new"):
        """`file` is a name and its content. `how` may be forwarded, edited, group or voice."""
        number = next(self._ids)
        if file:
            self.files[str(number)] = file[1]
        self._last = self._message(number, person or self.owner, text, file, time.time() - age_s, how)
        return self.repeat()

    def repeat(self):
        """Deliver the last message again."""
        return self._call(self._deliver(self._last))

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(30)

    async def _serve(self):
        server = web.Application(client_max_size=2**27)
        server.add_routes(self._routes())
        self._runner = web.AppRunner(server, shutdown_timeout=0.01, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def _show(self, person, **parts):
        self.screens.setdefault(person, []).append(Shown(**parts))

    def _wait_s(self, person):
        """How long the sender must wait. Zero lets the message through."""
        now = time.monotonic()
        if now < self._barred.get(person, 0):
            self.faults.append("it tried again sooner than it was told")
        debt = max(now, self._debts.get(person, 0)) + self.steady_s
        wait_s = 1.0 if self.throttles else debt - now - self.burst * self.steady_s - 1e-6
        self.throttles = max(0, self.throttles - 1)
        if wait_s > 0:
            self._barred[person] = now + min(wait_s, 1.0) - 0.05
            return wait_s
        self._debts[person] = debt
        return 0

    def _is_down(self):
        self.outages -= (down := self.outages > 0)
        return down

    async def _download(self, request):
        self.fetched.append(request.match_info["file"])
        while not self.downloads.is_set():
            await asyncio.sleep(0.01)
        return web.Response(body=self.files[request.match_info["file"]])


class Telegram(Service):
    name, token = "telegram", "7000000001:stand-in_token-for-tests"
    owner, friend, stranger = "5550001111", "5550002222", "5550009999"
    burst, steady_s = 20, 1.0

    def __init__(self, monkeypatch):
        self._updates, self._arrived, self._update_ids = [], asyncio.Event(), itertools.count(900)
        self.webhook_is_set = False
        super().__init__(monkeypatch)

    def _routes(self):
        return [
            web.post("/bot{token}/{method}", self._method),
            web.get("/file/bot{token}/{file}", self._download),
        ]

    def _message(self, number, person, text, file, at, how):
        chat = {"id": -100, "type": "group"} if how == "group" else {"id": int(person), "type": "private"}
        user = {"id": int(person), "is_bot": False, "first_name": "A"}
        message = {"message_id": number, "date": int(at), "chat": chat, "from": user}
        message["caption" if file else "text"] = text
        stored = {"file_id": str(number), "file_unique_id": str(number), "file_size": file and len(file[1])}
        if file and is_picture(file[1]):
            thumbnail = {"file_id": "thumbnail", "file_unique_id": "t", "width": 9, "height": 9}
            message["photo"] = [thumbnail, stored | {"width": 90, "height": 90}]
        elif file and how != "voice":
            message["document"] = stored | {"file_name": file[0]}
        message |= {
            "voice": {"voice": stored | {"duration": 2}},
            "edited": {"edit_date": int(at)},
            "forwarded": {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "B"}},
        }.get(how, {})
        return {"edited_message" if how == "edited" else "message": message}

    async def _deliver(self, update):
        self._updates.append(update | {"update_id": next(self._update_ids)})
        self._arrived.set()

    def _error(self, status, text, **parameters):
        self.refusals.append(status)
        body = {"ok": False, "error_code": status, "description": text}
        return web.json_response(body | ({"parameters": parameters} if parameters else {}), status=status)

    async def _method(self, request):
        method, form = request.match_info["method"], await request.post()
        if request.match_info["token"] != self.token:
            return self._error(401, "Unauthorized")
        result = await getattr(self, f"_{method}", self._send)(form)
        return (
            result if isinstance(result, web.Response) else web.json_response({"ok": True, "result": result})
        )

    async def _getUpdates(self, form):
        if self.webhook_is_set:
            return self._error(409, "Conflict: can't use getUpdates method while webhook is active")
        self._updates = [each for each in self._updates if each["update_id"] >= int(form.get("offset", 0))]
        if not self._updates:
            self._arrived.clear()
            waiting = asyncio.ensure_future(self._arrived.wait())
            try:
                await asyncio.wait([waiting], timeout=float(form.get("timeout", 0)))
            finally:
                waiting.cancel()
        return self._updates[:100]

    async def _getFile(self, form):
        if len(self.files[file := form["file_id"]]) > 20 * 2**20:
            return self._error(400, "Bad Request: file is too big")
        return {"file_id": file, "file_unique_id": file, "file_path": file}

    async def _sendChatAction(self, form):
        self.typing.add(form["chat_id"])
        return True

    async def _send(self, form):
        person, file = form["chat_id"], form.get("photo", form.get("document"))
        text = form.get("caption" if file else "text", "")
        content = file.file.read() if file else b""
        if self._is_down():
            return self._error(502, "Bad Gateway")
        if self.setbacks:
            return self._error(*self.setbacks.pop(0))
        if wait_s := math.ceil(self._wait_s(person)):
            return self._error(429, f"Too Many Requests: retry after {wait_s}", retry_after=wait_s)
        if person in self.unreachable:
            return self._error(403, "Forbidden: bot was blocked by the user")
        if not (content if file else text.strip()):
            return self._error(
                400, "Bad Request: " + ("file must be non-empty" if file else "message text is empty")
            )
        if units(text) > (1024 if file else 4096):
            return self._error(400, f"Bad Request: message {'caption ' if file else ''}is too long")
        if len(content) > 50e6:
            return self._error(413, "Request Entity Too Large")
        if "photo" in form and (len(content) > 10e6 or not is_picture(content)):
            return self._error(400, "Bad Request: IMAGE_PROCESS_FAILED")
        if "photo" in form and (sum(size := opened(content).size) > 10_000 or max(size) > 20 * min(size)):
            return self._error(400, "Bad Request: PHOTO_INVALID_DIMENSIONS")
        if "parse_mode" in form or "entities" in form:
            self.faults.append(f"markup in {text!r}")
        if "://" in text and not json.loads(form.get("link_preview_options", "{}")).get("is_disabled"):
            self.faults.append(f"a link is fetched in {text!r}")
        self._show(
            person, text=text, name=file.filename if file else "", content=content, picture="photo" in form
        )
        return {
            "message_id": next(self._ids),
            "date": int(time.time()),
            "chat": {"id": int(person), "type": "private"},
        }


class Discord(Service):
    name, token = "discord", "stand-in.token.for-tests"
    owner, friend, stranger = "1234567890123456789", "1234567890123456790", "1234567890123456791"
    burst, steady_s = 5, 1.0
    bot = "1000000000000000001"
    MARKUP = re.compile(r"[*_~|`]|<[@#:t/]|@everyone|@here|\]\(|^\s*(?:[>#-]|\d+\.\s)", re.MULTILINE)

    def __init__(self, monkeypatch):
        self._socket, self._online, self._events, self._nonces = None, asyncio.Event(), [], {}
        self.lose_replies, self.sign_ins, self._dropped = 0, 0, None
        self.away, self._chats = False, {}  # while the bot is away, a message is only kept in its chat
        super().__init__(monkeypatch)

    def drop_connection(self):
        """The session lives on, and what is written meanwhile is replayed when it resumes."""
        self._dropped = self._socket
        self._call(self._socket.close(code=4000))

    def _routes(self):
        return [
            web.route("*", "/api/v10/{path:.*}", self._rest),
            web.get("/gateway", self._gateway),
            web.get("/attachments/{file}", self._download),
        ]

    def _user(self, person):
        return {
            "id": person,
            "username": "a",
            "discriminator": "0",
            "avatar": None,
            "bot": person == self.bot,
        }

    def _message(self, number, person, text, file, at, how):
        stamp, url = datetime.fromtimestamp(at, UTC).isoformat(), f"{self.url}/attachments/{number}"
        attached = {"id": number, "url": url, "proxy_url": url}
        body = {"type": 0, "content": text, "embeds": [], "timestamp": stamp, "edited_timestamp": None}
        body["attachments"] = [attached | {"filename": file[0], "size": len(file[1])}] if file else []
        snowflake = (int(at * 1000) - 1_420_070_400_000 << 22) + number
        message = body | {"id": str(snowflake), "channel_id": person, "author": self._user(person)}
        forward = {"type": 1, "channel_id": "5", "message_id": "6"}
        return message | {
            "group": {"guild_id": "77", "channel_id": "78"},
            "voice": {"flags": 1 << 13},
            "edited": {"edited_timestamp": stamp},
            "forwarded": {
                "content": "",
                "attachments": [],
                "message_reference": forward,
                "message_snapshots": [{"message": body}],
            },
        }.get(how, {})

    async def _deliver(self, message):
        if not self.away:
            await self._online.wait()
        self._chats.setdefault(message["channel_id"], {})[message["id"]] = message
        if self.away:
            return
        if "guild_id" not in message or self._intents & 1 << 9:
            await self._dispatch(
                "MESSAGE_UPDATE" if message["edited_timestamp"] else "MESSAGE_CREATE", message
            )

    async def _dispatch(self, kind, data):
        self._events.append({"op": 0, "t": kind, "s": len(self._events) + 1, "d": data})
        if not self._socket.closed:
            await self._socket.send_json(self._events[-1])

    async def _gateway(self, request):
        link = web.WebSocketResponse()
        await link.prepare(request)
        await link.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        async for frame in link:
            op, data = frame.json()["op"], frame.json()["d"]
            if op == 1:
                await link.send_json({"op": 11})
            elif data["token"] != self.token:
                await link.close(code=4004)
            elif op == 6:
                for event in self._events[data["seq"] :]:
                    await link.send_json(event)
                self._socket = link
                await self._dispatch("RESUMED", {})
            elif data["intents"] & (1 << 1 | 1 << 8 | 1 << 15):  # the privileged ones
                await link.close(code=4014)
            else:
                self._socket, self._events, self._intents = link, [], data["intents"]
                self.sign_ins += 1
                session = {"session_id": "s", "resume_gateway_url": self._gateway_url()}
                await self._dispatch("READY", session | {"v": 10, "user": self._user(self.bot), "guilds": []})
                self._online.set()
        if link is self._socket and link is not self._dropped:
            self._online.clear()
        return link

    def _gateway_url(self):
        return f"{self.url.replace('http', 'ws')}/gateway"

    def _json(self, body, status=200, headers=None):
        """discord.py wants no charset after the type, and takes a 429 with no Via for a ban."""
        if status >= 400:
            self.refusals.append(status)
        headers = {"Content-Type": "application/json", "Via": "1.1 google", **(headers or {})}
        return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)

    def _bucket(self, person):
        """The headers by which a client keeps within the rate."""
        owed_s = max(0, self._debts.get(person, 0) - time.monotonic())
        return {
            "X-RateLimit-Bucket": "messages",
            "X-RateLimit-Limit": str(self.burst),
            "X-RateLimit-Remaining": str(max(0, int(self.burst - owed_s / self.steady_s))),
            "X-RateLimit-Reset": f"{time.time() + owed_s:.3f}",
            "X-RateLimit-Reset-After": f"{owed_s:.3f}",
        }

    async def _rest(self, request):
        if request.headers.get("Authorization") != f"Bot {self.token}":
            return self._json({"code": 0, "message": "401: Unauthorized"}, 401)
        match request.match_info["path"].split("/"):
            case ["users", "@me"]:
                return self._json(self._user(self.bot))
            case ["oauth2", "applications", "@me"]:
                blank = dict.fromkeys(("name", "description", "icon", "verify_key"), "")
                flags = {"bot_public": False, "bot_require_code_grant": False}
                return self._json(blank | flags | {"id": self.bot, "owner": self._user(self.owner)})
            case ["gateway", "bot"]:
                return self._json({"url": self._gateway_url(), "shards": 1, "session_start_limit": {}})
            case ["users", "@me", "channels"]:
                person = str((await request.json())["recipient_id"])
                return self._json({"id": person, "type": 1, "recipients": [self._user(person)]})
            case ["channels", person, "typing"]:
                self.typing.add(person)
                return web.Response(status=204)
            case ["channels", person, "messages"] if request.method == "GET":
                return self._json(
                    [*self._chats.get(person, {}).values()][::-1][: int(request.query["limit"])]
                )
            case ["channels", person, "messages"]:
                return await self._send(request, person)
        return self._json({"code": 0, "message": "404: Not Found"}, 404)

    async def _send(self, request, person):
        form = await request.post()
        body, file = json.loads(form["payload_json"]) if form else await request.json(), form.get("files[0]")
        text, content = body.get("content") or "", file.file.read() if file else b""
        if self._is_down():
            return self._json({"code": 0, "message": "Service Unavailable"}, 503)
        if wait_s := self._wait_s(person):
            limited = {"message": "You are being rate limited.", "retry_after": wait_s, "global": False}
            headers = {"Retry-After": str(math.ceil(wait_s)), "X-RateLimit-Scope": "user"}
            return self._json(limited, 429, self._bucket(person) | headers)
        if self.setbacks:
            status, code = self.setbacks.pop(0)
            return self._json({"code": code, "message": "Refused"}, status)
        if person in self.unreachable:
            return self._json({"code": 50007, "message": "Cannot send messages to this user"}, 403)
        if not (file or text.strip()):
            return self._json({"code": 50006, "message": "Cannot send an empty message"}, 400)
        if units(text) > 2000 or len(body.get("nonce", "")) > 25:
            return self._json({"code": 50035, "message": "Invalid Form Body"}, 400)
        if len(content) > 20 * 2**20:
            return self._json({"code": 40005, "message": "Request entity too large"}, 413)
        if self.MARKUP.search(re.sub(r"\\[^\w\s]|\\_", "x", text)) or body.get("allowed_mentions") != {
            "parse": []
        }:
            self.faults.append(f"markup or a mention in {text!r}")
        if not body.get("flags", 0) & 1 << 2:
            self.faults.append(f"links are fetched in {text!r}")
        if not (body.get("enforce_nonce") and body["nonce"] in self._nonces):
            shown, name = re.sub(r"\\([^\w\s]|_)", r"\1", text), file.filename if file else ""
            self._show(person, text=shown, name=name, content=content, picture=is_picture(content))
            made = self._message(next(self._ids), self.bot, text, None, time.time(), "new")
            self._nonces[body.get("nonce")] = made | {"channel_id": person}
            if self._online.is_set():  # a bot hears its own messages
                await self._dispatch("MESSAGE_CREATE", self._nonces[body.get("nonce")])
        if self.lose_replies:
            self.lose_replies -= 1
            request.transport.abort()
        return self._json(self._nonces[body.get("nonce")], headers=self._bucket(person))


class WhatsApp(Service):
    name, token = "whatsapp", "stand-in-token-for-tests"
    owner, friend, stranger = "447700900123", "447700900124", "447700900999"
    burst, steady_s = 45, 6.0
    phone_id, app_secret, verify_token = "106540352242922", "stand-in-app-secret", "stand-in-verify-token"
    template = "robot_has_news"
    OFFICE = ("spreadsheetml.sheet", "wordprocessingml.document", "presentationml.presentation")
    TYPES = {  # noqa: RUF012
        **dict.fromkeys(("image/jpeg", "image/png"), 5 * 2**20),
        **{f"application/{kind}": 100 * 2**20 for kind in ("msword", "vnd.ms-excel", "vnd.ms-powerpoint")},
        **dict.fromkeys(("text/plain", "application/pdf"), 100 * 2**20),
        **{f"application/vnd.openxmlformats-officedocument.{kind}": 100 * 2**20 for kind in OFFICE},
    }
    MARKUP = re.compile(r"(?<!\w)([*_~`])\S(?:.*\S)?\1(?!\w)|^(?:[>*-]|\d+\.) ", re.MULTILINE)

    def __init__(self, monkeypatch):
        self.port, self.heard_at, self._uploads, self._statuses = free_port(), {}, {}, set()
        self.webhook = f"http://127.0.0.1:{self.port}/"
        super().__init__(monkeypatch)
        monkeypatch.setenv("WHATSAPP_APP_SECRET", self.app_secret)
        monkeypatch.setenv("WHATSAPP_VERIFY_TOKEN", self.verify_token)

    def __exit__(self, *_):
        for task in list(self._statuses):
            self._loop.call_soon_threadsafe(task.cancel)
        super().__exit__()

    def settings(self, **more):
        settings = super().settings(phone_id=self.phone_id, port=self.port, **more)
        return settings | {"allow": [f"+{person}" for person in settings["allow"]]}

    def call_webhook(self, method="POST", **request):
        """The status and the text of its answer."""
        return self._call(self._request(method, **request))

    def signed(self, body, secret=None):
        digest = hmac.new((secret or self.app_secret).encode(), body, hashlib.sha256).hexdigest()
        return {"data": body, "headers": {"X-Hub-Signature-256": f"sha256={digest}"}}

    def delivery(self, text, person=None):
        return self._message(next(self._ids), person or self.owner, text, None, time.time(), "new")

    def _routes(self):
        return [
            web.route("*", r"/{version:v\d+\.0}/{path:.*}", self._graph),
            web.get("/media/{file}", self._media),
        ]

    def _envelope(self, **value):
        value |= {"messaging_product": "whatsapp", "metadata": {"phone_number_id": self.phone_id}}
        entry = {"id": "1", "changes": [{"field": "messages", "value": value}]}
        return json.dumps({"object": "whatsapp_business_account", "entry": [entry]}).encode()

    def _message(self, number, person, text, file, at, how):
        self.heard_at[person] = max(at, self.heard_at.get(person, 0))
        kind, part = "text", {"body": text}
        if file:
            kind = "audio" if how == "voice" else "image" if is_picture(file[1]) else "document"
            part = {"id": str(number), "caption": text} | (
                {"filename": file[0]} if kind == "document" else {}
            )
        message = {
            "from": person,
            "id": f"wamid.{number}",
            "timestamp": str(int(at)),
            "type": kind,
            kind: part,
        }
        message |= {"forwarded": {"context": {"forwarded": True}}, "group": {"group_id": "g"}}.get(how, {})
        return self._envelope(contacts=[{"wa_id": person, "profile": {"name": "A"}}], messages=[message])

    async def _request(self, method, **request):
        async with aiohttp.request(method, self.webhook, **request) as response:
            return response.status, await response.text()

    async def _deliver(self, body):
        """It tries until the webhook answers 200."""
        while True:
            try:
                if (await self._request("POST", **self.signed(body)))[0] == 200:
                    return
            except aiohttp.ClientError:
                pass
            await asyncio.sleep(0.05)

    def _error(self, status, code, text, **more):
        self.refusals.append(code)
        error = {"message": f"(#{code}) {text}", "type": "OAuthException", "code": code, "fbtrace_id": "A"}
        return web.json_response({"error": error | more}, status=status)

    def _is_authorised(self, request):
        return request.headers.get("Authorization") == f"Bearer {self.token}"

    async def _media(self, request):
        return await self._download(request) if self._is_authorised(request) else web.Response(status=401)

    async def _graph(self, request):
        if not self._is_authorised(request):
            return self._error(401, 190, "Invalid OAuth access token")
        match request.match_info["path"].split("/"):
            case [self.phone_id, "messages"]:
                return self._send(await request.json())
            case [self.phone_id, "media"]:
                file = (await request.post())["file"]
                if len(content := file.file.read()) > self.TYPES.get(file.content_type, -1) or not content:
                    return self._error(400, 100, "Invalid parameter")
                self._uploads[media := str(next(self._ids))] = content
                return web.json_response({"id": media})
            case [file] if file in self.files:
                return web.json_response({"id": file, "url": f"{self.url}/media/{file}"})
        return self._error(400, 100, "Object does not exist", type="GraphMethodException")

    def _send(self, body):
        if "typing_indicator" in body:
            self.typing.add(self.owner)
            return web.json_response({"success": True})
        person, kind = body["to"].removeprefix("+"), body["type"]
        part = body[kind]
        text = part.get("body") or part.get("caption", "")
        if self._is_down():
            return self._error(503, 131016, "Service unavailable")
        if self._wait_s(person):
            return self._error(400, 131056, "Pair rate limit hit")
        if person in self.unreachable:
            return self._error(400, 131030, "Recipient phone number not in allowed list")
        if units(text) > (4096 if kind == "text" else 1024) or (kind == "text" and not text):
            return self._error(400, 100, "Invalid parameter")
        if kind == "template" and part["name"] != self.template:
            return self._error(404, 132001, "Template name does not exist in the translation")
        status = {"id": f"wamid.{next(self._ids)}", "status": "delivered", "recipient_id": person}
        status |= {key: body[key] for key in ("biz_opaque_callback_data",) if key in body}
        if kind == "template":
            self._show(person, text=f"[{part['name']}]")
        elif time.time() - self.heard_at.get(person, 0) > 24 * 3600:  # it is taken, and fails later
            self.refusals.append(131047)
            status |= {"status": "failed", "errors": [{"code": 131047, "title": "Re-engagement message"}]}
        elif kind == "image" and opened(self._uploads[part["id"]]).mode not in ("RGB", "RGBA"):
            self.refusals.append(131053)
            status |= {"status": "failed", "errors": [{"code": 131053, "message": "Media upload error"}]}
        else:
            fenced = re.fullmatch(r"```([^`]*)```", text)
            if part.get("preview_url") or (not fenced and self.MARKUP.search(text)):
                self.faults.append(f"markup or a preview in {text!r}")
            file = {"name": part.get("filename", ""), "content": self._uploads.get(part.get("id"), b"")}
            self._show(person, text=fenced[1] if fenced else text, picture=kind == "image", **file)
        self._statuses.add(task := asyncio.ensure_future(self._deliver(self._envelope(statuses=[status]))))
        task.add_done_callback(self._statuses.discard)
        return web.json_response({"messaging_product": "whatsapp", "messages": [{"id": status["id"]}]})


SERVICES = (Telegram, Discord, WhatsApp)
