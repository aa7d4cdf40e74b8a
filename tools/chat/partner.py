"""Whom a chat is with."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self, TypeVar

from ...core.errors import ConfigError
from ...core.messages.conversation import Event, File, Outbound, Said

Result = TypeVar("Result")


class Partner(ABC):
    """Callbacks come on other threads. What is not overridden is what a plain robot lacks."""

    name: str
    is_hosted = False  # it keeps threads, and takes files

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def say(
        self, text: str, thread: str, attachments: Sequence[Path], emit: Callable[[Event], object]
    ) -> Future[dict[str, Any]]:
        """It never blocks. The last event is an `End`, and the result is what `--json` prints.

        ZenrigError: nothing was sent.
        """

    @abstractmethod
    def failure(self, reason: str) -> dict[str, Any]:
        """What `--json` prints for that."""

    @abstractmethod
    def close(self) -> None:
        """Cancel all that is under way."""

    def check(self, thread: str, attachments: Sequence[Path]) -> None:
        """Raise ConfigError unless a message could go there with these."""
        raise ConfigError("threads and files need a hosted agent: `zenrig chat --agent NAME`")

    @abstractmethod
    def trouble(self) -> str:
        """What keeps it from working, or "". This and the next three may block, and raise ZenrigError."""

    def threads(self) -> list[str]:
        """The latest first."""
        return []

    def history(self, thread: str) -> Sequence[Said]:
        return ()

    def fetch(self, file: File) -> bytes:
        raise ConfigError(f"{self.name} keeps no files")

    def listen(self, hear: Callable[[Outbound], object]) -> None:
        """For what it says unasked, such as a patrol's report."""
        return


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """On a thread that leaving does not wait for, since the other side may be frozen."""
    done: Future[Result] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result(work())
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return done
