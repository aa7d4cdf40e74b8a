"""The supervisor: one process per node, restarted when it dies or hangs.

It forks after the imports, so a node starts in milliseconds. A child hangs if its parent ever opened a
Zenoh session, so the supervisor stays off the bus and hears its nodes through socket pairs.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..messages.topic import TABLE
from .bus import endpoint
from .home import RunFolder, claim_hardware, home
from .logfile import json_schema
from .process import Launch, run_node
from .reaper import Reaper
from .recording import begin_recording, enforce_cap
from .stack import Stack

HUNG_S = 3.0
START_S = 30.0
FIRST_BACK_OFF_S, LAST_BACK_OFF_S = 0.25, 10.0
STABLE_S = 10.0  # a node that lived this long restarts at once
STOP_S = 3.0
CAP_CHECK_S = 5.0


@dataclass
class _Child:
    name: str
    state: str = "waiting"  # then starting, joined, released and ready; or hung
    pid: int | None = None
    link: socket.socket | None = None
    incarnation: int = -1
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
        restarts = max(self.incarnation, 0)
        facts = {"name": self.name, "pid": self.pid, "state": state, "restarts": restarts}
        return facts | self.counters | {"last_exit": self.last_exit}


class Supervisor:
    """`say(node, level, text)` gets all that people should read, and must not block.

    `on_ready(status)` is called once."""

    def __init__(
        self,
        stack: Stack,
        name: str,
        say: Callable[[str, str, str], object],
        on_ready: Callable[[dict[str, Any]], object],
    ) -> None:
        self._stack, self._folder, self._say = stack, RunFolder(name), say
        self._on_ready: Callable[[dict[str, Any]], object] | None = on_ready
        self._children = [_Child(node) for node in stack.blueprints]
        self._stopping = False

    def run(self) -> None:
        """Run the stack until SIGINT, SIGTERM or SIGHUP."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._ask_to_stop)
        for topic in TABLE.values():  # built once here, the validators are shared by every fork
            json_schema(topic.schema)
        gc.freeze()  # or each node's collector would copy every page that it looks at
        folder, robot = self._folder, self._stack.setup.robot
        with ExitStack() as undo:
            undo.callback(os.close, folder.claim())
            undo.callback(folder.clear)
            if robot.simulated:
                suffix = "" if folder.name == robot.name else f"-{folder.name}"
                state = home() / "robots" / robot.name / f"simulation{suffix}"
            else:
                state = home() / "robots" / robot.name / "hardware"
                undo.callback(os.close, claim_hardware(state))
            self._reaper = Reaper(folder.clear)
            undo.callback(self._reaper.dismiss)
            undo.callback(self._stop_children)
            self._launch = Launch(self._stack, folder.name, folder.scratch, state, self._record())
            self._supervise()

    def _ask_to_stop(self, *_: Any) -> None:
        self._stopping = True

    def _record(self) -> Path | None:
        if not self._stack.setup.robot.recording.enabled:
            return None
        folder = home() / "recordings" / self._folder.name / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3]
        try:
            begin_recording(folder, self._stack.setup)
        except OSError as error:
            self._say("supervisor", "warning", f"not recording: {folder}: {error.strerror}")
            return None
        return folder

    def _supervise(self) -> None:
        written, written_s, capped_s = None, 0.0, 0.0
        while not self._stopping:
            now_s = time.monotonic()
            self._listen(timeout_s=0.0)
            for child in self._children:
                self._tend(child, now_s)
            self._release()
            status = self._status()
            with suppress(OSError):  # a full disk must not end the robot
                if status != written or now_s > written_s + 1.0:
                    written, written_s = status, now_s
                    self._folder.write_status(status)
                if self._launch.recording and now_s > capped_s + CAP_CHECK_S:
                    capped_s = now_s
                    enforce_cap(self._launch.recording, self._stack.setup.robot.recording.cap_mb * 1e6)
            if self._on_ready and status["ready"]:
                self._on_ready(status)
                self._on_ready = None
            self._listen(min(0.25, *(child.due_s - now_s for child in self._children)))

    def _status(self) -> dict[str, Any]:
        setup, launch = self._stack.setup, self._launch
        own = [spec.use.partition(":")[0] for spec in setup.robot.nodes.values() if spec.use and spec.enabled]
        return {
            "ready": all(child.state == "ready" for child in self._children),
            "robot": setup.robot.name,
            "world": setup.world.name,
            "simulated": setup.robot.simulated,
            "recording": launch.recording and str(launch.recording),
            "endpoints": [endpoint(launch.scratch / f"{child.name}.sock") for child in self._children],
            "code": [
                str(setup.folder / file) for file in (*own, *setup.robot.skills) if file.endswith(".py")
            ],
            "nodes": [child.describe() for child in self._children],
        }

    def _tend(self, child: _Child, now_s: float) -> None:
        if child.pid is None:
            if now_s >= child.due_s:
                self._fork(child, now_s)
        elif exit_status := _poll_exit(child.pid):
            self._bury(child, exit_status, now_s)
        elif now_s >= child.due_s:
            if child.link and child.state != "hung":
                child.fault = f"hung for {HUNG_S:g} s" if child.state == "ready" else "did not start in time"
                child.state = "hung"
            os.kill(child.pid, signal.SIGKILL)
            child.due_s = now_s + 0.01

    def _release(self) -> None:
        """Nodes start only when all have joined, so none misses the first messages of another."""
        if self._on_ready is None or not any(
            c.state == "starting" and not c.incarnation for c in self._children
        ):
            for child in self._children:
                if child.state == "joined" and child.link:
                    child.state, child.due_s = "released", time.monotonic() + START_S
                    with suppress(OSError):
                        child.link.send(b"!")

    def _fork(self, child: _Child, now_s: float) -> None:
        ours, theirs = socket.socketpair()
        child.incarnation += 1
        sys.stdout.flush()
        if (pid := os.fork()) == 0:
            try:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                self._reaper.enrol()
                for link in (ours, *(other.link for other in self._children if other.link)):
                    link.close()
                run_node(self._launch, child.name, child.incarnation, theirs)
            finally:
                os._exit(1)
        theirs.close()
        child.pid, child.link, child.state, child.unread, child.fault = pid, ours, "starting", b"", ""
        child.started_s, child.due_s = now_s, now_s + START_S

    def _listen(self, timeout_s: float) -> None:
        links = {child.link: child for child in self._children if child.link}
        for link in select.select(list(links), [], [], max(0.0, timeout_s))[0]:
            child, received = links[link], b""
            with suppress(ConnectionError):
                received = link.recv(2**16)
            *lines, child.unread = (child.unread + received).split(b"\n")
            for line in lines:
                with suppress(ValueError):  # a line that a full socket cut short
                    self._hear(child, json.loads(line))
            if not received:
                link.close()
                child.link, child.due_s = None, time.monotonic() + 0.002

    def _hear(self, child: _Child, news: dict[str, Any]) -> None:
        if "beat" in news and child.state != "hung":
            trouble = news["beat"]["recording_trouble"]
            if trouble and trouble != child.counters.get("recording_trouble"):
                self._say(child.name, "warning", f"the recording has a gap: {trouble}")
            child.state, child.counters, child.due_s = "ready", news["beat"], time.monotonic() + HUNG_S
        elif "joined" in news:
            child.state, child.due_s = "joined", time.monotonic() + 2 * START_S
        elif "log" in news:
            self._say(child.name, *news["log"])
        elif "raised" in news:
            child.fault, child.state = f"raised {news['raised']}", "dying"
            child.due_s = time.monotonic() + STOP_S
            self._say(child.name, "warning", news["traceback"].rstrip())

    def _bury(self, child: _Child, exit_status: str, now_s: float) -> None:
        self._listen(timeout_s=0.0)
        if child.link:
            child.link.close()
        if now_s - child.started_s > STABLE_S:
            child.back_off_s = 0.0
        child.last_exit = {"reason": child.fault or exit_status, "at_s": now_s}
        child.pid, child.link, child.state, child.due_s = None, None, "waiting", now_s + child.back_off_s
        self._say(child.name, "warning", f"{child.last_exit['reason']}; restarting in {child.back_off_s:g} s")
        child.back_off_s = min(max(2 * child.back_off_s, FIRST_BACK_OFF_S), LAST_BACK_OFF_S)

    def _stop_children(self) -> None:
        alive = {child.pid for child in self._children if child.pid}
        for number, patience_s in ((signal.SIGTERM, STOP_S), (signal.SIGKILL, 1.0)):
            for pid in alive:
                os.kill(pid, number)
                os.kill(pid, signal.SIGCONT)
            deadline_s = time.monotonic() + patience_s
            while (alive := {pid for pid in alive if not _poll_exit(pid)}) and time.monotonic() < deadline_s:
                self._listen(timeout_s=0.01)


def _poll_exit(pid: int) -> str | None:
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
