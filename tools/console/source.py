"""What the panels read: a running stack, or a recording at some moment."""

import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError, SchemaError
from ...core.messages import topics
from ...core.messages.agent import Trace
from ...core.messages.goal import Goal, GoalStatus
from ...core.messages.topic import TABLE, M, Packet, Topic
from ...core.runtime.home import find_stack
from ...core.runtime.recording import read_setup
from ...core.runtime.setup import Setup
from ...core.skills.client import import_code, join_bus
from ...core.world import Site
from ..condition import Condition, condition_of
from ..tap import Heard, check
from ..timeline import Timeline, decode
from ..traffic import Traffic
from ..views.table_scene import TableScene

KEPT_MESSAGES = 1500  # of each topic: 30 s at 50 Hz
KEPT_EXITS = 50
LARGE_BYTES = 2**14  # of messages this large, only two are kept, or one more than there are cameras
STATUS_S = 0.5
KEPT_TASKS = 50
ACTIVITIES = (topics.ROUTE, topics.DOCK, topics.WEED_ROW, *topics.ERRANDS, topics.GO_TO, *topics.ARM_MOTIONS)
BRIEF = (topics.SAFETY, topics.JOINTS, topics.POSE, *(goal.status for goal in ACTIVITIES))

TaskKey = tuple[int, int]  # the run of the agent node, and the task's number


class Source(ABC):
    setup: Setup
    now_s: float
    start_s: float
    _site: tuple[Setup, Packet | None, Site] | None = None  # and what it was made from

    @property
    def site(self) -> Site:
        """The map as it is at this moment. It stays the same object until it changes."""
        entry = self.newest(topics.MAP.name)
        packet, known = entry and entry[1], self.setup.world.site
        if not self._site or self._site[0] is not self.setup or self._site[1] is not packet:
            update = self.latest(topics.MAP)
            self._site = self.setup, packet, update.site(known) if update else known
        return self._site[2]

    @property
    @abstractmethod
    def topics(self) -> list[str]: ...

    @abstractmethod
    def newest(self, name: str) -> tuple[float, Packet] | None:
        """A topic's last valid message, and when it came."""

    @abstractmethod
    def since(self, name: str, time_s: float) -> list[tuple[float, Packet]]: ...

    @abstractmethod
    def traces(self) -> dict[TaskKey, Trace]:
        """The last word on each of the newest tasks, the oldest first."""

    def latest(self, topic: Topic[M], within_s: float = float("inf")) -> M | None:
        entry = self.newest(topic.name)
        with suppress(SchemaError):
            return topic.decode(entry[1]) if entry and self.now_s - entry[0] <= within_s else None

    def condition(self) -> Condition:
        safety, joints = self.latest(topics.SAFETY, topics.SAFETY.stale_s), self.latest(topics.JOINTS, 1.0)
        return condition_of(safety, self.setup.robot.kind == "arm", joints)

    def table(self) -> TableScene:
        return TableScene(self.setup, self.latest, self.now_s)

    def under_way(self, goal: Goal[Any, Any]) -> GoalStatus[Any] | None:
        status = self.latest(goal.status, within_s=2.0)
        return status if status and status.state == "running" else None

    def recent(self, topic: Topic[M], duration_s: float) -> list[tuple[float, M]]:
        messages = []
        for time_s, packet in self.since(topic.name, self.now_s - duration_s):
            with suppress(SchemaError):
                messages.append((time_s, topic.decode(packet)))
        return messages


class Recorded(Source):
    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.setup = timeline, timeline.setup
        self.start_s = timeline.start_s
        self._traces: dict[TaskKey, Trace] = {}
        self._traced_s = -math.inf
        # It opens once there is a robot to show, and a map.
        wanted = (topics.POSE.name, topics.SAFETY.name, topics.JOINTS.name, topics.THINGS.name)
        firsts = (timeline.between(name, self.start_s, self.start_s + 5)[:1] for name in wanted)
        self.now_s = max((first[0].time_s for first in firsts if first), default=self.start_s)
        for stored in timeline.between(topics.MAP.name, self.start_s, self.start_s + 5):
            if self.setup.mapping and (update := decode(topics.MAP, stored)) and update.floor_m2:
                self.now_s = max(self.now_s, stored.time_s)
                break

    @property
    def topics(self) -> list[str]:
        return self.timeline.topics

    def newest(self, name: str) -> tuple[float, Packet] | None:
        stored = self.timeline.at(name, self.now_s)
        return stored and (stored.time_s, stored.packet)

    def since(self, name: str, time_s: float) -> list[tuple[float, Packet]]:
        return [(stored.time_s, stored.packet) for stored in self.timeline.between(name, time_s, self.now_s)]

    def traces(self) -> dict[TaskKey, Trace]:
        if self.now_s < self._traced_s:
            self._traces, self._traced_s = {}, -math.inf
        for stored in self.timeline.between(
            topics.TRACE.name, math.nextafter(self._traced_s, math.inf), self.now_s
        ):
            if trace := decode(topics.TRACE, stored):
                _note(trace, self._traces)
            self._traced_s = stored.time_s
        return self._traces


class Running(Source):
    """It subscribes as a node does, so a slow console loses messages and delays no one."""

    def __init__(self, name: str, *, brief: bool = False) -> None:
        self.folder, self.status = find_stack(name)
        import_code(self.status)
        self.setup = read_setup(Path(self.status["setup"]))[0]
        self.alive = True
        self.now_s = self.start_s = self._status_s = time.monotonic()
        self.traffic: dict[str, Traffic] = {}
        self.exits: dict[tuple[float, str], str] = {}  # how a node ended, by time and name
        self._traces: dict[TaskKey, Trace] = {}
        self._heard: dict[str, deque[Heard]] = {}
        self._bus = join_bus(self.folder)[0]
        self._kept_large = max(2, 1 + len(self.setup.robot.cameras))
        self._listening: set[str] = set()
        self._listen(BRIEF if brief else TABLE.values())

    @property
    def nature(self) -> str:
        """With the role, if it is attached from other machines."""
        role = self.status.get("role")
        return ("simulated" if self.setup.robot.simulated else "live") + (f" · as {role}" if role else "")

    def hear_everything(self) -> None:
        self._listen(TABLE.values())

    def _listen(self, wanted: Iterable[Topic[Any]]) -> None:
        for topic in [topic for topic in wanted if topic.name not in self._listening]:
            self._listening.add(topic.name)
            self._bus.listen(topic, depth=self._kept_large if topic.priority == "bulk" else 256)

    @property
    def topics(self) -> list[str]:
        return sorted(self._heard)

    def newest(self, name: str) -> tuple[float, Packet] | None:
        return (self._heard[name][-1].time_s, self._heard[name][-1].packet) if name in self._heard else None

    def since(self, name: str, time_s: float) -> list[tuple[float, Packet]]:
        return [(heard.time_s, heard.packet) for heard in self._heard.get(name, ()) if heard.time_s >= time_s]

    def traces(self) -> dict[TaskKey, Trace]:
        return self._traces

    def update(self) -> None:
        self.now_s = time.monotonic()
        for _, name, sample in self._bus.take():
            if packet := self._bus.unpack(name, sample):
                self._keep(check(self.now_s, name, packet))
        if self.now_s > self._status_s + STATUS_S:
            self._status_s = self.now_s
            self._read_status()

    def close(self) -> None:
        self._bus.close()

    def _keep(self, heard: Heard) -> None:
        if isinstance(heard.message, Trace):
            _note(heard.message, self._traces)
        if heard.message:
            # Messages are taken in batches. Their stamps tell better when they came.
            stamp_s = heard.message.stamp_s
            heard = heard._replace(time_s=stamp_s) if 0 < stamp_s < heard.time_s else heard
            kept = self._heard.setdefault(heard.topic, deque(maxlen=KEPT_MESSAGES))
            is_large = len(heard.packet.payload) + len(heard.packet.attachment) > LARGE_BYTES
            while is_large and len(kept) >= self._kept_large:
                kept.popleft()
            kept.append(heard._replace(message=None))
        traffic = self.traffic.setdefault(heard.topic, Traffic())
        traffic.add(heard, trust_stamps=True)
        if TABLE[heard.topic].priority == "bulk":  # the console skips frames by design; nodes count their own
            traffic.drops = 0

    def _read_status(self) -> None:
        status: dict[str, Any] | None = self.folder.read_status()
        self.alive = status is not None and status["pid"] == self.status["pid"]
        if status and self.alive:
            if status["setup"] != self.status["setup"]:
                with suppress(ConfigError):
                    self.setup = read_setup(Path(status["setup"]))[0]
                self._traces = {}  # a new agent counts from the start
                if not self.setup.mapping:  # its places are in the world now, or were deleted
                    self._heard.pop(topics.MAP.name, None)
            self.status = status
            for node in (node for node in status["nodes"] if node["last_exit"]):
                self.exits[node["last_exit"]["at_s"], node["name"]] = node["last_exit"]["reason"]
            self.exits = dict(sorted(self.exits.items())[-KEPT_EXITS:])


def _note(trace: Trace, traces: dict[TaskKey, Trace]) -> None:
    traces[trace.sender[1] if trace.sender else 0, trace.task] = trace
    if len(traces) > KEPT_TASKS:
        del traces[next(iter(traces))]
