"""Which hosts are heard, what runs on them, and how that shows in the status."""

import hashlib
import math
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Annotated, Any, Literal

from pydantic import Field

from ..devices import Name
from ..learned.store import REHEARSER
from ..messages.learned import MAX_LEARNED, Card
from ..messages.message import Record, Sender, Text
from ..robot import Kind, Robot
from ..runtime.child import Child
from ..runtime.home import network_troubles
from ..runtime.recording import MANIFEST, URDF
from ..runtime.setup import Setup
from .routes import Route, TopicName

FILE = "hosts.json"
BEAT_S = 0.25
QUIET_S = 0.5  # of silence, from which a new goal waits
LOST_S = 1.5  # from which it fails. Its last request is stale by then, so it can't run after all.
SETUP_FILES = (MANIFEST, URDF, "map.npz")


class Summary(Record):
    """The part of a host's status that means the same on another machine."""

    robot: Name
    world: Text
    simulated: bool
    kind: Kind
    skills: tuple[Text, ...]
    learned: Annotated[tuple[Card, ...], Field(max_length=MAX_LEARNED)] = ()


class Exit(Record):
    reason: Text
    at_s: float


class NodeReport(Record, extra="allow"):
    name: Name
    state: Text
    restarts: int
    drops: int
    schema_errors: int
    last_exit: Exit | None
    troubles: dict[str, Text] = Field(default_factory=dict)
    outputs: tuple[str, ...] = ()


class Beat(Record):
    """A host's heartbeat, on `ROBOT/net/beat/HOST`."""

    version: Literal[1]
    stamp_s: float
    host: Name
    run: Text  # new when its gateway or its world is
    fingerprint: Text
    status: Summary
    nodes: Annotated[tuple[NodeReport, ...], Field(max_length=64)]
    routes: Annotated[tuple[Route, ...], Field(max_length=256)]  # of the robot's own topics
    latched: dict[TopicName, Sender]  # the last of each that it sent


def fingerprint(setup: Setup) -> str:
    """Of what hosts must agree on. Paths, drivers' settings and learned skills may differ."""
    robot, site = setup.robot, setup.world.site
    facts = (
        version("zenrig"),
        robot.model_dump_json(include={"body", "safety", "hosts", "emulated"}),
        robot.base.model_dump_json(exclude={"driver", "params", "emulator"}),
        robot.lidar.model_dump_json(exclude={"driver", "params", "emulator"}),
        [name for name, spec in robot.nodes.items() if spec.enabled and name != REHEARSER],
        (setup.initial_pose, setup.mapping, site.grid.resolution_m, site.grid.map_from_grid),
        site.landmarks.model_dump_json(),
    )
    return hashlib.sha256(repr(facts).encode() + site.grid.cells.tobytes() + setup.urdf).hexdigest()[:16]


@dataclass
class Roster:
    """Times are on this machine's clock. A late heartbeat counts from when it was sent."""

    own: str | None  # None: a visitor's
    began_s: float
    robot: Robot | None = None  # a visitor learns it from the first host
    fingerprint: str = ""
    link_trouble: str = ""
    beats: dict[str, Beat] = field(default_factory=dict)
    twin_s: float = -math.inf  # when another machine last used this host's name

    @property
    def others(self) -> list[str]:
        return [name for name in (self.robot.hosts if self.robot else ()) if name != self.own]

    @property
    def first(self) -> str:
        """The host that is the robot itself; '' until a visitor knows."""
        return next(iter(self.robot.hosts if self.robot else ()), "")

    def hear(self, beat: Beat) -> None:
        if beat.host == self.own:
            self.twin_s = beat.stamp_s
        elif beat.host in self.others:
            self.beats[beat.host] = beat

    def silent_s(self, host: str, now_s: float) -> float:
        return now_s - self.beats[host].stamp_s if host in self.beats else math.inf

    def differs(self, host: str) -> bool:
        """One host plans round keep-outs that the other lacks, say."""
        wanted = self.fingerprint or (self.first in self.beats and self.beats[self.first].fingerprint)
        return bool(wanted) and host in self.beats and self.beats[host].fingerprint != wanted

    def cause(self, host: str, now_s: float) -> str:
        """Why that host can't be used, or ''."""
        if (silent_s := self.silent_s(host, now_s)) > LOST_S:
            if host in self.beats:
                silence = f"host {host} is lost: it was last heard {silent_s:.0f} s ago"
                return f"{silence}; {self.link_trouble}" if self.link_trouble else silence
            advice = self.link_trouble or f"run `zenrig up` with `--host {host}` there"
            return f"host {host} has not joined: {advice}"
        if self.differs(host):
            what = "robot file, map, start or version of zenrig"
            return f"host {host} has another {what} than {self.own or self.first}; start both with the same"
        if now_s - self.twin_s < LOST_S:
            return f"another machine also runs as {self.own}; stop it, or give its robot another name"
        return ""

    def hosts_for(self, output: str) -> list[str]:
        """Those that publish a topic or, if none is known to, that have yet to say."""
        known = [host for host, beat in self.beats.items() if any(output in n.outputs for n in beat.nodes)]
        return known or [host for host in self.others if host not in self.beats]

    def describe(self, now_s: float) -> dict[str, Any]:
        hosts, nodes = [], []
        for host in self.others:
            cause, beat = self.cause(host, now_s), self.beats.get(host)
            hosts.append({"name": host, "state": "lost" if cause else "linked", "cause": cause})
            placed = self.robot.nodes_on(host) if self.robot else []
            theirs = [n.model_dump() for n in beat.nodes] if beat else [Child(n).describe() for n in placed]
            nodes += [n | {"host": host, "pid": None} | ({"state": "lost"} if cause else {}) for n in theirs]
        return {"hosts": hosts, "nodes": nodes}


def merged(status: dict[str, Any], report: dict[str, Any]) -> dict[str, Any]:
    nodes = [*status["nodes"], *report["nodes"]]
    troubles = {device: cause for node in nodes for device, cause in node.get("troubles", {}).items()}
    ready = all(node["state"] == "ready" for node in nodes) and not (troubles or network_troubles(report))
    return status | report | {"nodes": nodes, "troubles": troubles, "ready": ready}
