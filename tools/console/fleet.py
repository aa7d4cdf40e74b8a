"""The robots that one console watches."""

from contextlib import suppress
from pathlib import Path

from ...core.runtime.home import running_stacks
from .panel import Console

EVERY_ROBOT = "*"  # no stack can have this name


class Fleet:
    """Given a stack or a recording, it has that alone. Otherwise it takes in every robot that comes."""

    def __init__(self, stack: str | None, opened: Path | None) -> None:
        self.opened = opened  # a recording, or a folder of episodes, that was named on the command line
        self.is_open = not (stack or opened)
        self.consoles = {stack: Console(stack)} if stack else {}

    def update(self) -> None:
        self._discover()
        for console in self.consoles.values():
            console.update()

    def _discover(self) -> None:
        """A robot that has gone stays listed, since its going is news."""
        with suppress(OSError, ValueError):  # an unreadable status must not keep e-stops from the others
            for name in running_stacks() if self.is_open else ():
                if name not in self.consoles:
                    self.consoles[name] = Console(name, brief=True)

    def forget(self, name: str) -> None:
        if name in self.consoles and not self.consoles[name].alive:
            self.consoles.pop(name).close()

    def estop(self, name: str) -> None:
        """The robots are told together, so one that does not answer delays no other."""
        self._discover()
        for each, console in self.consoles.items():
            if name in (each, EVERY_ROBOT):
                console.estop()

    def close(self) -> None:
        for console in self.consoles.values():
            console.close()
