"""Slamtec's RPLIDAR A1 and C1, in the standard scan mode that every firmware has."""

import struct
from contextlib import suppress
from typing import ClassVar

import numpy as np

from ...core.errors import DeviceError
from ..examination import Check
from ..link import Link
from .spinning import SpinningLidar
from .turns import NO_SAMPLES, Samples

STOP, RESET, SCAN, GET_INFO, GET_HEALTH = (bytes((0xA5, code)) for code in (0x25, 0x40, 0x20, 0x50, 0x52))
INFO, HEALTH = (0x04, struct.Struct("<BBBB16s")), (0x06, struct.Struct("<BH"))  # a reply's type and fields
WARNING, PROTECTION_STOP = 1, 2
TRIES, READS_A_TRY = 3, 4

NODE_BYTES = 5
NODE = np.dtype([("flags", "u1"), ("angle", "<u2"), ("range", "<u2")])
CIRCLE = 360 * 64  # angles count 1/64°
MAX_STEP = 15 * 64  # either way: the A1 corrects each angle by its range
LOCK_NODES = 16
DOUBTED_NODES = 3  # beside a break: their bytes may have slipped while their check bits held by chance


class RplidarParser:
    """A node has no checksum, only check bits that a quarter of all garbage passes.

    So nodes count only within a run whose angles follow on from each other.
    """

    sample_bytes = float(NODE_BYTES)
    has_checksum = False

    def __init__(self, sample_s: float) -> None:
        self.sample_s, self._rest, self._locked = sample_s, b"", False

    @property
    def held_samples(self) -> float:
        return len(self._rest) / NODE_BYTES

    def feed(self, data: bytes) -> Samples:
        data, at, runs = self._rest + data, 0, []
        locks = None
        while len(data) - at > NODE_BYTES * DOUBTED_NODES:
            if not self._locked:
                locks = _locks(data) if locks is None else locks
                if (found := locks.searchsorted(at)) == len(locks):
                    at = max(at, len(data) - NODE_BYTES * (LOCK_NODES + 1))
                    break
                at = int(locks[found]) + NODE_BYTES * DOUBTED_NODES
            nodes = np.frombuffer(data, NODE, (len(data) - at) // NODE_BYTES, at)
            breaks = np.flatnonzero(~_follows(nodes, 1)[0])
            self._locked = not len(breaks)
            length = len(nodes) if self._locked else int(breaks[0]) + 1
            runs.append(nodes[: max(length - DOUBTED_NODES, 0)])
            if self._locked:
                at += runs[-1].nbytes
                break
            at += NODE_BYTES * (length - 1) + 1
        self._rest = data[at:]
        if not runs:
            return NO_SAMPLES
        nodes = runs[0] if len(runs) == 1 else np.concatenate(runs)
        return Samples((nodes["angle"] >> 1) % CIRCLE / 64, nodes["range"] / 4000)


def _follows(nodes: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether the node `stride` after each follows on from it, and by what angle."""
    flags, words = nodes["flags"], nodes["angle"].astype(np.int32)
    angles = words >> 1
    sound = ((flags ^ flags >> 1) & words & 1).astype(bool) & (angles < CIRCLE + MAX_STEP)
    steps = (angles[stride:] - angles[:-stride] + CIRCLE // 2) % CIRCLE - CIRCLE // 2
    return sound[stride:] & sound[:-stride] & (np.abs(steps) <= MAX_STEP), steps


def _locks(data: bytes) -> np.ndarray:
    """The offsets at which a run begins that is long enough, and that mostly turns as a rotor does."""
    if len(data) < NODE_BYTES * (LOCK_NODES + 1):
        return np.zeros(0, int)
    at_every_byte = np.ndarray(len(data) - NODE_BYTES + 1, NODE, data, strides=(1,))
    follows, steps = _follows(at_every_byte, NODE_BYTES)
    scores = np.where(follows, (steps > 8) & (steps < 4 * 64), -LOCK_NODES)
    count = len(scores) - NODE_BYTES * (LOCK_NODES - 1)
    totals = sum(scores[NODE_BYTES * node :][:count] for node in range(LOCK_NODES))
    return np.flatnonzero(totals >= LOCK_NODES // 2)


def _ask(link: Link, request: bytes, reply: tuple[int, struct.Struct]) -> tuple:
    kind, fields = reply
    descriptor = struct.pack("<2sIB", b"\xa5\x5a", fields.size, kind)
    for _ in range(TRIES):
        # It may still be scanning for an earlier host, and it is deaf for a moment after a stop.
        link.write(STOP)
        link.read(2**12)
        link.write(request)
        heard = b""
        for _ in range(READS_A_TRY):
            heard += link.read(len(descriptor) + fields.size)
            if len(answer := heard.partition(descriptor)[2]) >= fields.size:
                return fields.unpack_from(answer)
    raise DeviceError(
        f"no RPLIDAR answers on {link.port}; check its power, the `port`, and that `driver` names its model"
    )


class Rplidar(SpinningLidar):
    sample_s: ClassVar[float]
    silence_s = 5.0  # it sends nothing until its motor runs steadily
    silence_advice = "check that it spins freely and that its USB port gives enough current"

    def parser(self) -> RplidarParser:
        return RplidarParser(self.sample_s)

    def open(self) -> None:
        super().open()
        assert self.link
        try:
            self._begin(self.link)
        except DeviceError:
            self.close()
            raise

    def close(self) -> None:
        if self.link:
            with suppress(DeviceError):
                self.link.write(STOP)
                self.link.set_dtr(True)
        super().close()

    def examine(self) -> list[Check]:
        model, minor, major, hardware, _ = self.identity
        status, code = self.health
        health = Check("health", "good")
        if status == WARNING:
            health = Check("health", f"warning {code:#06x}", "clean its window, and check its 5 V supply")
        return [Check("model", f"{model:#04x}, firmware {major}.{minor:02}, hardware {hardware}"), health]

    def _begin(self, link: Link) -> None:
        self.health = status, code = _ask(link, GET_HEALTH, HEALTH)
        if status == PROTECTION_STOP:
            link.write(RESET)
            link.read(2**12)
            raise DeviceError(
                f"it is in protection stop (code {code:#06x}) and was reset; "
                "if this stays, check that it spins freely and has a steady 5 V"
            )
        self.identity = _ask(link, GET_INFO, INFO)
        link.set_dtr(False)  # the A1's USB adapter stops the motor while DTR is asserted
        link.write(SCAN)


class RplidarA1(Rplidar):
    baud = 115_200
    limits_m = (0.15, 12.0)
    sample_s = 1 / 2000


class RplidarC1(Rplidar):
    baud = 460_800
    limits_m = (0.05, 12.0)
    sample_s = 1 / 5000
