"""Questions to a myCobot's controller, which takes one at a time and answers slowly."""

from collections.abc import Generator
from typing import TypeVar

from ...core.errors import DeviceError
from ..link import Link
from .mycobot_frames import frame, split_answers

T = TypeVar("T")

BAUD = {"m5": 115_200, "pi": 1_000_000}
WAIT_S = 0.015
PATIENCE = 5  # times of listening, after which an answer is taken for lost
SILENCE_S = 4.0  # an M5 may reboot when its port is opened
ADVICE = "check its power and `model`; on an M5, choose Transponder, then USB UART, on its screen"


class Line:
    def __init__(self, port: str, model: str) -> None:
        self._link, self._unparsed = Link(port, BAUD[model], WAIT_S), b""
        self._heard: dict[int, bytes] = {}  # since the last question

    def tell(self, command: int, *data: int) -> None:
        self._link.write(frame(command, *data))

    def listen(self) -> None:
        answers, self._unparsed = split_answers(self._unparsed + self._link.read())
        self._heard.update(answers)

    def ask(self, command: int, meanwhile: T = None) -> Generator[T | None, None, bytes]:
        """The answer, or nothing. Call `listen` at each yield; the first one gives `meanwhile`."""
        self._heard.clear()
        self.tell(command)
        for turn in range(PATIENCE):
            yield None if turn else meanwhile
            if answer := self._heard.get(command):
                return answer
        return b""

    def insist(self, command: int) -> bytes:
        """Ask, and block until the answer comes."""
        for _ in range(round(SILENCE_S / WAIT_S / PATIENCE)):
            for _ in self.ask(command):
                self.listen()
            if answer := self._heard.get(command):
                return answer
        raise DeviceError(f"the myCobot does not answer; {ADVICE}")

    def close(self) -> None:
        self._link.close()
