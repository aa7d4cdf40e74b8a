"""Checks checkpoints against the running node: a twin is restored, takes the same steps, and must agree."""

from dataclasses import dataclass, field
from itertools import pairwise

from zenrig.core.messages.topic import Parcel
from zenrig.core.runtime import checkpoint
from zenrig.core.runtime.host import Host
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.storage import ScratchStorage
from zenrig.tools.scenarios.trial import OPERATOR


class Bench:
    """A runner that only collects what is sent."""

    def __init__(self):
        self.storage, self.sent = ScratchStorage(), []

    def send(self, host, parcel):
        self.sent.append((parcel.topic.name, parcel.packet.payload, bytes(parcel.packet.attachment)))

    def subscribe(self, host, what):
        pass

    advertise = start_job = reject = subscribe


def restored(host, blueprint, packet):
    twin = Host(host.name, blueprint, host.setup, Bench(), host.incarnation)
    checkpoint.restore(twin, packet)
    return twin


@dataclass
class Twin:
    """In place of a journal. Each period it replaces the twin by one from a new checkpoint."""

    blueprint: object
    period_s: float
    times_s: list = field(default_factory=lambda: [0.0])  # of the start, and of each checkpoint
    compared: int = 0
    twin: Host | None = None

    def attach(self, host):
        self.host, self.names, self.bench = host, checkpoint.names_of(host), Bench()

    def step(self, now_s, kind):
        self.take = lambda twin: twin.tick(now_s)
        self.bench.sent.clear()

    def consumed(self, parcel):
        topic, packet = parcel.topic, parcel.packet
        self.take = lambda twin: twin.receive(self.host.now_s, Parcel(topic, topic.decode(packet), packet))

    def finished(self, job, outcome):
        self.take = lambda twin: twin.finish_job(self.host.now_s, job, outcome)

    def output(self, parcel):
        self.bench.send(self.host, parcel)

    def died(self, now_s, how):
        pass

    def commit(self):
        host = self.host
        if self.twin:
            self.twin.runner.sent.clear()
            self.take(self.twin)
            assert self.twin.runner.sent == self.bench.sent, f"restored at {self.times_s[-1]} s"
            assert self.twin.due_s == host.due_s
            self.compared += len(self.bench.sent)
        if host.now_s >= self.times_s[-1] + self.period_s and not checkpoint.obstacle(host):
            self.close()
            self.twin = restored(host, self.blueprint, checkpoint.capture(host, self.names)())
            self.times_s.append(host.now_s)

    def close(self):
        if self.twin:
            self.twin.halt()

    @property
    def longest_gap_s(self):
        times_s = [*self.times_s, self.host.now_s]
        return max(later - earlier for earlier, later in pairwise(times_s))


def shadow(runner: LockStep, period_s):
    """Give every node of a runner a twin, by its name."""
    twins = {}
    for name, host in runner.hosts.items():
        if name not in ("probe", OPERATOR):
            host.journal = twins[name] = Twin(runner.blueprints[name], period_s)
            twins[name].attach(host)
    return twins
