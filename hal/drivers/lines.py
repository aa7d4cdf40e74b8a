"""Lines of text over a serial link."""

from ..link import Link

MAX_LINE_BYTES = 512
MAX_PIECES = 256  # of one read; a device that sends no line ends must not hold it


def split_lines(rest: bytes, data: bytes) -> tuple[list[bytes], bytes]:
    """The whole lines, and what is left for the next call."""
    *lines, rest = (rest + data).split(b"\n")
    return lines, rest[: MAX_LINE_BYTES + 1]


class Lines:
    """One thread may read while several write: a terminal takes each short write in one piece."""

    def __init__(self, port: str, baud: int, wait_s: float) -> None:
        self._link, self._rest = Link(port, baud, wait_s), b""

    def read(self) -> list[bytes]:
        """All whole lines that have arrived, without their LF. Empty: none came in time."""
        for _ in range(MAX_PIECES):
            data = self._link.read()
            lines, self._rest = split_lines(self._rest, data)
            if lines or not data:
                return [line for line in lines if len(line) <= MAX_LINE_BYTES]
        return []

    def write(self, data: bytes) -> None:
        self._link.write(data)

    def close(self) -> None:
        self._link.close()
