"""The myCobot's frames: `FE FE length command data FA`, with no checksum."""

import math
import re
import struct
from collections.abc import Sequence

ERROR, CLEAR_ERROR, POWER_ON, IS_POWERED, RELEASE = 0x07, 0x08, 0x10, 0x12, 0x13
SET_NEWEST_WINS, NEWEST_WINS, ANGLES, MOVE, GRIPPER, GRIP = 0x16, 0x17, 0x20, 0x22, 0x65, 0x67
SET_ZERO, VOLTAGES, SERVO_FAULTS, TEMPERATURES = 0x54, 0xE3, 0xE4, 0xE5
LIMITS_DEG = ((-168, 168), (-140, 140), (-150, 150), (-150, 150), (-155, 160), (-180, 180))

# FE and FA occur in data too, so each answer is known by its length. Acknowledgements match nothing.
_ANSWER = re.compile(
    rb"\xfe\xfe(\x0e\x20.{12}|\x03[\x07\x12\x17\x65].|\x04[\x07\x65]..|\x08[\xe3-\xe5].{6})\xfa", re.DOTALL
)
_LONGEST = 17
_HUNDREDTH_RAD = math.radians(0.01)


def frame(command: int, *data: int) -> bytes:
    return bytes((0xFE, 0xFE, len(data) + 2, command, *data, 0xFA))


def split_answers(data: bytes) -> tuple[list[tuple[int, bytes]], bytes]:
    """Each answer's command and data, and the bytes in which another may have begun."""
    found = list(_ANSWER.finditer(data))
    rest = data[found[-1].end() :] if found else data
    return [(match[1][1], match[1][2:]) for match in found], rest[1 - _LONGEST :]


def pack_angles(q_rad: Sequence[float]) -> bytes:
    return struct.pack(">6h", *(round(angle / _HUNDREDTH_RAD) for angle in q_rad))


def unpack_angles(data: bytes) -> tuple[float, ...]:
    return tuple(value * _HUNDREDTH_RAD for value in struct.unpack(">6h", data))


def explain_error(code: int) -> str:
    if 1 <= code <= 6:
        return f"joint {code} was sent past its limit"
    if 16 <= code <= 19:
        return "its collision protection stopped it"
    return "it found no way to a pose" if 32 <= code <= 34 else f"it reports error {code}"
