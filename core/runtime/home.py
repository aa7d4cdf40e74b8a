"""Where zenrig keeps its state, and how a running stack is found there."""

import fcntl
import json
import os
import shutil
import signal
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from ..builtin import check_name
from ..errors import ConfigError, ZenrigError, unknown_name
from ..files import is_locked, set_room_aside, try_lock, write_atomically

STATUS_ROOM_BYTES = 2**16


def home() -> Path:
    return (
        Path(os.environ.get("ZENRIG_HOME") or platformdirs.user_state_path("zenrig")).expanduser().absolute()
    )


@dataclass(frozen=True)
class RunFolder:
    """A stack runs while its lock is held. The kernel lets go of that, so no crash leaves a stale claim."""

    name: str

    def __post_init__(self) -> None:
        check_name(self.name)

    @property
    def path(self) -> Path:
        return home() / "run" / self.name

    @property
    def scratch(self) -> Path:
        """Sockets and short-lived state. A socket's path holds about 100 bytes, so this lies apart."""
        return (self.path / "scratch").resolve()

    def claim(self) -> int:
        """Take the lock and clear what an earlier run left. Closing the descriptor ends the claim."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(self.path / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        deadline_s = time.monotonic() + 3.0  # the nodes of a killed supervisor take a moment to go
        while not try_lock(lock, fcntl.LOCK_EX):
            if time.monotonic() > deadline_s:
                os.close(lock)
                raise ZenrigError(f"{self.name} is already running; use `zenrig down`, or another --name")
            time.sleep(0.02)
        self.clear()
        try:  # without a status no command finds the stack, not even `zenrig estop`
            set_room_aside(self.path / "status.json", STATUS_ROOM_BYTES)
        except OSError as error:
            os.close(lock)
            raise ZenrigError(f"{self.path}: can't keep the stack's status: {error.strerror}") from None
        scratch = tempfile.mkdtemp(prefix="zenrig-", dir="/tmp")
        (self.path / "scratch").symlink_to(scratch)
        return lock

    def clear(self) -> None:
        (self.path / "status.json").unlink(missing_ok=True)
        if self.scratch.name.startswith("zenrig-"):
            shutil.rmtree(self.scratch, ignore_errors=True)
        (self.path / "scratch").unlink(missing_ok=True)

    def is_running(self) -> bool:
        return is_locked(self.path / "lock")

    def write_status(self, status: dict[str, Any]) -> None:
        document = {"name": self.name, "pid": os.getpid(), "updated_s": time.monotonic(), **status}
        write_atomically(self.path / "status.json", json.dumps(document).encode(), durable=False)

    def read_status(self) -> dict[str, Any] | None:
        """None unless the stack runs."""
        try:
            return json.loads((self.path / "status.json").read_bytes()) if self.is_running() else None
        except FileNotFoundError:
            return None


def edited_worlds() -> Path:
    """Edits to worlds whose own files can't take them."""
    return home() / "worlds"


def edited_robots() -> Path:
    """The same for robots."""
    return home() / "robots"


def reload_world(folder: RunFolder) -> None:
    """Have a stack restart its nodes in its world as the file is now, and wait until they are ready."""
    before = find_stack(folder.name)[1]
    os.kill(before["pid"], signal.SIGUSR1)
    deadline_s = time.monotonic() + 60
    while time.monotonic() < deadline_s:
        status = find_stack(folder.name)[1]
        if status["reloads"] > before["reloads"] and status["reload_error"]:
            raise ConfigError(status["reload_error"])
        if status["reloads"] > before["reloads"] and all(n["state"] == "ready" for n in status["nodes"]):
            return
        time.sleep(0.02)
    raise ZenrigError("the nodes are not ready after the reload; see `zenrig status`")


def state_folder(robot: str, *, simulated: bool, stack: str | None = None) -> Path:
    """What a robot's nodes remember for good. A simulation under another name has its own."""
    suffix = "" if stack in (None, robot) else f"-{stack}"
    return home() / "robots" / robot / (f"simulation{suffix}" if simulated else "hardware")


def agent_state(name: str) -> Path:
    """What a hosted agent keeps."""
    check_name(name)
    return home() / "agents" / name


def agent_store(name: str) -> Path:
    return agent_state(name) / "agent.sqlite"


def find_agent_store(name: str | None) -> Path:
    """That agent's, or the only one's, whether or not it runs and also once its folder is gone."""
    sample = agent_store("any")
    files = {file.parent.name: file for file in sample.parents[1].glob(f"*/{sample.name}")}
    if not files:
        raise ConfigError("no agent has been hosted yet; see `zenrig agents serve`")
    if name is None and len(files) > 1:
        raise ConfigError(f"name the agent: {', '.join(sorted(files))}")
    if name is not None and name not in files:
        raise ConfigError(unknown_name("agent", name, files))
    return files[name or next(iter(files))]


def claim_hardware(state: Path) -> int:
    """Only one stack may own a real robot, whatever its --name. Closing the descriptor ends the claim."""
    state.mkdir(parents=True, exist_ok=True)
    lock = os.open(state / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    if not try_lock(lock, fcntl.LOCK_EX):
        os.close(lock)
        raise ZenrigError(
            f"another stack already owns the hardware of {state.parent.name}; use `zenrig down`"
        )
    return lock


def running_stacks(*, replays: bool = False) -> dict[str, dict[str, Any]]:
    """The status of each running stack, by name."""
    names = sorted(path.parent.name for path in home().glob("run/*/status.json"))
    found = {name: RunFolder(name).read_status() for name in names}
    return {
        name: status for name, status in found.items() if status and (replays or not status.get("replay"))
    }


def find_stack(name: str | None, *, replays: bool = False) -> tuple[RunFolder, dict[str, Any]]:
    """The stack of that name, or the only one that runs."""
    stacks = running_stacks(replays=replays)
    if name is not None:
        RunFolder(name)
    if not stacks:
        raise ZenrigError("no stack is running; start one with `zenrig up`")
    if name is None and len(stacks) > 1:
        raise ConfigError(f"several stacks are running; pick one with --name: {', '.join(stacks)}")
    name = name or next(iter(stacks))
    if name not in stacks:
        raise ZenrigError(unknown_name("running stack", name, stacks))
    return RunFolder(name), stacks[name]


def network_troubles(status: dict[str, Any]) -> list[str]:
    """What is wrong with the network, in words."""
    causes = [host["cause"] for host in status.get("hosts", ()) if host["cause"]]
    trouble = status.get("network", {}).get("trouble")
    return list(dict.fromkeys(causes)) or ([trouble] if trouble else [])
