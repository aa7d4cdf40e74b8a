"""How a Zenoh session joins a stack. It imports no schemas, so that a stop need not wait for them."""

import json
from pathlib import Path

import zenoh

MAX_MESSAGE_BYTES = 2**27


def endpoint(socket_path: Path) -> str:
    return f"unixsock-stream/{socket_path}"


def configuration(own: Path | None, peers: list[Path]) -> zenoh.Config:
    """With no socket of its own, a session is the guest of one peer, and is connected once it is open."""
    settings = {
        "mode": "peer" if own else "client",
        "listen": {"endpoints": [endpoint(own)] if own else []},
        "connect": {"endpoints": [endpoint(peer) for peer in peers]},
        "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}, "delay": 0},
        "timestamping": {"enabled": True},  # the cache behind latched topics needs it
        "transport": {
            "shared_memory": {"enabled": False},  # it loses messages under the usual memlock limit
            "link": {
                "protocols": ["unixsock-stream"],
                "rx": {"max_message_size": MAX_MESSAGE_BYTES},
                "tx": {"queue": {"size": {"data": 16, "data_low": 16}}},
            },
        },
    }
    return zenoh.Config.from_json5(json.dumps(settings))
