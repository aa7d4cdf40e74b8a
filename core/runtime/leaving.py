"""Ending a process while one of its threads is still inside Zenoh.

Python's shutdown kills each thread that next asks for the interpreter. Killed in Rust code, it aborts the
process, or leaves a lock held on which the shutdown then waits for ever.
"""

import atexit
import os
import sys
import threading
from contextlib import suppress
from typing import NoReturn

PATIENCE_S = 12.0  # Zenoh gives up closing a session after 10 s

_overdue: list[threading.Thread] = []
_statuses: list[int] = []


def wait_for(thread: threading.Thread, deadline_s: float) -> None:
    """Join a daemon thread. If it outlasts the deadline, the process's exit allows for it."""
    thread.join(deadline_s)
    if thread.is_alive():
        _overdue.append(thread)


def leave(status: int) -> NoReturn:
    """As `sys.exit`. With a thread overdue, it skips Python's shutdown once the exit handlers have run."""
    _statuses.append(status)
    sys.exit(status)


@atexit.register
def _allow_for_overdue() -> None:
    """Python tells no exit handler the status, so a program that doesn't `leave` has to wait."""
    for thread in filter(threading.Thread.is_alive, _overdue):
        if _statuses:
            for stream in (sys.stdout, sys.stderr):
                with suppress(OSError, ValueError):
                    stream.flush()
            os._exit(_statuses[-1])
        thread.join(PATIENCE_S)
