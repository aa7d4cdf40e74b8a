"""One life of one node, taken through its journal again. It has no bus and runs no job, so nothing moves."""

import math
import re
from bdb import BdbQuit
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import SchemaError
from ..messages.topic import Packet, Parcel, Topic
from . import checkpoint
from .blueprint import Blueprint
from .carry_over import carry_over
from .difference import differences, distance
from .holes import first_reaching, span_of
from .host import Host
from .jobs import Job
from .journal import is_recorded
from .logfile import Stored, is_finished
from .recording import segment_number
from .setup import Setup
from .steps import Inputs, Missing, Step, Unrecorded, opens_with_checkpoint, read_steps
from .storage import ScratchStorage

MERGE_S = 0.25  # two gaps this close are one
SHORT_S = 600.0  # with changed settings, a replay this near to the node's start begins there


@dataclass
class Difference:
    node: str
    incarnation: int
    step: int
    time_s: float
    topic: str
    field: str
    recorded: Any
    replayed: Any


@dataclass
class Change:
    """How one field of one topic differs over a whole replay."""

    messages: int
    first: Difference
    largest: Difference


@dataclass
class Gap:
    from_s: float | None  # None: from the node's start
    to_s: float | None  # None: to the end
    reason: str


@dataclass
class NodeReport:
    node: str
    incarnation: int
    steps: int = 0
    outputs: int = 0  # compared, and identical
    skipped: str | None = None  # why this node counts as a source
    gap: str | None = None  # the reason for the first of the gaps
    gaps: list[Gap] = field(default_factory=list)  # the times that could not be replayed
    checkpoints: int = 0  # from how many it went on
    cut_short: bool = False  # the node was killed or still runs, so its last steps are not there
    raised: str | None = None  # the error that ended the node, in the run and again in the replay
    difference: Difference | None = None  # the first
    changes: list[Change] = field(default_factory=list)


@dataclass(frozen=True)
class Terms:
    """What to compare. Times are on the run's clock."""

    from_s: float = -math.inf
    to_s: float = math.inf
    tolerance: float = 0.0
    go_on: bool = False  # past the first difference, still with the recorded inputs
    attend: Callable[[Step, Callable[[], None]], None] = lambda step, take: take()  # a debugger's place


class Recipe(NamedTuple):
    setup: Setup
    blueprint: Blueprint


class Taken(NamedTuple):
    step: Step  # with its packet
    began: bool  # the node started with it, or was restored just before it
    outputs: list[Stored]
    error: str | None  # that ended the node
    due_s: float  # when it wanted its next tick, before this step


class _Unusable(Missing):
    """A checkpoint that does not suit today's code or settings."""


class Rerun:
    def __init__(
        self,
        life: tuple[str, int],
        found: dict[tuple[str, int], list[Path]],
        recipe: Recipe,
        terms: Terms,
        recorded: Recipe | None = None,  # what the node was made from in the run, if settings have changed
    ) -> None:
        self.storage = ScratchStorage()
        self.report = NodeReport(*life)
        self.host: Host | None = None
        self.diverged = False  # even before the time that is compared
        self._recipe, self._recorded, self._terms = recipe, recorded, terms
        self._segments, self._inputs = found[life], Inputs(found, found[life])
        self._sent: list[Stored] = []
        self._changes: dict[tuple[str, str], Change] = {}

    def run(self) -> NodeReport:
        for _ in self.play():
            pass
        return self.report

    def play(self) -> Iterator[Taken]:
        """Each step once it is taken, from the last checkpoint before the time that is to be compared."""
        report, terms = self.report, self._terms
        try:
            yield from self._play(self._segments[self._first_segment() :])
        except Unrecorded as reason:
            report.skipped, report.gaps = str(reason), []
        report.gaps = [gap for gap in report.gaps if gap.to_s is None or gap.to_s > terms.from_s]
        report.gap = report.gaps[0].reason if report.gaps else None
        report.changes = list(self._changes.values())

    def started(self, recipe: Recipe | None = None) -> Host:
        """Another host of this node, which has run `start` up to its first wait."""
        host = self._new_host(recipe or self._recipe)
        with host.muted():
            host.start(0.0)
            host.tasks.abandon()
        return host

    def subscribe(self, host: Host, topic: Topic[Any]) -> None:
        pass

    def advertise(self, host: Host, topic: Topic[Any]) -> None:
        pass

    def send(self, host: Host, parcel: Parcel) -> None:
        if host is self.host and is_recorded(parcel.topic, host.setup.robot):
            sequence = parcel.message.sender[2] if parcel.message.sender else 0
            self._sent.append(Stored(host.now_s, parcel.topic.name, parcel.packet, "output", sequence))

    def start_job(self, host: Host, job: Job) -> None:
        pass

    def reject(self, host: Host, error: SchemaError) -> None:
        pass

    def _first_segment(self) -> int:
        segments, from_s = self._segments, self._terms.from_s
        first = first_reaching(segments, from_s)
        whole = segment_number(segments[first]) == first
        if whole and self._recorded and from_s < span_of(segments[0]).from_s + SHORT_S:
            return 0
        while first and not opens_with_checkpoint(segments[first]):
            first -= 1
        if whole and first and (step := next(read_steps(segments[first:]), None)):
            try:
                self._restore(step)
            except Missing:
                return 0
        return first

    def _play(self, segments: list[Path]) -> Iterator[Taken]:
        report, last = self.report, None
        for step in read_steps(segments):
            if last and step.number != last.number + 1:
                self._lose(
                    last.time_s, f"steps {last.number + 1} to {step.number - 1} are not in the recording"
                )
            elif not last and step.number and (segment_number(segments[0]) or not step.openings):
                self._lose(None, f"steps 0 to {step.number - 1} are not in the recording")
            if step.time_s > self._terms.to_s:
                return
            last, began = step, self.host is None
            if began and step.number and not step.openings and step.source != "unrecorded":
                self._lose(step.time_s, "no checkpoint comes before it")
                continue
            try:
                step = self._inputs.complete(step)
                self.host = self.host or (
                    self._restore(step) if step.number else self._new_host(self._recipe)
                )
            except Unrecorded:
                raise
            except Missing as reason:
                if isinstance(reason, _Unusable) and report.gaps:
                    report.gaps[-1].reason = str(reason)
                self._lose(step.time_s, str(reason))
                continue
            if began:
                report.checkpoints += bool(step.number)
                if report.gaps:
                    report.gaps[-1].to_s = step.time_s
            due_s = self.host.due_s
            error = self._take(self.host, step)
            yield Taken(step, began, self._sent, error, due_s)
            if error or (report.difference and not self._terms.go_on):
                break
        report.cut_short = not is_finished(self._segments[-1])
        if not last:
            self._lose(None, "its journal is empty")

    def _lose(self, time_s: float | None, reason: str) -> None:
        """A gap begins, unless one is open. It lasts until the next checkpoint that works."""
        gaps = self.report.gaps
        if gaps and time_s is not None and (gaps[-1].to_s or 0.0) > time_s - MERGE_S:
            gaps[-1].to_s = None
        elif not gaps or gaps[-1].to_s is not None:
            gaps.append(Gap(time_s, None, reason))
        self.host = None

    def _new_host(self, recipe: Recipe) -> Host:
        return Host(self.report.node, recipe.blueprint, recipe.setup, self, self.report.incarnation)

    def _restore(self, step: Step) -> Host:
        host, name = self._new_host(self._recipe), self.report.node
        try:
            checkpoint.restore(host, step.openings["checkpoint"])
            if start := step.openings.get("start"):
                checkpoint.restore(old := self._new_host(self._recorded or self._recipe), start)
                conflicts = carry_over(host, old, self.started())
            elif self._recorded:
                conflicts = carry_over(host, self.started(self._recorded), self.started())
            else:
                conflicts = []
        except (checkpoint.CheckpointError, KeyError) as error:
            raise _Unusable(str(error)) from None
        if conflicts and self._recorded:
            raise _Unusable(
                f"the new settings can't take effect from a checkpoint: {name} made {conflicts[0]} "
                "from them at its start, and has changed it since"
            )
        return host

    def _take(self, host: Host, step: Step) -> str | None:
        """The error that it raised, if any."""
        self._sent, report, error, due_s = [], self.report, None, host.due_s
        report.steps += step.time_s >= self._terms.from_s
        if step.kind == "message" and step.subject not in host.inputs:
            self._differ(step, step.subject, [("(input)", "consumed", "not subscribed")])
            return None
        try:
            action = _action(host, step)
        except SchemaError as problem:
            self._differ(step, step.subject, [("(input)", "valid", str(problem))])
            return None
        try:
            self._terms.attend(step, action)
        except BdbQuit:
            raise
        except Exception as raised:
            error = repr(raised)
        if bool(error) != step.raised:
            self._differ(
                step, "", [("(error)", "the node raised" if step.raised else None, error)], always=True
            )
        elif error:
            report.raised = error
        if not error or step.raised:
            self._compare(step)
        if (
            step.kind == "tick"
            and step.subject is not None
            and abs(due_s - step.subject) > self._terms.tolerance
        ):
            self._differ(step, "", [("(timer)", step.subject, due_s if due_s < math.inf else None)])
        return error

    def _compare(self, step: Step) -> None:
        olds, news = ([stored.topic for stored in side] for side in (step.outputs, self._sent))
        if olds != news and sorted(olds) == sorted(news):
            self._differ(step, olds[0], [("(order)", olds, news)])
        for topic in dict.fromkeys(olds + news):
            sides = (
                [each.packet for each in side if each.topic == topic] for side in (step.outputs, self._sent)
            )
            for old, new in zip_longest(*sides):
                if old and new:
                    found = differences(old, new, self._terms.tolerance)
                    # One message more or less renumbers all later ones.
                    found = [leaf for leaf in found if not (self.diverged and leaf[0] == "sender[2]")]
                else:
                    found = [("(output)", "sent" if old else "not sent", "sent" if new else "not sent")]
                self._differ(step, topic, found)
                self.report.outputs += not found and step.time_s >= self._terms.from_s

    def _differ(
        self, step: Step, topic: str, found: list[tuple[str, Any, Any]], always: bool = False
    ) -> None:
        self.diverged |= bool(found)
        if step.time_s < self._terms.from_s and not always:
            return
        report, counted = self.report, set[tuple[str, str]]()
        for leaf in found:
            one = Difference(report.node, report.incarnation, step.number, step.time_s, topic, *leaf)
            report.difference = report.difference or one
            key = (topic, re.sub(r"\[\d+\]", "[]", one.field))
            change = self._changes.setdefault(key, Change(0, one, one))
            change.messages += key not in counted
            counted.add(key)
            if distance(*leaf[1:]) > distance(change.largest.recorded, change.largest.replayed):
                change.largest = one


def _action(host: Host, step: Step) -> Callable[[], None]:
    packet = step.packet
    if step.kind == "message" and packet:
        topic = host.inputs[step.subject].topic
        return partial(host.receive, step.time_s, Parcel(topic, topic.decode(packet), packet))
    if step.kind == "job":
        result = packet and Packet(packet.payload.removeprefix(b'{"result":')[:-1], packet.attachment)
        return partial(host.finish_job, step.time_s, step.subject, result or step.source["error"])
    return partial(host.start if step.kind == "start" else host.tick, step.time_s)
