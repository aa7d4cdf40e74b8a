"""The live runner: one node on the Zenoh bus and the monotonic clock."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..errors import SchemaError
from ..messages import topics
from ..messages.topic import Packet, Parcel, Topic
from .bus import Bus
from .host import Host
from .jobs import Job
from .lateness import Lateness
from .storage import Storage

HEARTBEAT_S = 0.5
MAX_DRAIN_S = 0.05
COMPLAINT_INTERVAL_S = 5.0
LONG_QUEUE = 64  # of jobs; then those of cancelled goals are skipped, or a flood's would pile up
MAX_LINES = 10  # of the log between two heartbeats; more could crowd those out of their socket


class Live:
    """`say` gets the node's log lines and complaints about bad messages, and must not block."""

    def __init__(self, bus: Bus, storage: Storage, say: Callable[[str, str], object]) -> None:
        self.bus, self.storage, self._say = bus, storage, say
        self.schema_errors = self._oversized = self._lines = 0
        self.lateness = Lateness()
        self._complained_s = -COMPLAINT_INTERVAL_S
        self._calls: deque[Callable[[float], object]] = deque()
        self._workers = ThreadPoolExecutor(max_workers=16, thread_name_prefix="job")
        self._queued: set[int] = set()
        self._stopping = False

    @property
    def drops(self) -> int:
        return sum(ring.overwritten for ring in self.bus.rings.values())

    def run(self, host: Host, heartbeat: Callable[[], object]) -> None:
        """Step the node until `stop`. The heartbeat comes from this loop, so a hung node has none."""
        bus, clock = self.bus, time.monotonic
        host.start(clock())
        heartbeat_s = 0.0

        def keep_time(now_s: float) -> None:
            nonlocal heartbeat_s
            if now_s >= host.due_s:
                self.lateness.add(clock() - host.due_s)
                host.tick(max(now_s, host.now_s))
            if now_s >= heartbeat_s:
                self._count_oversized(host)
                self._count_unsaid()
                heartbeat()
                heartbeat_s = now_s + HEARTBEAT_S

        while not self._stopping:
            for _ in range(len(self._calls)):
                self._calls.popleft()(clock())
            began_s = clock()  # read first, so that a tick never judges inputs that still wait in a ring
            for _, name, sample in bus.take():
                if packet := bus.unpack(name, sample):
                    self._receive(host, host.inputs[name].topic, packet)
                if (now_s := clock()) > began_s + MAX_DRAIN_S:  # a flood must not starve the timers
                    keep_time(began_s := now_s)
            keep_time(began_s)
            bus.wait(min(host.due_s, heartbeat_s) - clock())

    def call_soon(self, call: Callable[[float], object]) -> None:
        """Have the loop call `call(now_s)`. Safe from any thread."""
        self._calls.append(call)
        self.bus.wake()

    def stop(self) -> None:
        """Safe from any thread and from a signal handler."""
        self._stopping = True
        self.bus.wake()

    def close(self) -> None:
        """For a process that outlives its node. Jobs that have begun run to their end."""
        self._workers.shutdown(wait=False, cancel_futures=True)

    def subscribe(self, host: Host, topic: Topic[Any]) -> None:
        self.bus.listen(topic)

    def advertise(self, host: Host, topic: Topic[Any]) -> None:
        self.bus.advertise(topic)

    def send(self, host: Host, parcel: Parcel) -> None:
        self.bus.send(parcel)
        if parcel.topic is topics.LOG:
            line: Any = parcel.message
            self._lines += 1
            if self._lines <= MAX_LINES:
                self._say(line.level, line.text)

    def start_job(self, host: Host, job: Job) -> None:
        def work() -> None:
            self._queued.discard(job.id)
            if len(self._queued) < LONG_QUEUE or host.awaits(job):
                outcome = job.run()
                self.call_soon(lambda now_s: host.finish_job(now_s, job.id, outcome))

        self._queued.add(job.id)
        self._workers.submit(work)

    def reject(self, host: Host, error: SchemaError) -> None:
        self.schema_errors += 1
        if (now_s := time.monotonic()) >= self._complained_s + COMPLAINT_INTERVAL_S:
            self._complained_s = now_s
            self._say("warning", f"bad message ({self.schema_errors} so far): {error}")

    def _count_oversized(self, host: Host) -> None:
        refusing = [ring for ring in self.bus.rings.values() if ring.oversized]
        if new := sum(ring.oversized for ring in refusing) - self._oversized:
            self._oversized += new
            self.schema_errors += new - 1
            self.reject(host, SchemaError(refusing[-1].excess))

    def _count_unsaid(self) -> None:
        if self._lines > MAX_LINES:
            self._say("warning", f"{self._lines - MAX_LINES} more lines are only on {topics.LOG.name}")
        self._lines = 0

    def _receive(self, host: Host, topic: Topic[Any], packet: Packet) -> None:
        now_s = time.monotonic()
        try:
            message = topic.decode(packet)
        except SchemaError as error:
            return self.reject(host, error)
        if message.stamp_s:
            host.receive(now_s, Parcel(topic, message, packet))
        else:
            host.receive(now_s, Parcel(topic, message.model_copy(update={"stamp_s": now_s})))
