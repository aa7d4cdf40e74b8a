"""TensorFlow's `Example` message and its TFRecord framing, which are too small to need TensorFlow."""

import struct

import google_crc32c
import numpy as np

Values = list[bytes] | np.ndarray


def example(features: dict[str, Values]) -> bytes:
    """Example.features (1) holds a map (1) from a name (1) to a Feature (2)."""
    entries = (_field(1, name.encode()) + _field(2, _feature(values)) for name, values in features.items())
    return _field(1, b"".join(_field(1, entry) for entry in entries))


def record(content: bytes) -> bytes:
    length = struct.pack("<Q", len(content))
    return b"".join((length, _checksum(length), content, _checksum(content)))


def _feature(values: Values) -> bytes:
    """One of a list of bytes (1), of packed floats (2) or of packed integers (3)."""
    if isinstance(values, list):
        return _field(1, b"".join(_field(1, value) for value in values))
    if values.dtype.kind == "f":
        return _field(2, _field(1, values.astype("<f4").tobytes()))
    return _field(3, _field(1, b"".join(_varint(int(value) % 2**64) for value in values.flat)))


def _field(number: int, content: bytes) -> bytes:
    """Of protobuf's wire type 2, which has its length in front."""
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    septets = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([*(septet | 0x80 for septet in septets[:-1]), septets[-1]])


def _checksum(content: bytes) -> bytes:
    """CRC-32C, masked as the format asks."""
    crc = google_crc32c.value(content)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)
