"""One request to an OpenAI-compatible endpoint. It blocks, so a node makes it with `ask_model`."""

import asyncio
import json
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..core.agent.draft import Draft
from ..core.agent.prompt import Prompt
from ..core.agent.replies import MAX_CHARACTERS, Completion
from ..core.agent.settings import AgentSpec, Endpoint
from ..core.agent.tools import ENDINGS
from ..core.errors import ConfigError, JobError
from .secrets import hide, read_secret

if TYPE_CHECKING:
    from ..core.runtime.node import Part

MAX_BODY_BYTES = 2**20
MAX_STREAM_BYTES = 2**24  # each token comes in some 300 bytes of its own
KEY_FRAGMENT = 6  # this many characters of a key are already hidden in an error
POLL_S = 0.1
REPLY_S = 1.0  # what a reply takes in lock-step
STREAMING = {"stream": True, "stream_options": {"include_usage": True}}

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


class _Unreadable(Exception):
    """It says what the reply is."""

    def __init__(self, what: str, remedy: Any = None) -> None:
        self.what, self.remedy = what, remedy


def read_key(spec: Endpoint) -> str:
    """Empty where the endpoint gets none."""
    if not (variable := spec.key_variable):
        return ""
    key = read_secret(variable, f"the model {spec.model}")
    if not re.fullmatch(r"[!-~]+", key):
        raise ConfigError(f"the key {variable} has a space or a character that is not ASCII; copy it again")
    return key


async def ask_model(
    node: "Part", ask: Callable[..., Completion], words: Callable[[str], object]
) -> Completion:
    """Run `ask(wanted, draft=...)` off the loop. `words` gets all that is said so far, or "" to withdraw it.

    Each look at the draft is a recorded input, so a replay gives the same words at the same times.
    """
    draft, waiting, said = Draft(), [True], ""

    def news() -> str | None:
        return None if (now := draft.words()) == said else now

    async def relay() -> None:
        nonlocal said
        while True:
            await node.sleep(POLL_S)
            if (now := await node.off_loop(news, str | None)) is not None:
                words(said := now)

    relaying = node.spawn(relay())
    try:
        reply = await node.off_loop(lambda: ask(lambda: waiting, draft=draft), Completion, REPLY_S)
    except JobError as error:
        reply = Completion(error=str(error))
    finally:
        waiting.clear()
        relaying.cancel()
    if said and reply.name not in ENDINGS:
        words("")
    return reply


def complete(
    spec: AgentSpec,
    prompt: Prompt,
    wanted: Callable[[], object],
    max_characters: int = MAX_CHARACTERS,
    draft: Draft | None = None,
) -> Completion:
    """The timeout covers the whole exchange, however it trickles. It ends early once it is not `wanted`.

    With a `draft`, the endpoint is asked to stream into it.
    """
    body = exchange(spec, "/chat/completions", prompt.request(spec), spec.reply_timeout_s, wanted, draft)
    if isinstance(body, Completion):
        return body
    key, host = read_key(spec), urlsplit(spec.base_url).netloc
    try:
        return _read(body.body() if isinstance(body, Draft) else json.loads(body), key, max_characters)
    except _MALFORMED:
        return Completion(error=f"the reply of {host} is no chat completion", remedy="retry")


def exchange(
    spec: Endpoint,
    path: str,
    request: dict[str, Any],
    timeout_s: float,
    wanted: Callable[[], object],
    draft: Draft | None = None,
) -> bytes | Draft | Completion:
    """The reply's body, or a Completion with the error."""
    import openai  # it takes a second, which no robot without a model pays

    logging.getLogger("openai").setLevel(logging.CRITICAL)  # OPENAI_LOG would print what endpoints echo
    key, host = read_key(spec), urlsplit(spec.base_url).netloc
    request = json.loads(hide(json.dumps(request)))  # a document or a tool's error may hold any secret
    if draft:
        draft.key = key
    try:
        return asyncio.run(_while_wanted(_post(spec, path, request, key, draft), timeout_s, wanted))
    except TimeoutError:
        return Completion(error=f"{host} gave no whole reply in {timeout_s:.3g} s", remedy="timeout")
    except openai.APIStatusError as error:
        return _refusal(error.response, host, key)
    except Exception as error:  # its text may quote what the endpoint sent
        cause = error.__cause__ or error
        for one in (error, cause):
            if isinstance(one, _Unreadable):
                return Completion(error=f"the reply of {host} {one.what}", remedy=one.remedy)
        return Completion(error=f"the connection to {host} failed ({type(cause).__name__})", remedy="retry")


async def _while_wanted(exchange: Any, timeout_s: float, wanted: Callable[[], object]) -> bytes | Draft:
    running = asyncio.ensure_future(exchange)
    async with asyncio.timeout(timeout_s):
        while wanted():
            if (await asyncio.wait([running], timeout=POLL_S))[0]:
                return running.result()
    raise TimeoutError


async def _post(
    spec: Endpoint, path: str, request: dict[str, Any], key: str, draft: Draft | None
) -> bytes | Draft:
    import httpx2
    import openai

    from .http_limit import limit_size

    async def sign(sent: httpx2.Request) -> None:
        """The client adds headers from OPENAI_* variables by itself, so only these go out."""
        headers = {name: sent.headers[name] for name in ("content-length", "user-agent")}
        headers |= {"host": sent.url.netloc.decode(), "content-type": "application/json"}
        sent.headers = httpx2.Headers(headers | ({"authorization": f"Bearer {key}"} if key else {}))

    async def cap(response: httpx2.Response) -> None:
        limit_bytes = MAX_STREAM_BYTES if _streams(response) else MAX_BODY_BYTES
        limit_size(response, limit_bytes, _Unreadable(f"is larger than {limit_bytes} bytes"))

    secure = spec.base_url.startswith("https:")  # only then may a proxy from the environment carry it
    hooks = {"request": [sign], "response": [cap]}
    async with httpx2.AsyncClient(event_hooks=hooks, trust_env=secure, verify=secure) as http:
        client = openai.AsyncOpenAI(
            api_key="unsent", base_url=spec.base_url, http_client=http, max_retries=0, timeout=None
        )
        post: Any = partial(client.post, path, cast_to=httpx2.Response)
        if draft:
            try:
                response = await post(body=request | STREAMING, stream=True)
                return await _gather(response, draft) if _streams(response) else await response.aread()
            except openai.APIStatusError as error:  # some models and accounts may not stream
                if error.status_code not in (400, 422) or "stream" not in error.response.text.casefold():
                    raise
        return (await post(body=request)).content


def _streams(response: Any) -> bool:
    return response.is_success and response.headers.get("content-type", "").startswith("text/event-stream")


async def _gather(response: Any, draft: Draft) -> Draft:
    """Half a reply is never used, since half a call could still be a valid one."""
    import httpx2

    async for event in httpx2.EventSource(response, MAX_BODY_BYTES):
        if event.data == "[DONE]":
            return draft
        try:
            chunk = json.loads(event.data or "{}")
            if chunk.get("error"):
                raise _Unreadable("broke off with an error", "retry")
            draft.add(chunk)
        except _MALFORMED:
            raise _Unreadable("is no chat completion", "retry") from None
    if not draft.finish_reason:
        raise _Unreadable("broke off", "retry")
    return draft


def _refusal(response: Any, host: str, key: str) -> Completion:
    status, said = response.status_code, " ".join(response.text[:2000].split())
    if status in (401, 403):  # these bodies quote the key, whole or masked
        return Completion(error=f"{host} refused {'the key' if key else 'a request with no key'} ({status})")
    if key:
        starts = range(max(1, len(key) - KEY_FRAGMENT + 1))
        pieces = [key[start : start + KEY_FRAGMENT] for start in starts]
        said = " ".join("[key]" if any(piece in word for piece in pieces) else word for word in said.split())
    error, after_s = f"{host} answered {status}: {said:.300}", None
    if status in (400, 422, 500) and re.search(r"\btool(s|_choice)\b", said):
        return Completion(error=error, remedy="no_tools")
    with suppress(ValueError):  # a date is treated as no advice
        after_s = min(1e6, max(0.0, float(response.headers.get("retry-after", ""))))
    passing = status in (408, 409, 429) or status >= 500
    return Completion(error=error, remedy="retry" if passing else None, retry_after_s=after_s)


def _read(body: Any, key: str, max_characters: int) -> Completion:
    def clean(text: str) -> str:
        hidden = text.replace(key, "[key]") if key else text
        return hidden[:max_characters].encode(errors="replace").decode()

    choice, usage = body["choices"][0], body.get("usage") or {}
    calls = choice["message"].get("tool_calls") or []
    function = calls[0]["function"] if calls else {"name": ""}
    arguments = function.get("arguments") or ""
    text = (choice["message"].get("content") or "").rpartition("</think>")[2].strip()
    tokens: Any = (usage.get("prompt_tokens"), usage.get("completion_tokens"))
    return Completion(
        text=clean(text),
        name=clean(function["name"]),
        arguments=clean(arguments if isinstance(arguments, str) else json.dumps(arguments)),
        calls=len(calls),
        cut_short=choice.get("finish_reason") == "length" or len(text) > max_characters,
        tokens=tokens if all(type(n) is int and 0 <= n < 10**9 for n in tokens) and any(tokens) else None,
    )
