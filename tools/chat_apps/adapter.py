"""What a chat app must provide. Who is heard, what is kept and when to try again are decided elsewhere."""

import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol
from urllib.parse import urlsplit

from ...core.errors import ConfigError
from ...core.messages.conversation import MAX_FILE_BYTES
from ...hal.outbox import Letter

TIMEOUT_S = 120.0  # for one request, with its file
PICTURES = {b"\xff\xd8\xff": "image/jpeg", b"\x89PNG": "image/png"}


@dataclass(frozen=True)
class Offer:
    """A file that came with a message. It stays with the service unless its sender is allowed."""

    name: str
    size_bytes: int  # 0 where the service does not say
    fetch: Callable[[], Awaitable[bytes]]


@dataclass(frozen=True)
class Incoming:
    """A direct message. Adapters drop what is said in groups, and by bots."""

    id: str
    person: str
    sent_at: float
    text: str = ""
    files: tuple[Offer, ...] = ()
    kind: Literal["new", "forwarded", "edited"] = "new"


class Trouble(Exception):
    """Why a request failed, and whether to `retry` it, `drop` it, or wait until the `person` writes."""

    def __init__(
        self, text: str, remedy: Literal["retry", "drop", "person"] = "retry", after_s: float = 0
    ) -> None:
        super().__init__(text)
        self.remedy, self.after_s = remedy, after_s


class Inbox(Protocol):
    def connected(self) -> None: ...

    def receive(self, message: Incoming) -> None:
        """It neither waits nor raises, so nothing holds up a "stop" that comes next."""

    async def catch_up(self, newest_first: Sequence[Incoming]) -> None:
        """One person's last messages, from a service that does not deliver what was missed."""

    async def receipt(self, key: str, trouble: Trouble | None) -> None:
        """What became of the letter with this key, from a service that `confirms`."""


class Adapter(ABC):
    """It is made from its part of `agent.yaml`, off the event loop, since it reads its secrets then."""

    confirms: ClassVar[bool] = False  # it takes a letter first, and says later whether it arrived
    window_s: ClassVar[float | None] = None  # letters may go only so long after a person's last message
    backoff: ClassVar[int] = 2  # each wait before a letter is tried again is so many times the last

    @abstractmethod
    async def listen(self, inbox: Inbox) -> None:
        """Until it is cancelled or fails. After a failure it is called again."""

    @abstractmethod
    async def send_text(self, letter: Letter, text: str) -> None:
        """`text` is already plain in the app's dialect."""

    @abstractmethod
    async def send_file(self, letter: Letter, content: bytes) -> None: ...

    @abstractmethod
    async def show_typing(self, message: Incoming) -> None: ...

    @abstractmethod
    def explain(self, failure: Exception) -> Trouble | None:
        """What one of its library's errors means."""

    @abstractmethod
    async def aclose(self) -> None: ...

    async def invite(self, person: str) -> None:
        """Ask someone whose window has closed to write."""
        raise Trouble("they can't be asked to write")

    def trouble(self, error: Exception) -> Trouble:
        if isinstance(error, Trouble):
            return error
        return self.explain(error) or Trouble(f"the connection failed ({type(error).__name__})")


def address(app: str, default: str) -> str:
    """The service's own, unless the environment names another. An agent's folder can't divert a token."""
    variable = f"ZENRIG_{app.upper()}_URL"
    url = os.environ.get(variable, default).rstrip("/")
    parts = urlsplit(url)
    if parts.scheme != "https" and (parts.scheme, parts.hostname) != ("http", "127.0.0.1"):
        raise ConfigError(f"{variable} must begin with https:// or http://127.0.0.1")
    return url


def client_options(url: str) -> dict[str, bool]:
    """For httpx. A proxy from the environment may carry only what is encrypted."""
    return dict.fromkeys(("trust_env", "verify"), url.startswith("https:"))


def picture_type(content: bytes) -> str | None:
    return next((kind for start, kind in PICTURES.items() if content.startswith(start)), None)


def too_large() -> Trouble:
    return Trouble(f"it is larger than {MAX_FILE_BYTES // 2**20} MiB", "drop")
