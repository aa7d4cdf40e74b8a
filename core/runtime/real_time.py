"""Nodes in one process, as in lock-step, but on the monotonic clock and with real devices."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread

from ..messages.topic import Packet
from .blueprint import Blueprint
from .host import Host
from .jobs import Job
from .lockstep import LockStep
from .setup import Setup

MAX_WAIT_S = 0.05
LAST_JOBS_S = 0.5


class RealTime(LockStep):
    """It is on no bus, and its nodes run only within `run`. A job that hangs does not keep the process."""

    def __init__(self, setup: Setup, blueprints: dict[str, Blueprint]) -> None:
        self._finished: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._threads: list[Thread] = []
        super().__init__(setup, blueprints)
        self.now_s = time.monotonic()

    def start_job(self, host: Host, job: Job) -> None:
        def work() -> None:
            self._finished.put(partial(finish, job.run()))

        def finish(outcome: Packet | str) -> None:
            if self.hosts.get(host.name) is host:
                self._step(host, host.finish_job, job.id, outcome)

        self._threads = [*filter(Thread.is_alive, self._threads), Thread(target=work, daemon=True)]
        self._threads[-1].start()

    def let_jobs_end(self) -> None:
        """A thread that returns from a C++ library while the interpreter ends aborts the process."""
        end_s = time.monotonic() + LAST_JOBS_S
        for thread in self._threads:
            thread.join(max(end_s - time.monotonic(), 0.0))

    def run(self, duration_s: float, until: Callable[[], object] | None = None) -> bool:
        end_s, wait_s = time.monotonic() + duration_s, 0.0
        while True:
            with suppress(Empty):
                self.at(0.0, self._finished.get(timeout=wait_s))
            self.now_s = time.monotonic()
            self._finish_instant()
            if until and until():
                return True
            if self.now_s >= end_s:
                return False
            due_s = min((end_s, *(host.due_s for host in self.hosts.values())))
            wait_s = min(max(due_s - time.monotonic(), 0.0), MAX_WAIT_S)
