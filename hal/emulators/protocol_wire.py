"""The host's end of a `Wire`. pyserial finds the handler of `wire://` by this module's name."""

import errno
from typing import Any

from serial import SerialBase, SerialException

from .cable import Wire


class Serial(SerialBase):
    """The newest opener has the wire: in lock-step a killed node closes nothing."""

    def open(self) -> None:
        wire = Wire.plugged.get(self.port or "")
        if wire is None:
            raise SerialException(errno.ENOENT, f"could not open port {self.port}")
        self._wire, self._unread, self.is_open = wire, bytearray(), True
        wire.unread = self._unread
        self._update_dtr_state()
        wire.firmware.opened()

    def close(self) -> None:
        self.is_open = False

    @property
    def in_waiting(self) -> int:
        return len(self._buffer())

    def read(self, size: int = 1) -> bytes:
        data = bytes(self._buffer()[:size])
        del self._unread[:size]
        return data

    def write(self, data: Any) -> int:
        self._buffer()
        self._wire.receive(bytes(data))
        return len(data)

    def reset_input_buffer(self) -> None:
        self._buffer().clear()

    def _buffer(self) -> bytearray:
        if not self.is_open or self._wire.unread is not self._unread:
            raise SerialException("the device was disconnected")
        return self._unread

    def _update_dtr_state(self) -> None:
        self._wire.firmware.dtr = self.dtr

    def _reconfigure_port(self) -> None:
        """A wire has no baud rate, and no modem line but DTR."""

    reset_output_buffer = _update_rts_state = _reconfigure_port
