"""An agent's `events.yaml`, and how far each event has been dealt with. Every method blocks."""

import math
from pathlib import Path
from typing import Any

import tzlocal

from ..core.errors import ConfigError
from ..core.files import read_bytes, write_atomically
from ..core.inputs import namesake
from ..core.messages.message import Record
from ..core.plans.events import (
    EVENTS,
    MAX_BYTES,
    Events,
    Mark,
    current,
    document_of,
    fall_due,
    next_due_s,
)
from ..core.plans.timing import local_time
from .clock_check import ClockCheck
from .plan_book import PlanBook
from .store import Store, Tables

TABLES = Tables("schedule", {1: "CREATE TABLE schedule_marks (event TEXT PRIMARY KEY, mark TEXT NOT NULL);"})

TIME_SERVER_TICKS = 120  # for which a boot may wait for the network before the owner hears of it


class Upcoming(Record):
    name: str
    when: str
    what: str
    enabled: bool
    next_s: float | None
    next: str | None


class EventsFile:
    def __init__(self, folder: Path, zone: str | None = None) -> None:
        """`zone` is the agent's own, for a file that names none."""
        self.path, self._zone = folder / EVENTS, zone

    def content(self) -> bytes:
        if self.path.exists():
            return read_bytes(self.path, MAX_BYTES)
        if self.path.with_suffix(".yml").exists():
            raise ConfigError(f"{self.path.with_suffix('.yml')}: rename it to {EVENTS}")
        if hint := namesake(self.path):
            raise ConfigError(f"{self.path}: no such file{hint} Rename that one.")
        return b""

    def read(self, content: bytes | None = None) -> tuple[Events, str]:
        """The events, and the zone of their times."""
        events = document_of(self.path, self.content() if content is None else content).validate(Events)
        return events, events.timezone or self.default_zone()

    def upcoming(self, marks: dict[str, Mark], now_s: float) -> list[Upcoming]:
        (events, zone), rows = self.read(), []
        for name, event in events.events.items():
            mark = current(marks.get(name), event, zone, now_s)
            next_s = next_due_s(event, mark.model_copy(update={"after_s": max(mark.after_s, now_s)}), zone)
            told = None if next_s is None else local_time(next_s, event.timezone or zone)
            when, what = event.in_words(), event.work_in_words()
            rows.append(
                Upcoming(name=name, when=when, what=what, enabled=event.enabled, next_s=next_s, next=told)
            )
        return sorted(rows, key=lambda row: math.inf if row.next_s is None else row.next_s)

    def written(self, name: str) -> dict[str, Any] | None:
        """An event as the file has it."""
        return (document_of(self.path, self.content()).data.get("events") or {}).get(name)

    def write(self, name: str, event: dict[str, Any] | None) -> None:
        """None removes it. A file with a fault is left as it is."""
        from ..core.plans.events_edit import with_event  # it loads OpenCV

        zone = self.read(content := self.content())[1]
        write_atomically(self.path.resolve(), with_event(self.path, content, name, event, zone))

    def default_zone(self) -> str:
        try:
            return self._zone or tzlocal.get_localzone_name() or "UTC"
        except (LookupError, ValueError):
            raise ConfigError(f"{self.path}: this computer's time zone is unclear; set `timezone`") from None


def marks_in(store: Store) -> dict[str, Mark]:
    with store.use(TABLES).reading() as db:
        rows = db.execute("SELECT event, mark FROM schedule_marks").fetchall()
    return {name: Mark.model_validate_json(mark) for name, mark in rows}


class Schedule:
    """It turns events into plans."""

    def __init__(self, file: EventsFile, store: Store) -> None:
        self._file, self._store, self._book = file, store.use(TABLES), PlanBook(store)
        self._glimpsed: bytes | None = None
        self._content: bytes | None = None
        self._events, self.zone = Events(), "UTC"
        self._idle_s = (0.0, 0.0)  # nothing falls due between these
        self._clock, self._doubts = ClockCheck(), 0

    def tick(self, now_s: float) -> bool:
        """Whether there are new plans. While the file has a fault this raises, and nothing falls due."""
        content, glimpsed = self._file.content(), self._glimpsed
        self._glimpsed = content
        if glimpsed not in (None, content):  # an editor may be halfway through saving it
            return False
        if content != self._content:
            self._events, self.zone = self._file.read(content)
            self._content, self._idle_s = content, (0.0, 0.0)
        if self._events.events and not (self._events.trust_clock or self._clock.believes(now_s)):
            self._doubts += 1
            if self._doubts <= TIME_SERVER_TICKS:
                return False
            raise ConfigError(
                "no time server has set this computer's clock, and no battery has kept it. If it is right, "
                f"write `trust_clock: true` in {EVENTS}"
            )
        return not self._idle_s[0] <= now_s < self._idle_s[1] and self._make_plans(now_s)

    def _make_plans(self, now_s: float) -> bool:
        """A mark and its plan share a transaction, so a kill neither loses nor doubles an event."""
        made, wake_s = False, math.inf
        with self._store.writing() as db:
            marks = marks_in(self._store)
            db.execute("DELETE FROM schedule_marks")
            for name, event in self._events.events.items():
                mark, plans = fall_due(name, event, marks.get(name), self.zone, now_s)
                db.execute("INSERT INTO schedule_marks VALUES (?, ?)", (name, mark.model_dump_json()))
                made |= bool([*map(self._book.add, plans)])
                wake_s = min(wake_s, next_due_s(event, mark, self.zone) or math.inf)
        self._idle_s = now_s, wake_s
        return made
