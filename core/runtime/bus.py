"""The Zenoh bus: a mesh of peers on unix sockets, with no broker and nothing on the network."""

import fcntl
import itertools
import json
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

import zenoh
import zenoh.ext

from ..errors import ZenrigError
from ..messages.topic import Packet, Topic

MAX_MESSAGE_BYTES = 2**27
JOIN_PATIENCE_S = 1.0
CONNECT_PATIENCE_S = 0.2
CLOSE_DEADLINE_S = 1.0

_PRIORITIES = {
    "control": zenoh.Priority.INTERACTIVE_HIGH,
    "data": zenoh.Priority.DATA,
    "bulk": zenoh.Priority.DATA_LOW,
}


def endpoint(socket_path: Path) -> str:
    return f"unixsock-stream/{socket_path}"


def packet_of(sample: zenoh.Sample) -> Packet:
    attachment = sample.attachment
    return Packet(sample.payload.to_bytes(), attachment.to_bytes() if attachment else b"")


class Ring:
    """The newest samples of one subscription. Zenoh's thread appends and wakes the loop, and no more."""

    def __init__(self, bus: "Bus", depth: int) -> None:
        self._bus, self._depth = bus, depth
        self.samples: deque[tuple[int, zenoh.Sample]] = deque(maxlen=depth)
        self.overwritten = 0

    def append(self, sample: zenoh.Sample) -> None:
        self.overwritten += len(self.samples) == self._depth
        self.samples.append((next(self._bus.arrivals), sample))
        self._bus.wake()


class Bus:
    """One process's session. It listens in `folder` and connects to every peer that is already there."""

    def __init__(self, folder: Path, namespace: str, peer: str) -> None:
        self.namespace = namespace
        self.arrivals = itertools.count()
        self.rings: dict[str, Ring] = {}
        self._publishers: dict[str, Any] = {}
        self._subscribers: list[Any] = []
        self._asleep = threading.Lock()
        self._socket = folder / f"{peer}.sock"
        try:
            with (folder / "join.lock").open("wb") as lock:
                _lock_patiently(lock.fileno())  # or two newcomers could each miss the other
                self._remove_socket()
                peers = [path for path in sorted(folder.glob("*.sock")) if _answers(path)]
                self._session = zenoh.open(_configuration(self._socket, peers))
        except (OSError, zenoh.ZError) as error:
            raise ZenrigError(f"can't join the bus in {folder}: {error}") from None
        # Zenoh connects in the background. A frozen peer never answers, so the wait is bounded.
        deadline_s = time.monotonic() + CONNECT_PATIENCE_S
        while len(self._session.info.peers_zid()) < len(peers) and time.monotonic() < deadline_s:
            time.sleep(0.001)

    def subscribe(self, pattern: str, depth: int, *, history: bool = False) -> None:
        """Collect GROUP/NAME, or a wildcard, in a ring. With `history`, latched messages come too."""
        ring = self.rings[pattern] = Ring(self, depth)
        key, callback = f"{self.namespace}/{pattern}", zenoh.handlers.Callback(ring.append, indirect=False)
        if history:
            wanted = zenoh.ext.HistoryConfig(detect_late_publishers=True)
            self._subscribers.append(
                zenoh.ext.declare_advanced_subscriber(self._session, key, callback, history=wanted)
            )
        else:
            self._subscribers.append(self._session.declare_subscriber(key, callback))

    def advertise(self, topic: Topic[Any]) -> None:
        key = f"{self.namespace}/{topic.name}"
        options: dict[str, Any] = {
            "encoding": zenoh.Encoding.APPLICATION_JSON,
            "priority": _PRIORITIES[topic.priority],
            "congestion_control": zenoh.CongestionControl.DROP,
        }
        if topic.latched:
            self._publishers[topic.name] = zenoh.ext.declare_advanced_publisher(
                self._session, key, cache=zenoh.ext.CacheConfig(1), publisher_detection=True, **options
            )
        else:
            self._publishers[topic.name] = self._session.declare_publisher(key, **options)

    def put(self, topic: str, packet: Packet) -> None:
        self._publishers[topic].put(packet.payload, attachment=packet.attachment or None)

    def has_listener(self) -> bool:
        keys = (f"{self.namespace}/{topic}" for topic in self._publishers)
        statuses: list[Any] = [self._session.declare_publisher(key).matching_status for key in keys]
        return any(status.matching for status in statuses)

    def wait(self, timeout_s: float) -> None:
        """Sleep until something arrives, `wake` is called, or the time is up."""
        if timeout_s > 0:
            self._asleep.acquire(timeout=timeout_s)

    def wake(self) -> None:
        """Safe from any thread and from a signal handler."""
        if self._asleep.locked():
            with suppress(RuntimeError):
                self._asleep.release()

    def take(self) -> list[tuple[int, str, zenoh.Sample]]:
        """Empty the rings: (arrival number, pattern, sample), in order of arrival."""
        taken = []
        for pattern, ring in self.rings.items():
            for _ in range(len(ring.samples)):
                arrival, sample = ring.samples.popleft()
                taken.append((arrival, pattern, sample))
        taken.sort()
        return taken

    def close(self) -> None:
        """Zenoh can hang or panic while it closes beside a backlogged peer, hence the deadline."""

        def close_session() -> None:
            with suppress(BaseException):
                self._session.close()

        closer = threading.Thread(target=close_session, daemon=True)
        closer.start()
        closer.join(CLOSE_DEADLINE_S)
        self._remove_socket()

    def _remove_socket(self) -> None:
        self._socket.unlink(missing_ok=True)
        self._socket.with_suffix(".sock.lock").unlink(missing_ok=True)


def _configuration(own: Path, peers: list[Path]) -> zenoh.Config:
    settings = {
        "mode": "peer",
        "listen": {"endpoints": [endpoint(own)]},
        "connect": {"endpoints": [endpoint(peer) for peer in peers]},
        "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}, "delay": 0},
        "timestamping": {"enabled": True},  # the cache behind latched topics needs it
        "transport": {
            "shared_memory": {"enabled": False},  # it loses messages under the usual memlock limit
            "link": {"protocols": ["unixsock-stream"], "rx": {"max_message_size": MAX_MESSAGE_BYTES}},
        },
    }
    return zenoh.Config.from_json5(json.dumps(settings))


def _lock_patiently(descriptor: int) -> None:
    """A peer that froze while joining must not keep an e-stop off the bus."""
    deadline_s = time.monotonic() + JOIN_PATIENCE_S
    while time.monotonic() < deadline_s:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.001)


def _answers(path: Path) -> bool:
    """A killed peer leaves its socket behind."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) == 0
