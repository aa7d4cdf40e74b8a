"""A serial port whose errors name the cause and the fix."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import serial
from pydantic import Field
from serial.tools.list_ports import comports

from ..core.config import Config
from ..core.errors import DeviceError

WRITE_TIMEOUT_S = 0.2
MAX_BACKLOG_BYTES = 2**16


class SerialParams(Config):
    port: Annotated[str, Field(min_length=1, max_length=1024)]  # /dev/serial/by-id/... survives replugging


class Link:
    """Only one opener at a time gets the port. One thread may read while another writes."""

    def __init__(self, port: str, baud: int, wait_s: float) -> None:
        """`wait_s` is how long `read` waits for a first byte."""
        self.port = port
        try:
            self._serial = serial.serial_for_url(
                port, baud, timeout=wait_s, write_timeout=WRITE_TIMEOUT_S, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise DeviceError(explain_refusal(port, error)) from None

    def read(self) -> bytes:
        """All that has arrived, so no backlog stays behind. Empty: nothing came in time."""
        with self._connected():
            data = self._serial.read(1)
            while data and len(data) < MAX_BACKLOG_BYTES and (waiting := self._serial.in_waiting):
                data += self._serial.read(waiting)
            return data

    def write(self, data: bytes) -> None:
        with self._connected():
            self._serial.write(data)

    def discard(self) -> None:
        """Drop what has arrived, such as a late reply to an earlier request."""
        with self._connected():
            while waiting := self._serial.in_waiting:
                self._serial.read(waiting)

    def close(self) -> None:
        self._serial.close()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except serial.SerialTimeoutException:
            raise DeviceError(f"{self.port} takes no data; check the device's power") from None
        except (OSError, TypeError):  # pyserial raises TypeError on a port that another thread has closed
            raise DeviceError(f"{self.port} was disconnected; check its cable and power") from None


def explain_refusal(port: str, error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number == errno.ENOENT:
        others = ", ".join(sorted(found.device for found in comports() if found.vid is not None))
        advice = f", or set `port` to one of {others}" if others else ""
        return f"{port} is not there; plug the device in{advice}"
    if number == errno.EACCES:
        return f"no permission for {port}; run `sudo usermod -aG {_group_of(port)} $USER`, and log in again"
    if number in (errno.EWOULDBLOCK, errno.EBUSY):
        return f"{port} is in use by another program; `fuser -v {port}` names it"
    return f"can't open {port} as a serial port: {os.strerror(number) if number else error}"


def _group_of(port: str) -> str:
    try:
        return Path(port).group()
    except (OSError, KeyError):
        return "dialout"
