"""Who is let in. The unix socket is the owner's; on the port, each agent's tokens are its allow-list."""

import re
import secrets
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from starlette.datastructures import Headers

from ...core.errors import ConfigError
from ...hal.secrets import read_secret
from ..agents.contact import Contact
from ..serving import too_many

MAX_STREAMS = 32  # open at once, for one agent
MAX_MESSAGES_A_MINUTE = 60

_TOKEN = re.compile(r"[!-~]{16,200}")


def offered_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def admits(contact: Contact, offered: str) -> bool:
    """It may block. A token that can't be read lets nobody in, and leaves the others as they are."""
    for name in contact.settings.api.tokens:
        with suppress(ConfigError):
            if secrets.compare_digest(_token(name).encode(), offered.encode()):
                return True
    return False


@contextmanager
def api_tokens(contact: Contact) -> Iterator[None]:
    """As a way in, it tells the owner of a token that is missing or weak. A caller learns nothing of that."""
    for name in contact.settings.api.tokens:
        _token(name)
    yield


def _token(name: str) -> str:
    if not _TOKEN.fullmatch(token := read_secret(name, "the API")):
        raise ConfigError(f"the API's token {name} must have 16 to 200 ASCII characters, and no space")
    return token


class Allowance:
    """What each agent's callers may use up. Strangers spend none of it, and a stop needs none."""

    def __init__(self) -> None:
        self._sent_s: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MAX_MESSAGES_A_MINUTE))
        self._streams: dict[str, int] = defaultdict(int)

    def spend_message(self, agent: str) -> None:
        sent_s, now_s = self._sent_s[agent], time.monotonic()
        if len(sent_s) == sent_s.maxlen and (wait_s := sent_s[0] + 60 - now_s) > 0:
            raise too_many(f"{MAX_MESSAGES_A_MINUTE} messages a minute", int(wait_s) + 1)
        sent_s.append(now_s)

    @contextmanager
    def stream(self, agent: str) -> Iterator[None]:
        if self._streams[agent] >= MAX_STREAMS:
            raise too_many(f"{MAX_STREAMS} open requests")
        self._streams[agent] += 1
        try:
            yield
        finally:
            self._streams[agent] -= 1
