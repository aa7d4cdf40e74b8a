"""A chain of Feetech STS servos on one half-duplex serial line.

A packet is `FF FF id length instruction params checksum`. A reply has error bits in the instruction's place.
"""

import struct
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple, Self

from ...core.errors import DeviceError
from ..link import Link

BAUD = 1_000_000
REPLY_S = 0.02  # a USB adapter may keep bytes back for 16 ms
TRIES = 3
MAX_READS = 16  # for one request, so that a babbling line can't hold the reader
TURN = 4096  # ticks
STS3215 = 777
MAX_ID = 253
EVERYONE = 254
READ, WRITE, SYNC_READ, SYNC_WRITE = 2, 3, 0x82, 0x83
HEADER = b"\xff\xff"

_SETTINGS = struct.Struct("<3xH4xHH3xHB12xHB2xB3x")  # registers 0 to 39
_STATUS = struct.Struct("<BxH12xHHHBBxB")  # 40 to 65


class Register(Enum):
    """The address, and the layout of the values from there on."""

    ID = 5, "<B"
    LIMITS = 9, "<HH"
    PHASE = 18, "<B"
    OFFSET = 31, "<H"
    MODE = 33, "<B"
    TORQUE = 40, "<B"
    MOTION = 41, "<BHHHH"  # acceleration, goal, time, speed, torque limit
    LOCK = 55, "<B"
    MAX_ACCELERATION = 85, "<B"

    def __init__(self, address: int, layout: str) -> None:
        self.address, self.layout = address, struct.Struct(layout)


class Settings(NamedTuple):
    """What a servo keeps in its EEPROM."""

    model: int
    low: int  # it clamps its goal to these
    high: int
    max_torque: int  # in thousandths
    phase: int
    offset: int  # position = encoder - offset
    mode: int  # 0 holds a position
    overload_percent: int

    @classmethod
    def parse(cls, data: bytes) -> Self:
        model, low, high, max_torque, phase, offset, mode, overload = _SETTINGS.unpack(data)
        return cls(model, low, high, max_torque, phase, _signed(offset, 11), mode, overload)


class Status(NamedTuple):
    powered: bool
    goal: int
    position: int
    speed: int  # ticks a second
    duty: int  # thousandths of the supply that the motor gets, which Feetech calls load
    volts: float
    celsius: int
    errors: int

    @classmethod
    def parse(cls, data: bytes) -> Self:
        on, goal, position, speed, duty, decivolts, celsius, errors = _STATUS.unpack(data)
        goal, position, speed = _signed(goal, 15), _signed(position, 15) % TURN, _signed(speed, 15)
        return cls(on == 1, goal, position, speed, _signed(duty, 10), decivolts / 10, celsius, errors)


def packet(servo: int, instruction: int, params: bytes) -> bytes:
    body = bytes((servo, len(params) + 2, instruction)) + params
    return HEADER + body + bytes((~sum(body) & 0xFF,))


def replies(data: bytes, size: int) -> dict[int, bytes]:
    """The whole replies of `size` registers, by id. Noise, and an adapter's echo, are passed over."""
    found, start = {}, data.find(HEADER)
    while 0 <= start <= len(data) - size - 6:
        end = start + size + 6
        fits = data[start + 3] == size + 2 and data[start + 2] <= MAX_ID
        # A reply that lost an FF borrows one from the next header, and its checksum still holds.
        borrows = data[end - 1 : end + 1] == HEADER and data[end : end + 2] != HEADER
        if fits and not borrows and sum(data[start + 2 : end]) % 256 == 255:
            found[data[start + 2]] = data[start + 5 : end - 1]
        else:
            end = start + 1
        start = data.find(HEADER, end)
    return found


def offset_word(offset: int) -> int:
    return abs(offset) | (offset < 0) << 11


class Bus:
    """A reply doesn't say which registers it holds. Only two blocks, of different sizes, are ever read."""

    def __init__(self, port: str) -> None:
        self.port, self._link = port, Link(port, BAUD, REPLY_S)

    def settings(self, ids: Iterable[int], tries: int = TRIES) -> dict[int, Settings]:
        """Of those that answer."""
        return {id_: Settings.parse(data) for id_, data in self._read(ids, 0, _SETTINGS.size, tries).items()}

    def status(self, ids: Iterable[int]) -> dict[int, Status]:
        """Of those that answer."""
        return {id_: Status.parse(data) for id_, data in self._read(ids, 40, _STATUS.size, TRIES).items()}

    def write(self, register: Register, values: Mapping[int, tuple[int, ...]]) -> None:
        """To several servos at once, by id. None answers, so read back what matters."""
        params = bytearray((register.address, register.layout.size))
        for id_, row in values.items():
            params.append(id_)
            params += register.layout.pack(*row)
        if values:
            self._link.write(packet(EVERYONE, SYNC_WRITE, bytes(params)))

    def store(self, id_: int, values: Mapping[Register, tuple[int, ...]]) -> None:
        """In a servo's EEPROM. A new id must come last. Only `settings` tells whether they were taken."""
        if not self._set(id_, Register.LOCK, (0,)):
            raise DeviceError(f"servo {id_} does not answer; check its cable and the arm's power")
        for register, row in values.items():
            self._set(id_, register, row)
        self._set(values.get(Register.ID, (id_,))[0], Register.LOCK, (1,))

    def release(self, ids: Iterable[int]) -> None:
        """Turn the torque off. A servo that doesn't answer is no reason to leave the others on."""
        holding = list(ids)
        for _ in range(TRIES):
            self.write(Register.TORQUE, dict.fromkeys(holding, (0,)))
            if not (holding := [id_ for id_, status in self.status(holding).items() if status.powered]):
                return
        raise DeviceError(f"servo {holding[0]} keeps its torque; hold the arm and switch its power off")

    def close(self) -> None:
        self._link.close()

    def _set(self, id_: int, register: Register, row: tuple[int, ...]) -> bool:
        request = packet(id_, WRITE, bytes((register.address,)) + register.layout.pack(*row))
        return any(id_ in self._ask(request, [id_], 0) for _ in range(TRIES))

    def _read(self, ids: Iterable[int], address: int, size: int, tries: int) -> dict[int, bytes]:
        """Servos answer a joint request in turn, so those behind a silent one are asked singly."""
        ids, block = list(ids), bytes((address, size))
        found = self._ask(packet(EVERYONE, SYNC_READ, block + bytes(ids)), ids, size) if ids[1:] else {}
        if list(found) == ids:
            return found
        for id_ in ids:
            for _ in range(tries - bool(ids[1:])):
                if id_ not in found:
                    found |= self._ask(packet(id_, READ, block), [id_], size)
        return {id_: found[id_] for id_ in ids if id_ in found}

    def _ask(self, request: bytes, ids: list[int], size: int) -> dict[int, bytes]:
        self._link.discard()
        self._link.write(request)
        data, found = b"", {}
        for _ in range(MAX_READS):
            if not (more := self._link.read(max(len(ids) * (size + 6) - len(data), 1))):
                break
            data += more
            if all(map((found := replies(data, size)).__contains__, ids)):
                break
        return found


def _signed(word: int, sign_bit: int) -> int:
    magnitude = word & ((1 << sign_bit) - 1)
    return -magnitude if word >> sign_bit & 1 else magnitude
