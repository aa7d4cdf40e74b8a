"""Files of messages: MCAP and JSON Lines.

In both, a message is its JSON from the wire. Its attachment, if any, is added as base64 under
`$attachment`, so the files hold nothing but JSON and give back the same bytes.
"""

import base64
import json
import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

from mcap.exceptions import McapError
from mcap.records import Channel, Header
from mcap.records import Message as McapMessage
from mcap.writer import Writer
from zstandard import ZstdError

from ..errors import ConfigError
from ..inputs import larger_than, open_input, parse_json
from ..messages.message import Message
from ..messages.topic import TABLE, Packet
from .mcap_records import read_records

FORMAT_VERSION = 1
MAX_LINE_BYTES = 96 * 2**20  # a 4K frame with its depth takes 74 MiB
MAX_LINE_VALUES = 2_000_000
MCAP_MAGIC = b"\x89MCAP0\r\n"

_LIBRARY = "zenrig format "
_ATTACHMENT = b',"$attachment":"'


class Stored(NamedTuple):
    time_s: float  # on the clock of the run
    topic: str  # GROUP/NAME
    packet: Packet
    role: str = "output"  # in a journal also "input", "result", "rescued" or "steps"
    sequence: int = 0


def join(packet: Packet) -> bytes:
    if not packet.attachment:
        return packet.payload
    return b'%b%b%b"}' % (packet.payload.rstrip()[:-1], _ATTACHMENT, base64.b64encode(packet.attachment))


def split(data: bytes) -> Packet:
    payload, marker, rest = data.rpartition(_ATTACHMENT)
    if not marker or rest.count(b'"') != 1 or not rest.endswith(b'"}'):
        return Packet(data)
    return Packet(payload + b"}", base64.b64decode(rest[:-2]))


@cache
def json_schema(schema: type[Message] | None) -> bytes:
    document = (
        schema.model_json_schema(mode="serialization") if schema else {"type": "object", "properties": {}}
    )
    document["properties"]["$attachment"] = {"type": "string", "contentEncoding": "base64"}
    return json.dumps(document).encode()


class McapWriter:
    """After each `flush` the file can be read up to that point, even if the process is then killed.

    A write that fails leaves a hole, so the file ends there. If nothing came before, it is deleted.
    """

    def __init__(self, file: IO[bytes], robot: str) -> None:
        self._file, self._robot = file, robot
        self._channels: dict[tuple[str, str], int] = {}
        self._flushed = self._failed = False
        self._writer = Writer(file)
        self._writer.start(library=f"{_LIBRARY}{FORMAT_VERSION}")

    def write(self, stored: Stored) -> None:
        time_s, topic, packet, role, sequence = stored
        time_ns = round(time_s * 1e9)
        try:
            channel = self._channels.get((topic, role)) or self._open_channel(topic, role)
            self._writer.add_message(channel, time_ns, join(packet), time_ns, sequence % 2**32)
        except OSError:
            self._failed = True
            raise

    def flush(self) -> None:
        try:
            self._writer.flush()
        except OSError:
            self._failed = True
            raise
        self._flushed = True

    def close(self) -> None:
        with self._file:
            if not self._failed:
                self._writer.finish()
            elif not self._flushed:
                Path(self._file.name).unlink(missing_ok=True)

    def _open_channel(self, topic: str, role: str) -> int:
        schema = TABLE[topic].schema if topic in TABLE else None
        schema_id = self._writer.register_schema(
            schema.__name__ if schema else topic, "jsonschema", json_schema(schema)
        )
        channel = self._writer.register_channel(f"{self._robot}/{topic}", "json", schema_id, {"role": role})
        self._channels[topic, role] = channel
        return channel


class JsonLinesWriter:
    def __init__(self, file: IO[bytes], robot: str) -> None:
        self._file, self._robot = file, robot

    def write(self, stored: Stored) -> None:
        head = json.dumps(
            {"format": FORMAT_VERSION, "key": f"{self._robot}/{stored.topic}", "time_s": stored.time_s}
        )
        message = join(stored.packet).replace(b"\n", b" ").replace(b"\r", b" ")
        self._file.write(b'%b, "message": %b}\n' % (head[:-1].encode(), message))

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def is_log_file(path: Path) -> bool:
    """Whether zenrig wrote this file, judged by its first bytes."""
    with path.open("rb") as file:
        head = file.read(200)
    return (
        _LIBRARY.encode() in head if head.startswith(MCAP_MAGIC) else b'"format"' in head and b'"key"' in head
    )


def is_finished(path: Path) -> bool:
    """Whether an MCAP file was closed in order."""
    with path.open("rb") as file:
        file.seek(max(len(MCAP_MAGIC), path.stat().st_size - len(MCAP_MAGIC)))
        return file.read() == MCAP_MAGIC


def read_log_file(path: Path) -> Iterator[Stored]:
    """The file's messages in order. A file that was cut short gives what it holds; a damaged one raises."""
    with open_input(path) as file:
        if file.read(len(MCAP_MAGIC)) == MCAP_MAGIC:
            yield from _read_mcap(path, file)
        else:
            file.seek(0)
            yield from _read_json_lines(path, file)


def check_format(path: Path, version: object) -> None:
    if version != FORMAT_VERSION:
        raise ConfigError(
            f"{path}: has format {version!r}, and this zenrig reads {FORMAT_VERSION}; upgrade zenrig"
        )


def _read_mcap(path: Path, file: IO[bytes]) -> Iterator[Stored]:
    channels: dict[int, tuple[str, str]] = {}
    try:
        for record in read_records(file):
            if isinstance(record, McapMessage):
                topic, role = channels[record.channel_id]
                yield Stored(record.log_time / 1e9, topic, split(record.data), role, record.sequence)
            elif isinstance(record, Channel):
                channels[record.id] = (record.topic.partition("/")[2], record.metadata.get("role", "output"))
            elif isinstance(record, Header):
                if not record.library.startswith(_LIBRARY):
                    raise ConfigError(f"{path}: an MCAP file that zenrig did not write")
                check_format(path, int(record.library.removeprefix(_LIBRARY)))
    except ConfigError:
        raise
    except (McapError, ZstdError, struct.error, ValueError, KeyError, OverflowError) as error:
        raise ConfigError(f"{path}: damaged before byte {file.tell()}: {error}") from None


def _read_json_lines(path: Path, file: IO[bytes]) -> Iterator[Stored]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
        if len(line) == MAX_LINE_BYTES:
            raise ConfigError(f"{path}:{number}: the line is {larger_than(MAX_LINE_BYTES)}")
        if line.isspace():
            continue
        try:
            entry = parse_json(line, MAX_LINE_VALUES)
            message = json.dumps(entry["message"], separators=(",", ":"), ensure_ascii=False).encode()
            stored = Stored(float(entry["time_s"]), entry["key"].partition("/")[2], split(message))
            if not 0 <= stored.time_s < 1e10:
                raise ValueError("time_s is out of range")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            if number > 1 and not line.endswith(b"\n"):
                return
            raise ConfigError(f"{path}:{number}: not a line of a zenrig log ({error!r:.100})") from None
        check_format(path, entry.get("format"))
        yield stored
