"""The gateway of a machine that runs nodes. Its supervisor keeps it running."""

import base64
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import zenoh
from pydantic_core import to_json

from ..errors import ConfigError
from ..files import set_room_aside, write_atomically
from ..messages import topics
from ..messages.goal import Goal
from ..messages.topic import TABLE, Topic
from ..robot import Robot
from ..runtime.home import STATUS_ROOM_BYTES, RunFolder, network_troubles
from ..runtime.recording import read_setup
from .certificate import Certificate
from .clock import shifted
from .gateway import BEAT_KEY, SETUP_KEY, Gateway
from .roster import FILE, LOST_S, SETUP_FILES, Roster, Summary, fingerprint
from .routes import Route, sender_in


class HostGateway(Gateway):
    def __init__(
        self, folder: RunFolder, certificate: Certificate, robot: Robot, say: Callable[[str, str], object]
    ) -> None:
        self._say = say
        super().__init__(folder, certificate, Roster(robot.on_host, time.monotonic(), robot))
        self._own_routes = [Route.of(TABLE[name]) for name in sorted({*TABLE} - _built_in_topics())]
        self._nodes: list[dict[str, Any]] = []
        self._setup_path, self._setup, self._run = "", b"", ""
        self._told: list[str] | None = None
        with suppress(OSError):
            set_room_aside(folder.scratch / FILE, STATUS_ROOM_BYTES)

    def joined(self, session: zenoh.Session) -> None:
        self.declared.append(session.declare_queryable(self.link.key("*/*"), self._answer_with_latched))
        if self.roster.own == self.roster.first:
            self.declared.append(session.declare_queryable(self.link.key(SETUP_KEY), self._answer_with_setup))

    def serves(self, goal: str) -> bool:
        """A node that has yet to say what it serves may serve anything."""
        return any(f"{goal}_status" in node.get("outputs", [f"{goal}_status"]) for node in self._nodes)

    def is_isolated(self) -> bool:
        roster = self.roster
        return roster.own != roster.first and (
            roster.first not in roster.beats or roster.differs(roster.first)
        )

    def beat(self, now_s: float) -> None:
        status, report = self.folder.read_status(), self.report(now_s)
        with suppress(OSError):
            content = to_json(report | {"updated_s": now_s})
            write_atomically(self.folder.scratch / FILE, content, durable=False)
        self._tell(report, now_s)
        if not status:
            return
        self._nodes = [node for node in status["nodes"] if node["host"] == self.roster.own]
        if status["setup"] != self._setup_path:
            self._load_setup(status["setup"])
        if self.link.session and self.link.usable and self._run:
            latched = {} if self.is_isolated() else self.latched
            beat = {
                "version": 1,
                "stamp_s": now_s,
                "host": self.roster.own,
                "run": self._run,
                "fingerprint": self.roster.fingerprint,
                "status": {key: status[key] for key in Summary.model_fields},
                "nodes": self._nodes,
                "routes": self._own_routes,
                "latched": {
                    name: sender for name, (data, _) in latched.items() if (sender := sender_in(data))
                },
            }
            payload = to_json(shifted(beat, self.link.offset.value_s))
            key, drop = self.link.key(f"{BEAT_KEY}/{self.roster.own}"), zenoh.CongestionControl.DROP
            self.link.session.put(key, payload, congestion_control=drop)

    def _tell(self, report: dict[str, Any], now_s: float) -> None:
        """Only of changes, and not of how long a silence has lasted."""
        troubles = network_troubles(report)
        gist = [trouble.partition(": it was last heard")[0] for trouble in troubles]
        if gist != self._told and (not troubles or now_s > self.roster.began_s + 2 * LOST_S):
            self._told, others = gist, ", ".join(self.roster.others)
            for trouble in troubles:
                self._say("warning", trouble)
            if not troubles:
                self._say("info", f"linked to {others}" if others else f"at {self.link.certificate.address}")

    def _load_setup(self, path: str) -> None:
        with suppress(ConfigError, OSError):
            folder, run = Path(path), secrets.token_hex(8)
            self.roster.fingerprint = fingerprint(read_setup(folder)[0])
            present = (folder / name for name in SETUP_FILES if (folder / name).exists())
            files = {file.name: base64.b64encode(file.read_bytes()).decode() for file in present}
            self._setup = to_json({"version": 1, "run": run, "files": files})
            self._setup_path, self._run = path, run

    def _answer_with_setup(self, query: zenoh.Query) -> None:
        with query:
            if self._setup:
                query.reply(self.link.key(SETUP_KEY), self._setup)

    def _answer_with_latched(self, query: zenoh.Query) -> None:
        with query:
            for name, (data, packet) in tuple(self.latched.items()):
                if query.key_expr.intersects(key := self.link.key(name)) and not self.is_isolated():
                    payload, attachment = self.outgoing(name, data, packet)
                    query.reply(key, payload, attachment=bytes(attachment) or None)


def _built_in_topics() -> set[str]:
    table = vars(topics).values()
    goals = (topic for goal in table if isinstance(goal, Goal) for topic in (goal.requests, goal.status))
    return {topic.name for topic in (*table, *goals) if isinstance(topic, Topic)}
