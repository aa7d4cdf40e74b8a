"""A serial port whose errors name the cause and the fix."""

import errno
import os
import termios
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import serial
from pydantic import Field
from serial.tools.list_ports import comports

from ..core.config import Config
from ..core.errors import DeviceError
from .access import explain_denial

WRITE_TIMEOUT_S = 0.2
MAX_BACKLOG_BYTES = 2**16


class SerialParams(Config):
    port: Annotated[str, Field(min_length=1, max_length=1024)]  # /dev/serial/by-id/... survives replugging


class _NamedFailures:
    """Turns pyserial's errors into DeviceError. A class, since a generator would cost as much as a read."""

    def __init__(self, port: str) -> None:
        self.port = port

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, serial.SerialTimeoutException):
            raise DeviceError(f"{self.port} takes no data; check the device's power") from None
        # pyserial raises TypeError on a port that another thread has closed.
        if isinstance(error, (OSError, TypeError)):
            raise DeviceError(f"{self.port} was disconnected; check its cable and power") from None


class Link:
    """Only one opener at a time gets the port. One thread may read while another writes."""

    def __init__(self, port: str, baud: int, wait_s: float) -> None:
        """`wait_s` is how long `read` waits for the bytes that it wants."""
        self.port, self._connected = port, _NamedFailures(port)
        try:
            self._serial = serial.serial_for_url(
                port, baud, timeout=wait_s, write_timeout=WRITE_TIMEOUT_S, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise DeviceError(explain_refusal(port, error)) from None

    def read(self, wanted: int = 1) -> bytes:
        """All that has arrived, so no backlog stays behind. Empty: nothing came in time."""
        with self._connected:
            data = self._serial.read(wanted)
            while data and len(data) < MAX_BACKLOG_BYTES and (waiting := self._serial.in_waiting):
                data += self._serial.read(waiting)
            return data

    def write(self, data: bytes) -> None:
        with self._connected:
            self._serial.write(data)

    def discard(self) -> None:
        """Drop what has arrived, such as a late reply to an earlier request."""
        with self._connected:
            while waiting := self._serial.in_waiting:
                self._serial.read(waiting)

    def set_dtr(self, asserted: bool) -> None:
        """The line stays so after the port is closed. A port without modem lines ignores this."""
        with self._connected, suppress(termios.error, OSError):
            self._serial.dtr = asserted
            settings = termios.tcgetattr(self._serial)
            settings[2] &= ~termios.HUPCL
            termios.tcsetattr(self._serial, termios.TCSANOW, settings)

    def close(self) -> None:
        self._serial.close()


def explain_refusal(port: str, error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number == errno.ENOENT:
        others = ", ".join(sorted(found.device for found in comports() if found.vid is not None))
        advice = f", or set `port` to one of {others}" if others else ""
        return f"{port} is not there; plug the device in{advice}"
    if number == errno.EACCES:
        return "; ".join(explain_denial(Path(port)))
    if number in (errno.EWOULDBLOCK, errno.EBUSY):
        return f"{port} is in use by another program; `fuser -v {port}` names it"
    return f"can't open {port} as a serial port: {os.strerror(number) if number else error}"
