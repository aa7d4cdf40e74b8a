"""Whoever stands at the robot while a driver calibrates it."""

from collections.abc import Iterator
from typing import Protocol

GOING_LIMP = "The arm is about to go LIMP, and will fall. Empty its gripper, and hold the arm."


class Person(Protocol):
    """Each call may raise KeyboardInterrupt."""

    def tell(self, text: str) -> None: ...

    def ask(self, text: str) -> None:
        """Say what to do, and wait until it is done."""

    def agrees(self, question: str) -> bool: ...

    def meanwhile(self, text: str) -> Iterator[None]:
        """Say what to do, and yield about 50 times a second until it is done."""
        ...

    def show(self, progress: str) -> None:
        """One line, which replaces the last."""
