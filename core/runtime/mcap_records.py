"""The records of an MCAP file that zenrig wrote, within limits.

mcap's own reader allocates whatever length a record declares, and unpacks a chunk into one list.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import IO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Header, Message

from ..inputs import larger_than, open_zstd, unpack

MAX_RECORD_BYTES = 176 * 2**20  # the largest message, with its arrays in base64
MAX_RECORDS_PER_BYTE = 4  # of a packed chunk; a real message's time and number alone take some bytes

_FRAME, _MESSAGE = struct.Struct("<BQ"), struct.Struct("<HIQQ")
_OPCODES = frozenset(Opcode)

Record = Header | Channel | Message


def read_records(file: IO[bytes]) -> Iterator[Record]:
    """From after the magic bytes, as far as the file was written. Damage raises."""
    for opcode, length in _frames(file):
        if opcode == 0 and _ends_in_zeros(file):  # a power cut leaves blocks that were never written
            return
        body = file.read(_checked(opcode, length))
        if len(body) < length or opcode == Opcode.FOOTER:
            return
        if opcode == Opcode.CHUNK:
            yield from _in_chunk(Chunk.read(ReadDataStream(io.BytesIO(body))))
        elif record := _parse(opcode, io.BytesIO(body), length):
            yield record


def _frames(file: IO[bytes]) -> Iterator[tuple[int, int]]:
    """Each record's opcode and length. The caller reads its body."""
    while len(head := file.read(_FRAME.size)) == _FRAME.size:
        yield _FRAME.unpack(head)


def _checked(opcode: int, length: int) -> int:
    if opcode not in _OPCODES:
        raise ValueError(f"a record has the unknown opcode {opcode}")
    if length > MAX_RECORD_BYTES:
        raise ValueError(f"a record is {larger_than(MAX_RECORD_BYTES)}")
    return length


def _ends_in_zeros(file: IO[bytes]) -> bool:
    position = file.tell()
    file.seek(-_FRAME.size, io.SEEK_END)
    end = file.read()
    file.seek(position)
    return not any(end)


def _in_chunk(chunk: Chunk) -> Iterator[Record]:
    if chunk.compression not in ("", "zstd"):
        raise ValueError(f"a chunk is packed with {chunk.compression!r:.20}, and zenrig reads zstd")
    content = unpack(open_zstd(io.BytesIO(chunk.data)), MAX_RECORD_BYTES) if chunk.compression else chunk.data
    if len(content) != chunk.uncompressed_size or chunk.uncompressed_crc not in (0, zlib.crc32(content)):
        raise ValueError("a chunk's size or checksum is wrong")
    stream = io.BytesIO(content)
    for count, (opcode, length) in enumerate(_frames(stream)):
        if count > MAX_RECORDS_PER_BYTE * len(chunk.data):
            raise ValueError(f"a chunk holds more than the limit of {MAX_RECORDS_PER_BYTE} records a byte")
        if (end := stream.tell() + _checked(opcode, length)) > len(content):
            raise ValueError("a record is longer than its chunk")
        if record := _parse(opcode, stream, length):
            yield record
        stream.seek(end)


def _parse(opcode: int, stream: IO[bytes], length: int) -> Record | None:
    if opcode == Opcode.MESSAGE:
        channel_id, sequence, log_time, publish_time = _MESSAGE.unpack(
            stream.read(min(_MESSAGE.size, length))
        )
        return Message(channel_id, log_time, stream.read(length - _MESSAGE.size), publish_time, sequence)
    kind = {Opcode.HEADER: Header, Opcode.CHANNEL: Channel}.get(Opcode(opcode))
    return kind and kind.read(ReadDataStream(stream))
