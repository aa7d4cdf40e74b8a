"""Single key presses, from a terminal or a pipe, without waiting for any."""

import os
import re
import select
import termios
import tty
from typing import Self

SPECIAL_KEY = re.compile(r"\x1b(\[[0-9;]*.|O.)?")  # the left arrow ends in D, and End in F


class KeyPresses:
    def __init__(self, descriptor: int = 0) -> None:
        self._descriptor, self._is_terminal = descriptor, os.isatty(descriptor)

    def __enter__(self) -> Self:
        if self._is_terminal:
            self._before = termios.tcgetattr(self._descriptor)
            tty.setcbreak(self._descriptor)
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_terminal:
            termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, self._before)

    def take(self) -> str | None:
        """Those since the last call, in lower case. None: the input has ended."""
        try:
            if not select.select([self._descriptor], [], [], 0)[0]:
                return ""
            typed = os.read(self._descriptor, 256)
        except OSError:
            return None
        return SPECIAL_KEY.sub("", typed.decode(errors="ignore")).lower() if typed else None
