"""The CPU time that a second of an SO-101's traffic costs, beside two client libraries."""

import multiprocessing
import statistics
import struct
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from multiprocessing.synchronize import Event
from pathlib import Path

import rustypot
import scservo_sdk
from harness import OURS, Race, require
from zenrig.hal.drivers.feetech import BAUD, Bus, Register
from zenrig.hal.emulators.cable import Terminal
from zenrig.hal.emulators.so101 import So101

IDS = [1, 2, 3, 4, 5, 6]
RATE_HZ = 50
ROUNDS = 25  # in which the clients take turns


def run(data: Path) -> Iterator[Race]:
    fork = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        port, ready, done = f"{folder}/arm.tty", fork.Event(), fork.Event()
        (servos := fork.Process(target=_serve, args=(port, ready, done))).start()
        try:
            require(ready.wait(30), "the emulator did not start")
            rounds = [{name: client(port) for name, client in CLIENTS.items()} for _ in range(ROUNDS)]
        finally:
            done.set()
            servos.join()
    require(all(found == rounds[0][OURS][1] for _, found in rounds[0].values()), "the positions differ")
    seconds = {name: statistics.median(results[name][0] for results in rounds) for name in CLIENTS}
    yield Race(
        "Feetech bus", "a second of reads and writes of six emulated servos", seconds, 2, "same positions"
    )


def _serve(port: str, ready: Event, done: Event) -> None:
    (cable := Terminal(So101(None), port)).plug()  # pyright: ignore[reportArgumentType]
    ready.set()
    done.wait()
    cable.pull()


def _cpu(cycle: Callable[[], list[int]]) -> tuple[float, list[int]]:
    found, began_s = cycle(), time.process_time()
    for _ in range(RATE_HZ):
        cycle()
    return time.process_time() - began_s, found


def _ours(port: str) -> tuple[float, list[int]]:
    def cycle() -> list[int]:
        found = [status.position for status in bus.status(IDS).values()]
        bus.write(
            Register.MOTION, {id_: (254, goal, 0, 0, 1000) for id_, goal in zip(IDS, found, strict=True)}
        )
        return found

    with closing(Bus(port)) as bus:
        return _cpu(cycle)


def _makers(port: str) -> tuple[float, list[int]]:
    def cycle() -> list[int]:
        reader.txRxPacket()
        found = [reader.getData(id_, 56, 2) for id_ in IDS]
        for id_, goal in zip(IDS, found, strict=True):
            for address, size in ((40, 1), (42, 2), (58, 2), (60, 2), (62, 1), (63, 1), (65, 1)):
                reader.getData(id_, address, size)
            client.SyncWritePosEx(id_, goal, 0, 254)
        client.groupSyncWrite.txPacket()
        client.groupSyncWrite.clearParam()
        return found

    (handler := scservo_sdk.PortHandler(port)).openPort()
    client = scservo_sdk.sms_sts(handler)
    reader = scservo_sdk.GroupSyncRead(client, 40, 26)
    for id_ in IDS:
        reader.addParam(id_)
    try:
        return _cpu(cycle)
    finally:
        handler.closePort()


def _rustypot(port: str) -> tuple[float, list[int]]:
    def cycle() -> list[int]:
        blocks = client.sync_read_raw_data(IDS, 40, 26)
        found = [struct.unpack("<BxH12xHHHBBxB", bytes(block))[2] for block in blocks]
        client.sync_write_raw_goal_position(IDS, found)
        return found

    with closing(rustypot.Sts3215PyController(port, BAUD, 1.0)) as client:  # pyright: ignore[reportAttributeAccessIssue]
        return _cpu(cycle)


CLIENTS = {OURS: _ours, "ftservo-python-sdk": _makers, "rustypot": _rustypot}
