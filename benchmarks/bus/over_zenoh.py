"""The same validated messages over bare Zenoh, with every byte through a unix socket."""

import json
import sys
import time

import zenoh
from payloads import BACK, ROUND_TRIPS, THERE, answer, make, save
from zenrig.core.messages.topic import encode
from zenrig.core.runtime.bus import packet_of


def main(role: str, socket_path: str) -> None:
    endpoints = [f"unixsock-stream/{socket_path}"]
    settings = {
        "listen": {"endpoints": endpoints if role == "pong" else []},
        "connect": {"endpoints": endpoints if role == "ping" else []},
        "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}},
        "transport": {"shared_memory": {"enabled": False}},
    }
    heard, said = ("back", "there") if role == "ping" else ("there", "back")
    with zenoh.open(zenoh.Config.from_json5(json.dumps(settings))) as session:
        subscriber = session.declare_subscriber(heard)
        publisher = session.declare_publisher(said, congestion_control=zenoh.CongestionControl.BLOCK)
        while not publisher.matching_status.matching:
            time.sleep(0.05)

        def send(message: object) -> None:
            packet = encode(message)
            publisher.put(packet.payload, attachment=packet.attachment or None)

        times_s: dict[str, list[float]] = {kind: [] for kind in ROUND_TRIPS}
        for kind, count in ROUND_TRIPS.items():
            for _ in range(count):
                if role == "pong":
                    send(answer(kind, THERE[kind].decode(packet_of(subscriber.recv()))))
                    continue
                sent_s = time.perf_counter()
                send(make(kind))
                BACK[kind].decode(packet_of(subscriber.recv()))
                times_s[kind].append(time.perf_counter() - sent_s)
        if role == "ping":
            save(times_s)


if __name__ == "__main__":
    main(*sys.argv[1:])
