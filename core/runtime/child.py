"""What the supervisor knows of one of its processes."""

import os
import signal
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

HUNG_S = 3.0  # without a heartbeat
FIRST_BACK_OFF_S, LAST_BACK_OFF_S = 0.25, 10.0
STABLE_S = 10.0  # a process that lived this long restarts at once


@dataclass
class Child:
    name: str
    main: Callable[[], object] | None = None  # of a companion, which is no node and has no heartbeat
    drives: bool = False  # it owns real wheels, which keep turning until its successor stops them
    state: str = "waiting"  # then starting, joined, released and ready; or hung
    pid: int | None = None
    link: socket.socket | None = None
    incarnation: int = -1
    restarts: int = 0  # after a fault
    due_s: float = 0.0  # when it is to start, or by when it must be heard from
    started_s: float = 0.0
    back_off_s: float = 0.0
    unread: bytes = b""
    fault: str = ""
    last_exit: dict[str, Any] | None = None
    counters: dict[str, Any] = field(default_factory=lambda: {"drops": 0, "schema_errors": 0})

    def describe(self) -> dict[str, Any]:
        starting = "restarting" if self.last_exit else "starting"
        state = self.state if self.state in ("ready", "hung") else starting
        facts = {"name": self.name, "pid": self.pid, "state": state, "restarts": self.restarts}
        return facts | self.counters | {"last_exit": self.last_exit}

    @property
    def troubles(self) -> dict[str, str]:
        """Of its devices, as of its last heartbeat."""
        return self.counters.get("troubles", {})

    def forget_process(self) -> None:
        if self.link:
            self.link.close()
        self.pid, self.link, self.state, self.due_s = None, None, "waiting", 0.0

    def schedule_restart(self, exit_status: str, now_s: float) -> str:
        """What to tell people."""
        self.forget_process()
        delay_s = 0.0 if now_s - self.started_s > STABLE_S else self.back_off_s
        self.back_off_s = min(
            max(2 * delay_s, FIRST_BACK_OFF_S), FIRST_BACK_OFF_S if self.drives else LAST_BACK_OFF_S
        )
        self.last_exit = {"reason": self.fault or exit_status, "at_s": now_s}
        self.restarts, self.due_s = self.restarts + 1, now_s + delay_s
        return f"{self.last_exit['reason']}; restarting in {delay_s:g} s"


def poll_exit(pid: int) -> str | None:
    """How the process ended, or None while it runs."""
    ended, status = os.waitpid(pid, os.WNOHANG)
    if not ended:
        return None
    code = os.waitstatus_to_exitcode(status)
    return (
        f"exited with status {code}"
        if code >= 0
        else f"was killed by signal {-code} ({signal.strsignal(-code)})"
    )
