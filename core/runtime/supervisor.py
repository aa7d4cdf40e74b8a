"""The supervisor: one process per node, restarted when it dies or hangs.

It forks after the imports, so a node starts in milliseconds. A child hangs if its parent ever opened a
Zenoh session, so the supervisor stays off the bus and hears its nodes through socket pairs.
"""

import gc
import json
import math
import os
import select
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from ..errors import ZenrigError
from ..messages.topic import TABLE
from .boot import latch_gates, notify
from .child import HUNG_S, Child, poll_exit
from .disk_cap import keep_capped
from .events import note_death
from .home import RunFolder, claim_hardware, home, state_folder
from .logfile import json_schema
from .mesh import endpoint
from .process import Launch, run_node
from .reaper import Reaper
from .recording import begin_recording
from .stack import Stack

START_S = 30.0
STOP_S = 3.0
TURN_S = 0.25  # the longest that the supervisor sleeps
STATUS_S = 0.5
DEVICE_PATIENCE_S = 5.0  # for a first reading, before people are told that the robot is not ready


class Attendant(Protocol):
    """The program that runs a supervisor. None of its methods may wait for a terminal."""

    @property
    def companions(self) -> dict[str, Callable[[], object]]:
        """Programs that are kept running beside the nodes, each in a forked process of its own."""
        ...

    def say(self, source: str, level: str, text: str) -> None: ...

    def describe(self) -> dict[str, Any]:
        """What to add to the status."""
        ...

    def announce(self, status: dict[str, Any]) -> None:
        """The robot is ready, for the first time. If a device keeps it waiting, this also comes before."""

    def reload(self, stack: Stack) -> Stack:
        """The stack with its world as the file is now."""
        ...


class Supervisor:
    def __init__(self, stack: Stack, name: str, attendant: Attendant) -> None:
        self._stack, self._folder, self._attendant, self._say = (
            stack,
            RunFolder(name),
            attendant,
            attendant.say,
        )
        real_wheels = stack.setup.robot.base.driver != "sim"
        self._nodes = [
            Child(node, drives=real_wheels and "base" in blueprint.drivers)
            for node, blueprint in stack.blueprints.items()
        ]
        self._companions = [Child(*companion) for companion in attendant.companions.items()]
        self._cap_keepers = [Child("disk cap", self._keep_cap)] if stack.setup.robot.recording.enabled else []
        self._children = self._nodes + self._companions + self._cap_keepers
        self._reloads, self._worlds, self._reload_error = 0, 0, ""
        self._excuse_due_s: float | None = None
        self._stopping = self._reload_asked = self._announced = self._released = False

    def run(self, *, latched: bool = False) -> None:
        """Run the stack until SIGINT, SIGTERM or SIGHUP. SIGUSR1 reloads the world."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._ask_to_stop)
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "_reload_asked", True))
        for topic in TABLE.values():  # built once here, the validators are shared by every fork
            json_schema(topic.schema)
        gc.freeze()  # or each node's collector would copy every page that it looks at
        folder, robot = self._folder, self._stack.setup.robot
        with ExitStack() as undo:
            undo.callback(os.close, folder.claim())
            undo.callback(folder.clear)
            state = state_folder(robot.name, simulated=robot.simulated, stack=folder.name)
            if not robot.simulated:
                undo.callback(os.close, claim_hardware(state))
            if latched:
                latch_gates(self._stack, state)
            self._reaper = Reaper(folder.clear)
            undo.callback(self._reaper.dismiss)
            undo.callback(self._stop, self._children)
            self._launch = Launch(self._stack, folder.name, folder.scratch, state, self._record({}), {})
            undo.callback(notify, "STOPPING=1")
            self._supervise()

    def _ask_to_stop(self, *_: Any) -> None:
        self._stopping = True

    def _record(self, first_lives: dict[str, int]) -> Path | None:
        """Begin a recording. Clients read the setup from it, or without one from the scratch folder."""
        if self._stack.setup.robot.recording.enabled:
            folder = home() / "recordings" / self._folder.name / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3]
            try:
                begin_recording(folder, self._stack.setup, time.monotonic(), first_lives)
                return folder
            except OSError as error:
                self._say("supervisor", "warning", f"not recording: {folder}: {error.strerror}")
        with suppress(OSError):
            begin_recording(self._scratch_setup, self._stack.setup)
        return None

    def _keep_cap(self) -> None:
        """In a process of its own, since deleting can take seconds."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if self._launch.recording:
            keep_capped(self._launch.recording, self._stack.setup.robot.recording.cap_mb * 1e6)
        signal.pause()

    @property
    def _scratch_setup(self) -> Path:
        return self._folder.scratch / f"setup-{self._worlds}"

    def _reload(self) -> None:
        """All nodes restart, in a new recording. So no node or recording ever sees its map change."""
        try:
            self._stack, self._reload_error = self._attendant.reload(self._stack), ""
        except ZenrigError as error:
            self._reload_error = str(error)
            self._say("supervisor", "warning", f"the world was not reloaded: {error}")
        else:
            self._stop(self._nodes + self._cap_keepers)
            self._worlds += 1
            lives = {node.name: node.incarnation + 1 for node in self._nodes}
            self._launch = replace(
                self._launch, stack=self._stack, recording=self._record(lives), first_lives=lives
            )
            self._released = False
            self._say("supervisor", "info", "reloaded the world")
        self._reloads += 1

    def _supervise(self) -> None:
        written, written_s, now_s = None, 0.0, time.monotonic()
        while not self._stopping:
            if self._reload_asked:
                self._reload_asked = False
                self._reload()
            before_s, now_s = now_s, time.monotonic()
            for child in self._children:
                if child.link:  # whatever held the supervisor up may have held up the whole computer
                    child.due_s += max(0.0, now_s - before_s - TURN_S)
            self._listen(timeout_s=0.0)
            for child in self._children:
                self._tend(child, now_s)
            self._release()
            summary = [self._reloads, *((child.pid, child.state, child.troubles) for child in self._children)]
            with suppress(OSError):  # a full disk must not end the robot
                if summary != written or now_s > written_s + STATUS_S:
                    written, written_s = summary, now_s
                    notify("WATCHDOG=1", "READY=1" if self._excuse_due_s == math.inf else "")
                    self._folder.write_status(self._status())
            if not self._announced and all(node.state == "ready" for node in self._nodes):
                self._announce(now_s)
            self._listen(min(TURN_S, *(child.due_s - now_s for child in self._children)))

    def _announce(self, now_s: float) -> None:
        self._announced = not any(node.troubles for node in self._nodes)
        self._excuse_due_s = self._excuse_due_s or now_s + DEVICE_PATIENCE_S
        if self._announced or now_s > self._excuse_due_s:
            self._excuse_due_s = math.inf
            self._attendant.announce(self._status())

    def _status(self) -> dict[str, Any]:
        setup, launch = self._stack.setup, self._launch
        own = [spec.use.partition(":")[0] for spec in setup.robot.nodes.values() if spec.use and spec.enabled]
        troubles = {device: cause for node in self._nodes for device, cause in node.troubles.items()}
        return self._attendant.describe() | {
            "ready": not troubles and all(node.state == "ready" for node in self._nodes),
            "troubles": troubles,
            "robot": setup.robot.name,
            "world": setup.world.name,
            "simulated": setup.robot.simulated,
            "recording": launch.recording and str(launch.recording),
            "state_folder": str(launch.state),
            "setup": str(launch.recording or self._scratch_setup),
            "reloads": self._reloads,
            "reload_error": self._reload_error,
            "endpoints": [endpoint(launch.scratch / f"{node.name}.sock") for node in self._nodes],
            "code": [
                str(setup.folder / file) for file in (*own, *setup.robot.skills) if file.endswith(".py")
            ],
            "nodes": [node.describe() for node in self._nodes],
            "companions": {companion.name: companion.pid for companion in self._companions},
        }

    def _tend(self, child: Child, now_s: float) -> None:
        if child.pid is None:
            if now_s >= child.due_s:
                self._fork(child, now_s)
        elif exit_status := poll_exit(child.pid):
            self._listen(timeout_s=0.0)
            self._say(child.name, "warning", child.schedule_restart(exit_status, now_s))
            if self._launch.recording and not child.main:
                note_death(
                    self._launch.recording, child.name, child.incarnation, now_s, child.fault or exit_status
                )
        elif now_s >= child.due_s:
            if child.link and child.state != "hung":
                child.fault = f"hung for {HUNG_S:g} s" if child.state == "ready" else "did not start in time"
                child.state = "hung"
            os.kill(child.pid, signal.SIGKILL)
            child.due_s = now_s + 0.01

    def _release(self) -> None:
        """Nodes start only when all have joined, so none misses the first messages of another."""
        self._released |= all(node.state != "starting" for node in self._nodes)
        if self._released:
            for child in self._nodes:
                if child.state == "joined" and child.link:
                    child.state, child.due_s = "released", time.monotonic() + START_S
                    with suppress(OSError):
                        child.link.send(b"!")

    def _fork(self, child: Child, now_s: float) -> None:
        ours, theirs = socket.socketpair()
        child.incarnation += 1
        sys.stdout.flush()
        if (pid := os.fork()) == 0:
            try:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                self._reaper.enrol()
                for link in (ours, *(other.link for other in self._children if other.link)):
                    link.close()
                if child.main:
                    child.main()
                else:
                    run_node(self._launch, child.name, child.incarnation, theirs)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)
        theirs.close()
        child.pid, child.link, child.state, child.unread, child.fault = pid, ours, "starting", b"", ""
        child.started_s, child.due_s = now_s, math.inf if child.main else now_s + START_S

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

    def _hear(self, child: Child, news: dict[str, Any]) -> None:
        if "beat" in news and child.state != "hung":
            trouble = news["beat"]["recording_trouble"]
            if trouble and trouble != child.counters.get("recording_trouble"):
                self._say(child.name, "warning", f"the recording {trouble}")
            child.state, child.counters, child.due_s = "ready", news["beat"], time.monotonic() + HUNG_S
        elif "joined" in news:
            child.state, child.due_s = "joined", time.monotonic() + 2 * START_S
        elif "log" in news:
            self._say(child.name, *news["log"])
        elif "raised" in news:
            child.fault, child.state = f"raised {news['raised']}", "dying"
            child.due_s = time.monotonic() + STOP_S
            self._say(child.name, "warning", news["traceback"].rstrip())

    def _stop(self, children: list[Child]) -> None:
        alive = {child.pid for child in children if child.pid}
        for number, patience_s in ((signal.SIGTERM, STOP_S), (signal.SIGKILL, 1.0)):
            for pid in alive:
                os.kill(pid, number)
                os.kill(pid, signal.SIGCONT)
            deadline_s = time.monotonic() + patience_s
            while (alive := {pid for pid in alive if not poll_exit(pid)}) and time.monotonic() < deadline_s:
                self._listen(timeout_s=0.01)
        for child in children:
            child.forget_process()
