"""The myCobot's and the reBot's parsers beside independent libraries: CPU for one second of answers."""

import io
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import can
import numpy as np
from harness import OURS, Race, race, require
from pymycobot.mycobot280 import MyCobot280
from zenrig.hal.can_port import split_lines
from zenrig.hal.drivers import mycobot_frames as wire

TARGET = 2
CASE = "One second of made answers"


class Port(io.BytesIO):
    """It holds a recording, and takes any request."""

    in_waiting = 1

    def read(self, size: int | None = 1) -> bytes:
        return super().read(size)

    def write(self, data: object) -> int:
        return 0

    def open(self) -> None:
        pass

    def isOpen(self) -> bool:
        return True

    reset_input_buffer = close = open


def run(data: Path) -> Iterator[Race]:
    rng = np.random.default_rng(0)
    yield _mycobot(rng)
    yield _rebot(rng)


def _mycobot(rng: np.random.Generator) -> Race:
    answers = [wire.frame(wire.ANGLES, *wire.pack_angles(q)) for q in rng.uniform(-2, 2, (25, 6))]
    port = Port(b"".join(answers))
    with patch("serial.Serial", return_value=port):
        arm = MyCobot280("recording")

    def ours() -> list[tuple[float, ...]]:
        asked = ((wire.frame(wire.ANGLES), answer) for answer in answers)
        return [wire.unpack_angles(wire.split_answers(answer)[0][0][1]) for _, answer in asked]

    def theirs() -> list[list[float]]:
        port.seek(0)
        return [arm.get_angles() for _ in answers]

    require(np.allclose(np.degrees(ours()), theirs()), "myCobot: the angles differ")
    seconds = race({OURS: ours, "pymycobot": theirs})
    return Race("myCobot 280, bytes to angles", CASE, seconds, TARGET, "the same angles")


def _rebot(rng: np.random.Generator) -> Race:
    """Seven motors answer twice in each of 50 periods."""
    lines = [b"T028001FD8%s\r" % rng.bytes(8).hex().upper().encode() for _ in range(700)]
    bursts = [b"".join(lines[first : first + 7]) for first in range(0, len(lines), 7)]
    port = Port(b"".join(lines))
    with patch("serial.serial_for_url", return_value=port):
        bus = can.Bus("recording", "slcan", sleep_after_open=0)

    def ours() -> list[tuple[int, bytes]]:
        return [frame for burst in bursts for frame in split_lines(burst)[0]]

    def theirs() -> list[tuple[int, bytes]]:
        port.seek(0)
        return [(message.arbitration_id, message.data) for _ in lines if (message := bus.recv(1))]

    with bus:
        require(ours() == theirs(), "reBot: the frames differ")
        seconds = race({OURS: ours, "python-can": theirs})
    return Race("reBot, slcan bytes to frames", CASE, seconds, TARGET, "the same frames")
