"""What a stack needs when nobody starts it by hand: word to systemd, and a latch from the first moment."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from ..safety import rules
from .gate_node import GateNode, StoredLatch
from .stack import Stack
from .storage import FileStorage


def notify(*lines: str) -> None:
    """sd_notify(3). It never waits, so say again what must not be lost."""
    if (address := os.environ.get("NOTIFY_SOCKET", "")).startswith(("/", "@")):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.setblocking(False)
            link.sendto("\n".join(lines).encode(), address if address[0] == "/" else f"\0{address[1:]}")


def latch_gates(stack: Stack, state: Path) -> None:
    """Call this before the nodes start. A latch that is stored already stays, and so does its cause."""
    storage = FileStorage(state, state)
    latched = StoredLatch(version=1, latch=rules.ESTOP(detail="it was started with --latched"))
    for name, blueprint in stack.blueprints.items():
        if issubclass(blueprint.part_class, GateNode):
            with suppress(ValueError):  # the gate latches on a damaged file by itself
                stored = storage.load(f"{name}.latch", durable=True)
                if stored is None or not StoredLatch.model_validate_json(stored).latch:
                    storage.save(f"{name}.latch", latched.model_dump_json(), durable=True)
