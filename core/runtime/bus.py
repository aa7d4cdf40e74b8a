"""The Zenoh bus: a mesh of peers on unix sockets, with no broker and nothing on the network."""

import ctypes
import fcntl
import itertools
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import zenoh
import zenoh.ext

from ..errors import ZenrigError
from ..files import try_lock
from ..messages.topic import Packet, Parcel, Topic, serialize
from .leaving import wait_for
from .mesh import configuration
from .slots import MIN_SHARED_BYTES, SlotReader, SlotWriter, remove_slots

JOIN_PATIENCE_S = 1.0
CONNECT_PATIENCE_S = 0.2
CLOSE_DEADLINE_S = 1.0
LARGE_BYTES = 2**16
MAX_RING_BYTES = 2**27  # of large samples; the others are bounded by their number

PRIORITIES = {
    "control": zenoh.Priority.INTERACTIVE_HIGH,
    "data": zenoh.Priority.DATA,
    "bulk": zenoh.Priority.DATA_LOW,
}


def packet_of(sample: zenoh.Sample) -> Packet:
    attachment = sample.attachment
    return Packet(sample.payload.to_bytes(), attachment.to_bytes() if attachment else b"")


class _Thread(threading.local):
    known = False


_THREAD = _Thread()


class Ring:
    """The newest samples of one subscription. Zenoh's thread appends and wakes the loop, and no more."""

    def __init__(self, bus: "Bus", depth: int, topic: Topic[Any] | None) -> None:
        self._bus, self._topic = bus, topic
        self.samples: deque[tuple[int, zenoh.Sample, int]] = deque(maxlen=depth)  # arrival, sample, bytes
        self._arrived = self.taken = 0
        self.oversized = 0  # refused on arrival, so that they never lie in memory
        self.excess = ""  # of the last of those

    @property
    def overwritten(self) -> int:
        """By difference, since two threads could not agree on which sample an append pushed out."""
        return max(0, self._arrived - len(self.samples) - self.taken)

    def append(self, sample: zenoh.Sample) -> None:
        if not _THREAD.known:
            # Python makes and frees a state for a foreign thread on each call, which costs more than all
            # the rest of a message. One claim that is never released keeps it.
            _THREAD.known = True
            ctypes.pythonapi.PyGILState_Ensure()
        payload_bytes, attachment_bytes = len(sample.payload), len(sample.attachment or b"")
        size = payload_bytes + attachment_bytes
        if (
            size > LARGE_BYTES
            and self._topic
            and (excess := self._topic.excess(payload_bytes, attachment_bytes))
        ):
            self.excess = excess
            self.oversized += 1
        else:
            if size > LARGE_BYTES:
                self._make_room(size)
            self.samples.append((next(self._bus.arrivals), sample, size))
            self._arrived += 1
        self._bus.wake()

    def _make_room(self, size: int) -> None:
        held = sum(entry[2] for entry in self.samples.copy())
        with suppress(IndexError):  # the loop has emptied it
            while held + size > MAX_RING_BYTES:
                held -= self.samples.popleft()[2]


class Bus:
    """One process's session. It listens in `folder` and connects to every peer that is already there."""

    def __init__(self, folder: Path, namespace: str, peer: str) -> None:
        self._folder, self.namespace = folder, namespace
        self._writers: dict[str, SlotWriter] = {}
        self._readers: dict[str, SlotReader] = {}
        self.arrivals = itertools.count()
        self.rings: dict[str, Ring] = {}
        self._publishers: dict[str, Any] = {}
        self._subscribers: list[Any] = []
        self._asleep = threading.Lock()
        self._socket = folder / f"{peer}.sock"
        try:
            with (folder / "join.lock").open("wb") as lock:
                _lock_patiently(lock.fileno())  # or two newcomers could each miss the other
                self._remove_files()
                peers = [path for path in sorted(folder.glob("*.sock")) if _answers(path)]
                self._session = zenoh.open(configuration(self._socket, peers))
        except (OSError, zenoh.ZError) as error:
            raise ZenrigError(f"can't join the bus in {folder}: {error}") from None
        # Zenoh connects in the background. A frozen peer never answers, so the wait is bounded.
        deadline_s = time.monotonic() + CONNECT_PATIENCE_S
        while len(self._session.info.peers_zid()) < len(peers) and time.monotonic() < deadline_s:
            time.sleep(0.001)

    def subscribe(self, pattern: str, depth: int, *, history: bool = False) -> None:
        """Collect GROUP/NAME, or a wildcard, in a ring. With `history`, latched messages come too."""
        self._collect(pattern, pattern, depth, history)

    def listen(self, topic: Topic[Any], depth: int | None = None) -> None:
        """Subscribe as a node does. A bulk topic's ring gets its sibling keys, and not the full bytes."""
        _ = topic.max_attachment_bytes  # worked out here, and not on Zenoh's thread
        if topic.priority == "bulk":
            self._readers[topic.name] = SlotReader(self._folder)
            self._collect(topic.name, f"{topic.name}/*", depth or topic.depth, False, topic)
        else:
            self._collect(topic.name, topic.name, depth or topic.depth, topic.latched, topic)

    def unpack(self, topic: str, sample: zenoh.Sample) -> Packet | None:
        """None: the slot was reused before this reader came to it. That counts as a drop."""
        packet = packet_of(sample)
        if topic not in self._readers or not str(sample.key_expr).endswith("/slot"):
            return packet
        attachment = self._readers[topic].read(bytes(packet.attachment))
        self.rings[topic].taken -= attachment is None
        return None if attachment is None else Packet(packet.payload, attachment)

    def advertise(self, topic: Topic[Any]) -> None:
        options: dict[str, Any] = {
            "encoding": zenoh.Encoding.APPLICATION_JSON,
            "priority": PRIORITIES[topic.priority],
            "congestion_control": zenoh.CongestionControl.DROP,
        }
        declare: Any = self._session.declare_publisher
        if topic.latched:
            declare = partial(zenoh.ext.declare_advanced_publisher, self._session)
            options |= {"cache": zenoh.ext.CacheConfig(1), "publisher_detection": True}
        names = [topic.name]
        if topic.priority == "bulk":
            self._writers[topic.name] = SlotWriter(self._folder, self._socket.stem, topic.depth)
            names += f"{topic.name}/slot", f"{topic.name}/bytes"
        for name in names:
            self._publishers[name] = declare(f"{self.namespace}/{name}", **options)

    def send(self, parcel: Parcel) -> None:
        name = parcel.topic.name
        if name not in self._writers:
            return self.put(name, parcel.packet)
        slot_publisher = self._publishers[f"{name}/slot"]
        if slot_publisher.matching_status.matching:
            payload, attachment = serialize(parcel.message)
            if attachment.size >= MIN_SHARED_BYTES:
                slot_publisher.put(payload, attachment=self._writers[name].write(attachment))
            else:
                self.put(f"{name}/bytes", parcel.packet)
        if self._publishers[name].matching_status.matching:
            self.put(name, parcel.packet)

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
                try:
                    arrival, sample, _ = ring.samples.popleft()
                except IndexError:  # a large sample has pushed out several
                    break
                ring.taken += 1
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
        wait_for(closer, CLOSE_DEADLINE_S)
        self._remove_files()

    def _collect(
        self, name: str, pattern: str, depth: int, history: bool, topic: Topic[Any] | None = None
    ) -> None:
        ring = self.rings[name] = Ring(self, depth, topic)
        key, callback = f"{self.namespace}/{pattern}", zenoh.handlers.Callback(ring.append, indirect=False)
        if history:
            wanted = zenoh.ext.HistoryConfig(detect_late_publishers=True)
            subscriber = zenoh.ext.declare_advanced_subscriber(self._session, key, callback, history=wanted)
        else:
            subscriber = self._session.declare_subscriber(key, callback)
        self._subscribers.append(subscriber)

    def _remove_files(self) -> None:
        self._socket.unlink(missing_ok=True)
        self._socket.with_suffix(".sock.lock").unlink(missing_ok=True)
        remove_slots(self._folder, self._socket.stem)


def _lock_patiently(descriptor: int) -> None:
    """A peer that froze while joining must not keep an e-stop off the bus."""
    deadline_s = time.monotonic() + JOIN_PATIENCE_S
    while not try_lock(descriptor, fcntl.LOCK_EX) and time.monotonic() < deadline_s:
        time.sleep(0.001)


def _answers(path: Path) -> bool:
    """A killed peer leaves its socket behind."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) == 0
