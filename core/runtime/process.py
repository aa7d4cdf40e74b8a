"""The life of one node's process, from the fork to its exit."""

import gc
import json
import os
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from .bus import Bus
from .host import Host
from .journal import BackgroundJournal
from .live import Live
from .stack import Stack
from .storage import FileStorage

SETTLE_S = 0.03  # for declarations to reach the peers, or the first messages are lost
# The collector counts objects and not bytes, and the cycle of one failed goal can hold a whole costmap.
COLLECT_CPU_S = 1.0
# By default one thread polls a socket and wakes another to read it. Here one does both.
ZENOH_THREADS = "(acc: (handover: rx), net: (handover: rx), rx: (worker_threads: 1))"


@dataclass(frozen=True)
class Launch:
    """What every process of a stack shares."""

    stack: Stack
    name: str
    scratch: Path
    state: Path
    recording: Path | None
    first_lives: dict[str, int]  # as in its manifest


def run_node(launch: Launch, node: str, incarnation: int, link: socket.socket) -> NoReturn:
    """`link` leads to the supervisor: one JSON object per line goes up, and the word to start comes down."""

    def tell(**news: Any) -> None:
        """It raises once the supervisor is gone, and that ends the node."""
        with suppress(BlockingIOError):
            link.send(json.dumps(news).encode() + b"\n", socket.MSG_DONTWAIT)

    setup, status = launch.stack.setup, 1
    journal = host = bus = None
    os.environ.setdefault("ZENOH_RUNTIME", ZENOH_THREADS)
    gc.set_threshold(50_000)  # queued steps hold no cycles, yet each would count towards a collection
    sys.setswitchinterval(0.0005)  # the longest that the journal's thread can keep the loop waiting
    try:
        bus = Bus(launch.scratch, launch.name, node)
        live = Live(
            bus, FileStorage(launch.state, launch.scratch), lambda level, text: tell(log=[level, text])
        )
        if launch.recording:
            journal = BackgroundJournal(launch.recording, setup.robot, node, incarnation)
            journal.restarted = incarnation > launch.first_lives.get(node, 0)
            journal.warn = lambda text: tell(log=["warning", text])
        host = Host(node, launch.stack.blueprints[node], setup, live, incarnation, journal)
        tell(joined=True)
        if link.recv(1):
            time.sleep(SETTLE_S)
            signal.signal(signal.SIGTERM, lambda *_: live.stop())

            collected_s = time.process_time()

            def heartbeat() -> None:
                nonlocal collected_s
                if time.process_time() > collected_s + COLLECT_CPU_S:
                    gc.collect()
                    collected_s = time.process_time()
                facts = {
                    "drops": live.drops,
                    "schema_errors": live.schema_errors,
                    "lateness": live.lateness.summary(),
                    "recording_trouble": journal.trouble if journal else "",
                    "troubles": host.troubles,
                    "cpu_s": round(time.process_time(), 3),
                    "inputs": list(host.inputs),
                    "outputs": list(host.outputs),
                }
                tell(beat=facts)

            live.run(host, heartbeat)
        status = 0
    except BaseException as error:
        with suppress(OSError):
            tell(raised=f"{type(error).__name__}: {error}"[:500], traceback=traceback.format_exc()[-4000:])
    finally:
        for resource in (host, journal, bus):
            with suppress(BaseException):
                if resource:
                    resource.close()
        os._exit(status)
