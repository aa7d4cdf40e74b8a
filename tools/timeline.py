"""A recording held in memory, so that any moment of it can be looked up at once."""

import math
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ..core.messages import topics
from ..core.messages.topic import M, Topic
from ..core.runtime.events import Kind, Watcher, read_events
from ..core.runtime.events import decode as decode
from ..core.runtime.holes import Span, holes
from ..core.runtime.logfile import Stored
from ..core.runtime.recording import read_messages, read_setup
from ..core.runtime.setup import Setup
from ..core.world import Site

MAX_BYTES = 250 * 10**6
OVERHEAD_BYTES = 480  # of the Python objects round one packet, and the gaps that thinning leaves

_time_of = attrgetter("time_s")
_RUNNING = re.compile(rb'"state": ?"(running|paused)"')


class Event(NamedTuple):
    time_s: float
    kind: Kind
    text: str


@dataclass(frozen=True, eq=False)
class Timeline:
    setup: Setup
    zero_s: float  # from which times are counted, as in `zenrig why`; live, before the first message
    start_s: float
    end_s: float
    topics: list[str]
    events: list[Event]
    holes: list[Span]  # the times that the disk cap has dropped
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

    def hole_at(self, time_s: float) -> Span | None:
        return next((hole for hole in self.holes if hole.from_s <= time_s < hole.to_s), None)

    def after(self, time_s: float, duration_s: float) -> float:
        """The time when so much more of what is kept has passed."""
        for from_s, to_s in self.holes:
            if time_s < to_s and time_s + duration_s >= from_s:
                time_s, duration_s = to_s, duration_s - max(from_s - time_s, 0.0)
        return time_s + duration_s

    @property
    def kept_s(self) -> float:
        return max(self.end_s - self.start_s - sum(hole.to_s - hole.from_s for hole in self.holes), 0.0)

    def site_at(self, time_s: float) -> Site:
        """The map as the robot had it then."""
        update, known = decode(topics.MAP, self.at(topics.MAP.name, time_s)), self.setup.world.site
        return update.site(known) if update else known


def load_timeline(path: Path, max_bytes: int = MAX_BYTES) -> Timeline:
    """Read a recording's folder, as far as it has been written.

    Past `max_bytes` the largest streams are thinned evenly. Logs, paths, goal results and changes of state
    are always kept.
    """
    setup, manifest = read_setup(path)
    damage: list[str] = []
    tracks: dict[str, _Track] = {}
    watcher, size = Watcher(), 0
    for stored in read_messages(path, damage):
        track = tracks.get(stored.topic) or tracks.setdefault(stored.topic, _Track())
        size += track.add(stored, essential=watcher.see(stored) or _is_essential(stored))
        if size > max_bytes:
            size -= max(tracks.values(), key=attrgetter("size")).thin()
    messages = {topic: track.messages() for topic, track in tracks.items()}
    dropped = [
        Span(max(from_s, manifest.started_s), to_s) for from_s, to_s in holes(path, manifest.first_lives)
    ]
    first_s = min((stream[0].time_s for stream in messages.values()), default=0.0)
    start_s = min(first_s, dropped[0].from_s) if dropped else first_s
    events = read_events(path) or watcher.take()  # the notes know more, if they were copied too
    return Timeline(
        setup,
        zero_s=manifest.started_s or start_s,
        start_s=start_s,
        end_s=max((stream[-1].time_s for stream in messages.values()), default=0.0),
        topics=sorted(messages),
        events=[Event(each.time_s, each.kind, each.text) for each in events if each.kind != "cleared"],
        holes=dropped,
        damage=damage,
        _messages=messages,
    )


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


def _is_essential(stored: Stored) -> bool:
    if stored.topic == topics.TRACE.name:
        return _RUNNING.search(stored.packet.payload) is None
    return stored.topic in (topics.LOG.name, topics.PATH.name)
