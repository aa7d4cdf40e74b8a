"""The lock-step runner: every node in one process, on a virtual clock, as fast as possible."""

import heapq
import itertools
import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..errors import SchemaError, ZenrigError, in_users_code
from ..messages.topic import M, Parcel, Topic, encode
from .blueprint import Blueprint
from .child import HUNG_S
from .host import Host, Recorder
from .jobs import Job
from .setup import Setup
from .storage import ScratchStorage
from .stuck import Stuck, ending_stuck_calls

MAX_STEPS_PER_INSTANT = 100_000

# It gets a message and the time, and passes on whatever is to arrive instead, now or later.
Tampering = Callable[[Parcel, float, Callable[[Parcel], object]], object]


class NodeCrashed(ZenrigError):
    """A node's code raised. The original error is the cause."""


@dataclass
class _Backlog:
    """What waits for a hung node."""

    due_s: float
    jobs: list[Callable[[], object]] = field(default_factory=list)
    mail: list[Parcel] = field(default_factory=list)


class LockStep:
    """Messages arrive at the instant at which they are sent, in the order in which they were sent."""

    def __init__(
        self,
        setup: Setup,
        blueprints: dict[str, Blueprint],
        open_journal: Callable[[str, int], Recorder | None] | None = None,
    ) -> None:
        self.setup, self.blueprints, self._open_journal = setup, blueprints, open_journal
        self.now_s = 0.0
        self.storage: Any = ScratchStorage()
        self.hosts: dict[str, Host] = {}
        self.rejected: deque[str] = deque(maxlen=100)  # the last bad messages, made or received
        self.bad_messages: dict[str, str] = {}  # the first that each node made
        self.interceptors: dict[str, Callable[[Parcel], object]] = {}  # by node; each replaces `deliver`
        self.tamperers: list[
            Tampering
        ] = []  # between a sender and its subscribers; watchers see what was sent
        self._hung: dict[Host, _Backlog] = {}
        self._subscribers: defaultdict[str, list[Host]] = defaultdict(list)
        self._watchers: defaultdict[str, list[Callable[[Any], object]]] = defaultdict(list)
        self._latched: dict[str, Parcel] = {}
        self._unstarted: deque[Host] = deque()
        self._mail: deque[tuple[Host, Parcel]] = deque()
        self._events: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()
        self._incarnations = defaultdict(itertools.count)
        for name in blueprints:
            self.launch(name)

    def launch(self, name: str) -> None:
        """Start a node, or start it again after `kill`."""
        incarnation = next(self._incarnations[name])
        journal = self._open_journal(name, incarnation) if self._open_journal else None
        self.hosts[name] = Host(name, self.blueprints[name], self.setup, self, incarnation, journal)
        self._unstarted.append(self.hosts[name])

    def kill(self, name: str, how: str = "was killed") -> None:
        """End a node at once, as SIGKILL would."""
        if host := self.hosts.pop(name, None):
            host.halt()
            if host.journal:
                host.journal.died(self.now_s, how)
            self._hung.pop(host, None)
            for subscribers in self._subscribers.values():
                subscribers[:] = [other for other in subscribers if other is not host]
            self._mail = deque(entry for entry in self._mail if entry[0] is not host)

    def hang(self, name: str, for_s: float) -> None:
        """The node takes no step for a while. If that is too long, it restarts as under a supervisor."""
        if (host := self.hosts.get(name)) and host not in self._hung:
            self._hung[host], host.due_s = _Backlog(host.due_s), math.inf
            self.at(self.now_s + min(for_s, HUNG_S), partial(self._end_hang, host, restart=for_s >= HUNG_S))

    def leap(self, by_s: float) -> None:
        """The clock jumps ahead with no step in between, as when the whole computer was held up."""
        self.now_s = round(self.now_s + by_s, 9)

    def at(self, time_s: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._events, (round(time_s, 9), next(self._order), action))

    def watch(self, topic: Topic[M], watcher: Callable[[M], object]) -> None:
        """Call `watcher` with every message that is delivered on a topic."""
        self._watchers[topic.name].append(watcher)

    def publish(self, topic: Topic[M], message: M) -> None:
        """Send a message from outside, as a plain Zenoh client would."""
        sent = message.model_copy(
            update={"version": topic.version, "stamp_s": message.stamp_s or self.now_s, "sender": None}
        )
        self.deliver(Parcel(topic, topic.decode(encode(sent))))

    def deliver(self, parcel: Parcel) -> None:
        self._carry(self.tamperers[:], parcel)
        for watcher in self._watchers[parcel.topic.name]:
            watcher(parcel.message)

    def run(self, duration_s: float, until: Callable[[], object] | None = None) -> bool:
        """Advance by `duration_s`. True: `until` came true first, and the clock stands at that instant."""
        end_s = round(self.now_s + duration_s, 9)
        while True:
            self._finish_instant()
            if until and until():
                return True
            next_s = self._events[0][0] if self._events else math.inf
            for host in self.hosts.values():
                if host.due_s < next_s:
                    next_s = host.due_s
            if next_s > end_s:
                self.now_s = max(self.now_s, end_s)
                return False
            self.now_s = max(self.now_s, next_s)

    def close(self) -> None:
        """Every node closes, whatever becomes of the others. Then the first crash is raised."""
        crashes = []
        for host in self.hosts.values():
            try:
                self._step(host, lambda _, host=host: host.close())
            except NodeCrashed as crash:
                crashes.append(crash)
        if crashes:
            raise crashes[0]

    def act(self, host: Host, action: Callable[[], Any]) -> None:
        """A step of a client, on behalf of a program outside."""
        self._step(host, host.act, action)

    def watchdog(self) -> AbstractContextManager[None]:
        """Within it, a step that never returns crashes its node."""
        return ending_stuck_calls(LockStep._step.__code__)

    def subscribe(self, host: Host, topic: Topic[Any]) -> None:
        self._subscribers[topic.name].append(host)
        if topic.name in self._latched:
            self._mail.append((host, self._latched[topic.name]))

    def advertise(self, host: Host, topic: Topic[Any]) -> None:
        pass

    def send(self, host: Host, parcel: Parcel) -> None:
        if parcel.topic.priority == "bulk":  # its arrays may be borrowed, and the node may reuse them
            parcel = Parcel(parcel.topic, parcel.topic.decode(parcel.packet), parcel.packet)
        self.interceptors.get(host.name, self.deliver)(parcel)

    def start_job(self, host: Host, job: Job) -> None:
        def finish() -> None:
            if host in self._hung:
                self._hung[host].jobs.append(finish)
            elif self.hosts.get(host.name) is host:
                self._step(host, host.finish_job, job.id, job.run())

        self.at(self.now_s + job.takes_s, finish)

    def reject(self, host: Host, error: SchemaError) -> None:
        self.rejected.append(f"{host.name}: {error}")
        self.bad_messages.setdefault(host.name, str(error))

    def _carry(self, tamperers: list[Tampering], parcel: Parcel) -> None:
        if tamperers:
            tamperers[0](parcel, self.now_s, partial(self._carry, tamperers[1:]))
            return
        for host in self._subscribers[parcel.topic.name]:
            self._mail.append((host, parcel))
        if parcel.topic.latched:
            self._latched[parcel.topic.name] = parcel

    def _end_hang(self, host: Host, restart: bool) -> None:
        if not (backlog := self._hung.pop(host, None)):
            return
        if restart:
            self.kill(host.name, f"hung for {HUNG_S:g} s")
            self.launch(host.name)
            return
        host.due_s, left = backlog.due_s, Counter(parcel.topic for parcel in backlog.mail)
        for parcel in backlog.mail:
            left[parcel.topic] -= 1
            if left[parcel.topic] < parcel.topic.depth:  # its ring has kept only the newest
                self._mail.append((host, parcel))
        for finish in backlog.jobs:
            finish()

    def _finish_instant(self) -> None:
        """Starts come first, then mail, then events, and timers last, so they see the newest inputs."""
        for _ in range(MAX_STEPS_PER_INSTANT):
            now_s = self.now_s
            if self._unstarted:
                host = self._unstarted.popleft()
                self._step(host, host.start)
            elif self._mail:
                host, parcel = self._mail.popleft()
                if host in self._hung:
                    self._hung[host].mail.append(parcel)
                else:
                    self._step(host, host.receive, parcel)
            elif self._events and self._events[0][0] <= now_s:
                heapq.heappop(self._events)[2]()
            else:
                for host in self.hosts.values():
                    if host.due_s <= now_s:
                        self._step(host, host.tick)
                        break
                else:
                    return
        raise NodeCrashed(
            f"nodes answer each other without end at {self.now_s} s; publish from a timer instead"
        )

    def _step(self, host: Host, step: Callable[..., None], *arguments: Any) -> None:
        try:
            step(self.now_s, *arguments)
        except (Exception, SystemExit, Stuck) as error:
            how = f"hung for {error}" if isinstance(error, Stuck) else f"raised {error!r}"
            if host.journal:
                if isinstance(error, Stuck):
                    host.journal.drop_step()
                host.journal.died(self.now_s, how[:500])
            where = f"{in_users_code(error)} at {self.now_s:.2f} s"
            raise NodeCrashed(f"the {host.name} node {how}{where}") from error
