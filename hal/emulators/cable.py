"""What joins an emulated device to its driver: a pseudo-terminal or, in lock-step, a call."""

import os
import select
import termios
import threading
import tty
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import serial

from .firmware import Firmware

BUFFER_BYTES = 2**16  # what a host holds of a device's unread bytes; later ones are lost


class Cable:
    """Safe from any thread. It starts unplugged."""

    def __init__(self, firmware: Firmware, port: str) -> None:
        self.firmware, self.port = firmware, port
        self._lock = threading.RLock()

    def step(self, now_s: float, readings: Iterable[Any] = ()) -> tuple[Any, Any] | None:
        """One tick of the device. Returns what it does with its motors."""
        with self._lock:
            self.firmware.now_s = now_s
            for reading in readings:
                self.firmware.sense(reading)
            self.send(self.firmware.tick())
            return self.firmware.motors()

    def receive(self, data: bytes) -> None:
        with self._lock:
            self.send(self.firmware.receive(data))

    def move_by_hand(self, shares: Sequence[float]) -> None:
        with self._lock:
            self.firmware.move_by_hand(shares)

    def send(self, data: bytes) -> None:
        """To the host. Like a UART, it never waits for a reader."""
        raise NotImplementedError

    def plug(self) -> None:
        raise NotImplementedError

    def pull(self) -> None:
        raise NotImplementedError


def _was_opened(terminal: int) -> bool:
    """Since the last call. A host that opens a port clears IGNBRK, which a pseudo-terminal ignores."""
    settings = termios.tcgetattr(terminal)
    if cleared := not settings[0] & termios.IGNBRK:
        settings[0] |= termios.IGNBRK
        termios.tcsetattr(terminal, termios.TCSANOW, settings)
    return cleared


class Terminal(Cable):
    """`port` is a link to a pseudo-terminal, which any serial program can open."""

    _master: int | None = None

    def send(self, data: bytes) -> None:
        with self._lock, suppress(BlockingIOError):
            if data and self._master is not None:
                os.write(self._master, data)

    def plug(self) -> None:
        with self._lock:
            if self._master is None:
                self._master, slave = os.openpty()
                tty.setraw(slave)
                _was_opened(slave)
                os.set_blocking(self._master, False)
                Path(self.port).unlink(missing_ok=True)
                Path(self.port).symlink_to(os.ttyname(slave))
                self._server = threading.Thread(target=self._serve, args=(self._master, slave), daemon=True)
                self._server.start()

    def pull(self) -> None:
        with self._lock:
            if self._master is None:
                return
            self._master = None
            Path(self.port).unlink(missing_ok=True)
            self.firmware.unplug()
        self._server.join()

    def _serve(self, master: int, slave: int) -> None:
        """Our own end of `slave` stays open, or the terminal would hang up between two hosts."""
        try:
            while self._master == master:
                readable = select.select([master], [], [], 0.05)[0]
                with self._lock, suppress(BlockingIOError):
                    if _was_opened(slave):
                        self.firmware.opened()
                    if readable and self._master == master:
                        self.receive(os.read(master, 4096))
        finally:
            os.close(master)
            os.close(slave)


class Wire(Cable):
    """`port` is a pyserial URL, `wire://NAME`. An answer is there at once, and a read never waits."""

    plugged: ClassVar["WeakValueDictionary[str, Wire]"] = WeakValueDictionary()
    unread: bytearray | None = None  # None while no host has it open

    def send(self, data: bytes) -> None:
        if self.unread is not None:
            self.unread += data[: BUFFER_BYTES - len(self.unread)]

    def plug(self) -> None:
        if __package__ not in serial.protocol_handler_packages:
            serial.protocol_handler_packages.append(__package__ or "")
        self.plugged[self.port] = self

    def pull(self) -> None:
        if self.plugged.pop(self.port, None):
            self.unread = None
            self.firmware.unplug()
