"""A recording held in memory, so that any moment of it can be looked up at once."""

import heapq
import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

from ..core.errors import ConfigError, SchemaError
from ..core.messages import topics
from ..core.messages.topic import TABLE, M, Topic
from ..core.runtime.logfile import Stored, read_log_file
from ..core.runtime.recording import journals, read_setup
from ..core.runtime.setup import Setup
from ..core.safety.history import WAITING
from ..core.world import Site

MAX_BYTES = 250 * 10**6
OVERHEAD_BYTES = 480  # of the Python objects round one packet, and the gaps that thinning leaves
REPEAT_S = 2.0  # a stop that returns sooner is the same stop
START_UP_S = 10.0  # a gate that waits longer for its first readings has a fault

Kind = Literal["stop", "latch", "failure", "lost", "contact", "restart"]

_time_of = attrgetter("time_s")
# The fast streams are searched, since decoding them would double the time to load.
_STATE = re.compile(rb'"state": ?"(\w+)"')
_CONTACTS = re.compile(rb'"contacts": ?(\d{1,16})')


class Event(NamedTuple):
    time_s: float
    kind: Kind
    text: str


@dataclass(frozen=True, eq=False)
class Timeline:
    setup: Setup
    start_s: float
    end_s: float
    topics: list[str]
    events: list[Event]
    damage: list[str]  # the files that could not be read to their end, each with the cause
    _messages: dict[str, list[Stored]] = field(repr=False)

    def at(self, topic: str, time_s: float) -> Stored | None:
        """The last message at or before this time."""
        messages = self._messages.get(topic, [])
        index = bisect_right(messages, time_s, key=_time_of)
        return messages[index - 1] if index else None

    def latest(self, time_s: float, topic: Topic[M], within_s: float = math.inf) -> M | None:
        stored = self.at(topic.name, time_s)
        return decode(topic, stored) if stored and time_s - stored.time_s <= within_s else None

    def between(self, topic: str, from_s: float, to_s: float) -> list[Stored]:
        """The messages from one time to the other, both included."""
        messages = self._messages.get(topic, [])
        first, end = bisect_left(messages, from_s, key=_time_of), bisect_right(messages, to_s, key=_time_of)
        return messages[first:end]

    def site_at(self, time_s: float) -> Site:
        """The map as the robot had it then."""
        update, known = decode(topics.MAP, self.at(topics.MAP.name, time_s)), self.setup.world.site
        return update.site(known) if update else known


def decode(topic: Topic[M], stored: Stored | None) -> M | None:
    """The message, or None if there is none or it is not valid."""
    try:
        return stored and topic.decode(stored.packet)
    except SchemaError:
        return None


def load_timeline(path: Path, max_bytes: int = MAX_BYTES) -> Timeline:
    """Read a recording's folder, as far as it has been written.

    Past `max_bytes` the largest streams are thinned evenly. Logs, paths, goal results and changes of state
    are always kept.
    """
    setup, _ = read_setup(path)
    damage: list[str] = []
    tracks: dict[str, _Track] = {}
    watcher, size = _Watcher(), 0
    for stored in salvage_messages(path, damage):
        track = tracks.get(stored.topic) or tracks.setdefault(stored.topic, _Track())
        size += track.add(stored, essential=watcher.is_news(stored))
        if size > max_bytes:
            size -= max(tracks.values(), key=attrgetter("size")).thin()
    messages = {topic: track.messages() for topic, track in tracks.items()}
    return Timeline(
        setup,
        start_s=min((stream[0].time_s for stream in messages.values()), default=0.0),
        end_s=max((stream[-1].time_s for stream in messages.values()), default=0.0),
        topics=sorted(messages),
        events=sorted([*watcher.events, *_restarts(path)], key=_time_of),
        damage=damage,
        _messages=messages,
    )


def salvage_messages(folder: Path, damage: list[str]) -> Iterator[Stored]:
    """Every readable message once, in time order. A damaged or vanished file is noted in `damage`."""

    def read(segments: list[Path]) -> Iterator[Stored]:
        for segment in segments:
            try:
                yield from (stored for stored in read_log_file(segment) if stored.role in ("output", "input"))
            except ConfigError as error:
                damage.append(str(error))

    recent: dict[tuple[str, bytes], None] = {}  # each consumer has its own copy of a client's message
    for stored in heapq.merge(*map(read, journals(folder).values()), key=_time_of):
        if stored.role == "input":
            if (key := (stored.topic, stored.packet.payload)) in recent:
                continue
            recent[key] = None
            if len(recent) > 1000:
                del recent[next(iter(recent))]
        yield stored


class _Track:
    """One topic's essential messages, every `stride`th of the others, and the last one."""

    def __init__(self) -> None:
        self.size = 0  # of the sample
        self._essential: list[tuple[int, Stored]] = []
        self._sample: list[tuple[int, Stored]] = []
        self._last: list[tuple[int, Stored]] = []
        self._stride, self._count, self._ordinary = 1, 0, 0

    def add(self, stored: Stored, essential: bool) -> int:
        """The bytes that this adds to the sample."""
        numbered, self._last = (self._count, stored), []
        self._count += 1
        if essential:
            self._essential.append(numbered)
            return 0
        self._ordinary += 1
        if (self._ordinary - 1) % self._stride:
            self._last = [numbered]
            return 0
        self._sample.append(numbered)
        self.size += (size := _size_of(stored))
        return size

    def thin(self) -> int:
        """Halve the rate, of the past and of what is to come. Returns the bytes freed."""
        if not self._last and self._sample[-1][0] == self._count - 1 and len(self._sample) % 2 == 0:
            self._last = self._sample[-1:]
        freed = sum(_size_of(stored) for _, stored in self._sample[1::2])
        self._sample, self._stride, self.size = self._sample[::2], 2 * self._stride, self.size - freed
        return freed

    def messages(self) -> list[Stored]:
        in_order = sorted(self._essential + self._sample + self._last)
        return sorted((stored for _, stored in in_order), key=_time_of)


def _size_of(stored: Stored) -> int:
    return OVERHEAD_BYTES + len(stored.packet.payload) + len(stored.packet.attachment)


class _Watcher:
    """Follows the states that the messages report, and notes the events among their changes."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._safety: object = None
        self._latch: object = None
        self._in_force_s: dict[str, float] = {}  # when each rule last stopped the robot
        self._rule = ""
        self._rule_since_s = 0.0
        self._localization = b""
        self._contacts = 0
        self._results: set[tuple[str, str, str, str]] = set()
        self._judges = {
            topics.LOG.name: lambda _: True,
            topics.PATH.name: lambda _: True,
            topics.TRACE.name: _ends_a_task,
            topics.SAFETY.name: self._safety_changed,
            topics.POSE.name: self._localization_changed,
            topics.SIM_STATE.name: self._touched,
            topics.SIM_ARM.name: self._touched,
        }

    def is_news(self, stored: Stored) -> bool:
        judge = self._judges.get(stored.topic)
        return judge(stored) if judge else stored.topic.endswith("_status") and self._goal_ended(stored)

    def _note(self, stored: Stored, kind: Kind, text: str) -> None:
        self.events.append(Event(stored.time_s, kind, text))

    def _safety_changed(self, stored: Stored) -> bool:
        if not (status := decode(topics.SAFETY, stored)):
            return False
        held, latch, now_s = status.intervention, status.latch, stored.time_s
        if latch and (latch.rule, latch.cause) != self._latch:
            self._note(stored, "latch", f"Latched: {latch.cause}")
        self._latch = latch and (latch.rule, latch.cause)

        rule = held.rule if held and held.action == "stop" else ""
        if rule != self._rule:
            self._rule, self._rule_since_s = rule, now_s
        if held and rule and (rule not in WAITING or now_s - self._rule_since_s > START_UP_S):
            if self._in_force_s.get(rule, -math.inf) < self._rule_since_s - REPEAT_S:
                self._note(stored, "stop", f"Stopped: {held.cause}")
            self._in_force_s[rule] = now_s

        before = self._safety
        self._safety = (held and (held.rule, held.action, held.cause), latch, status.commanded_by)
        return self._safety != before

    def _localization_changed(self, stored: Stored) -> bool:
        found = _STATE.search(stored.packet.payload)
        if not found or found[1] == self._localization or not decode(topics.POSE, stored):
            return False
        self._localization = found[1]
        if found[1] == b"lost":
            self._note(stored, "lost", "Lost: the scans do not fit the map here")
        return True

    def _touched(self, stored: Stored) -> bool:
        found = _CONTACTS.search(stored.packet.payload)
        if not found or int(found[1]) == self._contacts or not (truth := decode(TABLE[stored.topic], stored)):
            return False
        if int(found[1]) > self._contacts:
            what = getattr(truth, "last_contact", "")
            self._note(stored, "contact", f"Contact: {what}" if what else "The robot touched something")
        self._contacts = int(found[1])
        return True

    def _goal_ended(self, stored: Stored) -> bool:
        """Read as plain JSON, since the goals of a user's nodes are not in the topic table."""
        try:
            status = json.loads(stored.packet.payload)
            state, text = status["state"], str(status.get("text", ""))
            result = (stored.topic, str(status["id"]), str(state), text)
        except (ValueError, KeyError, TypeError, RecursionError):
            return False
        if state not in ("succeeded", "failed"):
            return False
        if state == "failed" and result not in self._results and not status.get("interrupted"):
            goal = stored.topic.partition("/")[2].removesuffix("_status")
            self._note(stored, "failure", f"The {goal} goal failed: {text[:4000] or 'no reason was given'}")
        self._results.add(result)
        return True


def _ends_a_task(stored: Stored) -> bool:
    found = _STATE.search(stored.packet.payload)
    return found is not None and found[1] not in (b"running", b"paused")


def _restarts(folder: Path) -> Iterator[Event]:
    for (node, incarnation), segments in journals(folder).items():
        if not incarnation:
            continue
        with suppress(ConfigError, StopIteration, ValueError, LookupError, TypeError):
            batch = next(stored for stored in read_log_file(segments[0]) if stored.role == "steps")
            steps = json.loads(batch.packet.payload)
            if steps["first"] == 0:
                yield Event(float(steps["steps"][0][0]), "restart", f"The {node} node restarted")
