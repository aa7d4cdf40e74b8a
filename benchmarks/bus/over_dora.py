"""The same validated messages over dora-rs. It keeps no journal."""

import sys
import time

import numpy as np
import pyarrow
from dora import Node
from payloads import BACK, ROUND_TRIPS, THERE, answer, make, save
from zenrig.core.messages.topic import Packet, serialize

# dora sends one buffer, so it is spared the joining of colour and depth.
JOINED = np.frombuffer(serialize(make("frame"))[1].to_bytes(), np.uint8)


def send(node: Node, kind: str, message: object) -> None:
    payload, attachment = serialize(message)
    if attachment.size < 2**16:
        node.send_output(kind, payload + b"\0" + attachment.to_bytes())
        return
    node.send_output(kind, pyarrow.array(JOINED), {"json": payload.decode()})


def packet_of(event: dict) -> Packet:
    data = memoryview(event["value"].to_numpy())
    if "json" in event["metadata"]:
        return Packet(event["metadata"]["json"].encode(), data)
    payload, _, attachment = data.tobytes().partition(b"\0")
    return Packet(payload, attachment)


def ping(node: Node) -> None:
    time.sleep(0.5)
    times_s: dict[str, list[float]] = {kind: [] for kind in ROUND_TRIPS}
    for kind, count in ROUND_TRIPS.items():
        for _ in range(count):
            sent_s = time.perf_counter()
            send(node, kind, make(kind))
            while (event := node.next())["type"] != "INPUT":
                pass
            BACK[kind].decode(packet_of(event))
            times_s[kind].append(time.perf_counter() - sent_s)
    save(times_s)


def pong(node: Node) -> None:
    for event in node:
        if event["type"] == "INPUT":
            kind = event["id"]
            send(node, kind, answer(kind, THERE[kind].decode(packet_of(event))))


if __name__ == "__main__":
    {"ping": ping, "pong": pong}[sys.argv[1]](Node())
