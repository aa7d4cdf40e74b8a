"""The host: it keeps one live agent for each agent's folder in a folder, as those come, change and go."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from ...core.agent.folder import TOOLS, is_agent_folder
from ...core.errors import ConfigError, ZenrigError, unknown_name
from ...core.runtime.heeding import prepare_to_halt
from ...hal.secrets import hide
from ...nodes.hosted.node import HostedAgent
from ...nodes.hosted.residence import SKILLS, Character, read_character
from ...nodes.hosted.robot import RobotLink
from .contact import Contact
from .resident import Resident

POLL_S = 0.5
RETRY_S = 5.0  # after a crash, or a fault outside the folder
READ_S = 30.0  # for the files in tools/, which may import much
MAX_AGENTS = 32
WATCHED = ("prompt.*", "rules.*", "agent.*", f"{TOOLS}/*.py", f"{SKILLS}/*", f"{SKILLS}/*/*.md")

Stamp = frozenset[tuple[str, int, int]]


@dataclass
class _Seat:
    contact: Contact
    resident: Resident | None = None
    seen: Stamp | None = None  # at the last look
    read: Stamp | None = None
    error: str = ""
    retry_s: float | None = None


class AgentHost:
    """`folder` holds agents' folders, or is one. A folder with a fault keeps its last good version live."""

    def __init__(self, folder: Path, log: Callable[[str], object] = lambda _: None) -> None:
        self.folder, self._log = folder.resolve(), log
        self._seats: dict[str, _Seat] = {}
        self._closing, self._looking = threading.Event(), threading.Lock()
        self._watcher = threading.Thread(target=self._watch, name="agents", daemon=True)

    def __enter__(self) -> Self:
        prepare_to_halt()
        self.look(patiently=False)
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._watcher.join()
        for name in [*self._seats]:
            self._vacate(self._seats.pop(name))

    def contact(self, name: str) -> Contact:
        if (seat := self._seats.get(name)) is None:
            raise ConfigError(unknown_name("agent", name, [*self._seats]))
        if not seat.resident:
            raise ZenrigError(f"the agent {name} is not live: {seat.error or 'it is starting'}")
        return seat.contact

    def status(self) -> list[dict[str, Any]]:
        return [_status(name, seat) for name, seat in sorted(self._seats.items())]

    def look(self, *, patiently: bool = True) -> None:
        """With patience, a folder is read only once it has stood still for a look: a copy takes time."""
        with self._looking:
            found = agent_folders(self.folder) if self.folder.exists() or not patiently else {}
            for name in [name for name in self._seats if name not in found]:
                self._vacate(self._seats.pop(name))
                self._log(f"{name}: its folder is gone; its memory stays")
            for name, path in found.items():
                seat, stamp = self._seats.setdefault(name, _Seat(Contact(name))), _stamp(path)
                if seat.resident and seat.resident.crash:
                    self._fail(seat, seat.resident.crash, retry=True)
                    self._vacate(seat)
                due = seat.retry_s is not None and time.monotonic() >= seat.retry_s
                if due or (stamp != seat.read and (stamp == seat.seen or not patiently)):
                    seat.read, seat.retry_s = stamp, None
                    self._load(seat, path)
                seat.seen = stamp
            self._follow_robots()

    def _follow_robots(self) -> None:
        for seat in self._seats.values():
            if seat.resident:
                seat.resident.follow_robot()

    def _read(self, path: Path) -> Character:
        """The owner's code may never return, and a stop must meanwhile reach a robot that has restarted."""
        result, deadline_s = Future[Character](), time.monotonic() + READ_S

        def read() -> None:
            try:
                result.set_result(read_character(path))
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=read, name=f"reading {path.name}", daemon=True).start()
        while not wait([result], POLL_S).done:
            if self._closing.is_set() or time.monotonic() > deadline_s:
                raise ConfigError(f"{path / TOOLS}: importing its files did not end within {READ_S:g} s")
            self._follow_robots()
        return result.result()

    def _load(self, seat: _Seat, path: Path) -> None:
        name, old = seat.contact.name, seat.resident
        try:
            character = self._read(path)
        except (ZenrigError, OSError) as error:
            return self._fail(seat, f"{error}{'; the last good version stays live' * bool(old)}")
        before = old and old.character
        if old and before and before.settings == character.settings:
            old.rewrite(character)
            self._log(f"{name}: read its folder again")
        elif not old and sum(bool(one.resident) for one in self._seats.values()) >= MAX_AGENTS:
            return self._fail(seat, f"more than the limit of {MAX_AGENTS} agents", retry=True)
        else:
            self._vacate(seat)
            try:
                log = partial(self._log_for, name)
                seat.resident = Resident(character, seat.contact, self._post, log)
            except (ZenrigError, OSError) as error:
                return self._fail(seat, str(error), retry=True)
            self._log(f"{name}: {'restarted with its new settings' if old else 'live'}")
        seat.error = ""
        return None

    def _fail(self, seat: _Seat, error: str, *, retry: bool = False) -> None:
        if (error := hide(error)) != seat.error:
            self._log_for(seat.contact.name, error)
        seat.error, seat.retry_s = error, time.monotonic() + RETRY_S if retry else None

    def _log_for(self, name: str, text: str) -> None:
        self._log(hide(f"{name}: {text}"))

    def _vacate(self, seat: _Seat) -> None:
        resident, seat.resident = seat.resident, None
        if resident:
            resident.close()

    def _post(self, name: str, action: Callable[[HostedAgent], object]) -> bool:
        return name in (seats := dict(self._seats)) and seats[name].contact.post(action)

    def _watch(self) -> None:
        while not self._closing.wait(POLL_S):
            with suppress(OSError, ConfigError):  # a folder is being moved, so look again later
                self.look()


def agent_folders(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise ConfigError(f"{folder}: no such folder; `zenrig agents new NAME` makes an agent")
    if is_agent_folder(folder := folder.resolve()):
        return {folder.name: folder}
    return {path.name: path for path in sorted(folder.glob("[!._]*/")) if is_agent_folder(path)}


def _stamp(folder: Path) -> Stamp:
    stamp = set()
    for file in (file for pattern in WATCHED for file in folder.glob(pattern)):
        with suppress(OSError):
            status = file.stat()
            stamp.add((str(file), status.st_ctime_ns, status.st_size))
    return frozenset(stamp)


def summary(name: str, state: str, character: Character | None, error: str = "") -> dict[str, Any]:
    model, robot = (character.spec.model, character.settings.robot) if character else (None, None)
    idle = {"robot_up": False, "robot_held": "", "turns": 0, "warnings": []}
    return {"name": name, "state": state, "model": model, "robot": robot, "error": error, **idle}


def _status(name: str, seat: _Seat) -> dict[str, Any]:
    if (resident := seat.resident) is None or not getattr(resident.agent, "ready", False):
        return summary(name, "broken" if seat.error and not resident else "starting", None, seat.error)
    agent = resident.agent
    robot = agent.faculty(RobotLink)
    live = {"robot_up": robot.is_up, "robot_held": robot.hindrance * robot.is_up, "turns": len(agent.turns)}
    warnings = [*resident.troubles, *agent.warnings]
    return summary(name, "live", resident.character, seat.error) | live | {"warnings": warnings}
