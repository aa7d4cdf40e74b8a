"""The person at the keyboard, for a driver's guided steps."""

import os
import select
import sys
import termios
from collections.abc import Iterator

from ...core.errors import ZenrigError
from ..terminal import note, printable

LOOK_S = 0.02


class Keyboard:
    """It reads below Python's buffer, where `select` can see all that is waiting."""

    def tell(self, text: str) -> None:
        note(text)

    def ask(self, text: str) -> None:
        self._prompt(f"{text} Then press Enter.")
        if self._line():
            raise ZenrigError("stopped, since the answer was not a bare Enter")

    def agrees(self, question: str) -> bool:
        return self.answer(f"{question} [y/N]") in ("y", "yes")

    def answer(self, question: str) -> str:
        """In lower case."""
        self._prompt(question)
        return self._line().decode(errors="replace").lower()

    def meanwhile(self, text: str) -> Iterator[None]:
        self._prompt(f"{text} Then press Enter.")
        yield
        while not select.select([sys.stdin], [], [], LOOK_S)[0]:
            yield
        self._line()

    def show(self, progress: str) -> None:
        if sys.stderr.isatty():
            print(f"\r  {printable(progress)}\x1b[K", end="", file=sys.stderr, flush=True)

    def _prompt(self, text: str) -> None:
        if sys.stdin.isatty():  # a key pressed earlier is no answer to a warning
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        note(text)

    def _line(self) -> bytes:
        line = b""
        while (key := os.read(sys.stdin.fileno(), 1)) != b"\n":
            if not key:
                raise ZenrigError("the input ended; this command needs a person at the robot")
            line = line[-80:] + key
        return line.strip()
