"""What went wrong in a run, noted beside the journals as it happens.

So the disk cap and `zenrig why` need not read the journals, and an event outlives its messages.
"""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ..errors import ConfigError, SchemaError
from ..files import read_bytes
from ..messages import topics
from ..messages.message import Origin, Record
from ..messages.motion import Intervention, SafetyStatus, Trouble
from ..messages.topic import TABLE, M, Topic
from ..safety import rules
from ..safety.history import WAITING
from .logfile import Stored

SUFFIX = ".events"
REPEAT_S = 2.0  # a stop that returns sooner is the same stop
START_UP_S = 10.0  # a gate that waits longer for its first readings has a fault
MAX_FILE_BYTES = 2**18  # of the events of one segment; any more are left out

Kind = Literal["stop", "latch", "failure", "lost", "contact", "death", "restart", "cleared"]

# The fast streams are searched, since decoding them would take as long as all else.
_STATE = re.compile(rb'"state": ?"(\w+)"')
_CONTACTS = re.compile(rb'"contacts": ?(\d{1,16})')


class Event(Record):
    format: Literal[1] = 1
    time_s: float
    kind: Kind
    text: str
    node: str = ""  # that it concerns
    record: Intervention | None = None  # the gate's: of a stop or a latch, or of the one that is cleared
    speed_mps: float | None = None  # just before
    commanded_by: Origin | None = None
    troubles: tuple[Trouble, ...] = ()


def decode(topic: Topic[M], stored: Stored | None) -> M | None:
    """The message, or None if there is none or it is not valid."""
    try:
        return stored and topic.decode(stored.packet)
    except SchemaError:
        return None


def note_events(beside: Path, events: list[Event]) -> None:
    """Add to the file that goes with a segment. Each line begins anew, in case the last was cut short."""
    if events:
        with beside.with_suffix(SUFFIX).open("ab") as file:
            for event in events:
                if file.tell() < MAX_FILE_BYTES:
                    file.write(b"\n" + event.model_dump_json(exclude_none=True).encode())


def note_death(folder: Path, node: str, incarnation: int, time_s: float, how: str) -> None:
    """For the runner, since a node can't tell of its own end."""
    death = Event(time_s=time_s, kind="death", text=f"The {node} node {how}", node=node)
    with suppress(OSError):
        note_events(folder / f"{node}.{incarnation}.end{SUFFIX}", [death])


def read_events(folder: Path) -> list[Event]:
    """In time order. A line that a kill or a full disk cut short is passed over."""
    events = []
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with suppress(ConfigError):  # the cap has just taken it
            for line in read_bytes(path, 2 * MAX_FILE_BYTES).split(b"\n"):
                with suppress(ValidationError):
                    events.append(Event.model_validate_json(line))
    return sorted(events, key=attrgetter("time_s"))


class Watcher:
    """Follows the states that messages report, and finds the events among their changes."""

    def __init__(self) -> None:
        Event.model_rebuild()  # now, and not while the robot brakes
        self._events: list[Event] = []
        self._status: SafetyStatus | None = None
        self._rule, self._rule_since_s = "", 0.0
        self._stops: dict[str, Intervention] = {}  # by rule: noted, and not yet noted as cleared
        self._ends: dict[str, Event] = {}  # of those, held back in case the rule returns
        self._localization = b""
        self._contacts = 0
        self._results: dict[tuple[str, str, str, str], None] = {}
        self._judges: dict[str, Callable[[Stored], bool]] = {
            topics.SAFETY.name: self._safety_changed,
            topics.POSE.name: self._localization_changed,
            topics.SIM_STATE.name: self._touched,
            topics.SIM_ARM.name: self._touched,
        }

    def see(self, stored: Stored) -> bool:
        """Whether the message tells of a new state."""
        judge = self._judges.get(stored.topic)
        return judge(stored) if judge else stored.topic.endswith("_status") and self._goal_ended(stored)

    def take(self, *, last: bool = False) -> list[Event]:
        """The events since the call before."""
        if last:
            self._release_ends(math.inf)
        events, self._events = self._events, []
        return events

    def _note(self, stored: Stored, kind: Kind, text: str, **facts: object) -> None:
        sender = json.loads(stored.packet.payload).get("sender")
        node = str(sender[0]) if isinstance(sender, list) and sender else ""
        self._events.append(
            Event.model_validate({"time_s": stored.time_s, "kind": kind, "text": text, "node": node, **facts})
        )

    def _safety_changed(self, stored: Stored) -> bool:
        if not (status := decode(topics.SAFETY, stored)):
            return False
        before, self._status = self._status, status
        held, latch, now_s = status.intervention, status.latch, stored.time_s
        facts = {
            "speed_mps": before and before.linear_mps,
            "commanded_by": status.commanded_by or (before and before.commanded_by),
            "troubles": status.troubles,
        }
        old = before and before.latch
        if (latch and (latch.rule, latch.cause)) != (old and (old.rule, old.cause)):
            if old:
                how = f"another latch took its place: {latch.cause}" if latch else "a person reset it"
                self._note(stored, "cleared", how, record=old)
            if latch:
                word = "Latched" if before else "Latched from the start"
                self._note(stored, "latch", f"{word}: {latch.cause}", record=latch, **facts)

        rule = held.rule if held and held.action == "stop" else ""
        if rule != self._rule:
            if stop := self._stops.get(self._rule):
                ending = _ending(stop, status)
                self._ends[self._rule] = Event(time_s=now_s, kind="cleared", text=ending, record=stop)
            self._release_ends(now_s)
            self._ends.pop(rule, None)
            self._rule, self._rule_since_s = rule, now_s
        self._release_ends(now_s)
        overdue = rule not in WAITING or now_s - self._rule_since_s > START_UP_S
        if held and rule and overdue and rule not in self._stops:
            self._stops[rule] = held
            self._note(stored, "stop", f"Stopped: {held.cause}", record=held, **facts)
        return not before or _summary(before) != _summary(status)

    def _release_ends(self, now_s: float) -> None:
        for rule in [rule for rule, end in self._ends.items() if end.time_s < now_s - REPEAT_S]:
            self._events.append(self._ends.pop(rule))
            del self._stops[rule]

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
        self._results[result] = None  # a result is repeated for a while
        if len(self._results) > 256:
            del self._results[next(iter(self._results))]
        return True


def _summary(status: SafetyStatus) -> tuple[object, ...]:
    held = status.intervention
    return held and (held.rule, held.action, held.cause), status.latch, status.commanded_by


def _ending(stop: Intervention, status: SafetyStatus) -> str:
    """Why a stop is no longer in force, judged by the first status without it."""
    if (other := status.latch or status.intervention) and other.action != "slow":
        return f"the rule {other.rule} took over"
    if stop.rule in rules.HALTS and (halt := status.halt) and not halt.holds:
        return f"a {halt.origin} {'said resume' if halt.action == 'resume' else 'gave a new order'}"
    if stop.rule in WAITING or stop.rule.startswith(("lidar_", "wheels_", "joints_")):
        return "good readings came again"
    if not status.commanded_by:
        return "no command asked for motion any more"
    return f"a {status.commanded_by}'s command passed the rule again"
