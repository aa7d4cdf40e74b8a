"""Extended CAN frames of eight bytes at 1 Mbit/s, on a port whose errors name the cause and the fix."""

import errno
import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import can

from ..core.errors import DeviceError
from .link import Link

BITRATE = 1_000_000
MAX_BACKLOG = 4096  # frames

Frame = tuple[int, bytes]

_LINE = re.compile(rb"T([01][0-9A-Fa-f]{7})8([0-9A-Fa-f]{16})(?:[0-9A-Fa-f]{4})?\r")  # a stamp may end it
_LONGEST = 31


class CanPort:
    """Any interface of python-can."""

    def __init__(self, interface: str, channel: str, wait_s: float) -> None:
        """`wait_s` is how long `receive` waits."""
        self._channel, self._wait_s = channel, wait_s
        with self._explained(), ExitStack() as opened:
            if interface == "socketcan":  # the kernel lets any number of programs command one arm
                lock = os.open(f"/sys/class/net/{channel}", os.O_RDONLY)
                opened.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._bus = opened.enter_context(can.Bus(channel, interface, ignore_config=True, bitrate=BITRATE))
            self._opened = opened.pop_all()

    def send(self, frames: Iterable[Frame]) -> None:
        """A SocketCAN queue holds ten."""
        with self._explained():
            for identifier, data in frames:
                self._bus.send(can.Message(arbitration_id=identifier, data=data), self._wait_s)

    def receive(self) -> list[Frame] | None:
        """None: nothing came in time."""
        with self._explained():
            message = self._bus.recv(self._wait_s)
        if message is None:
            return None
        usable = message.is_extended_id and len(message.data) == 8 and not message.is_error_frame
        return [(message.arbitration_id, bytes(message.data))] if usable else []

    def discard(self) -> None:
        with self._explained():
            for _ in range(MAX_BACKLOG):
                if self._bus.recv(0) is None:
                    break

    def close(self) -> None:
        self._opened.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, can.CanError) as error:
            raise DeviceError(explain_failure(self._channel, error)) from None


class SlcanPort:
    """A serial adapter. python-can's client reads it byte by byte, and never recovers from one of noise."""

    def __init__(self, port: str, wait_s: float) -> None:
        self._link, self._unparsed = Link(port, 2_000_000, wait_s), b""
        self._link.write(b"\rC\rS8\rO\r")

    def send(self, frames: Iterable[Frame]) -> None:
        lines = (f"T{identifier:08X}8{data.hex().upper()}\r" for identifier, data in frames)
        self._link.write("".join(lines).encode())

    def receive(self) -> list[Frame] | None:
        if not (data := self._link.read()):
            return None
        frames, self._unparsed = split_lines(self._unparsed + data)
        return frames

    def discard(self) -> None:
        self._link.discard()
        self._unparsed = b""

    def close(self) -> None:
        self._link.close()


def split_lines(data: bytes) -> tuple[list[Frame], bytes]:
    """The frames among slcan's lines, and the line that has not ended."""
    frames = [(int(name, 16), bytes.fromhex(digits.decode())) for name, digits in _LINE.findall(data)]
    return frames, data.rpartition(b"\r")[2][-_LONGEST:]


def explain_failure(channel: str, error: Exception) -> str:
    number = getattr(error, "errno", None) or getattr(error, "error_code", None)
    bring_up = f"`sudo ip link set {channel} up type can bitrate {BITRATE} restart-ms 100`"
    if number in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return f"{channel} is not there; plug the CAN adapter in, find it with `ip link`, and run {bring_up}"
    if number == errno.ENETDOWN:
        return f"{channel} is down; run {bring_up}"
    if number == errno.EWOULDBLOCK:
        return f"{channel} is in use by another zenrig; stop that one first"
    if number == errno.ENOBUFS or "buffer full" in str(error):
        return (
            f"nothing on {channel} takes a frame; check the power and the CAN cable, then run "
            f"`sudo ip link set {channel} down` and {bring_up}"
        )
    return f"can't use {channel} as a CAN bus: {error}"
