"""The replay runner: take each node through its own journal again, and compare every output."""

import json
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..config import Document
from ..errors import ConfigError, SchemaError
from ..messages.topic import Packet, Parcel, Topic
from .blueprint import Blueprint, load_blueprints
from .difference import first_difference
from .host import Host
from .jobs import Job
from .journal import is_recorded
from .logfile import Stored, is_finished
from .recording import MANIFEST, current_versions, journals, read_journal, read_setup
from .setup import Setup
from .storage import ScratchStorage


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
class NodeReport:
    node: str
    incarnation: int
    steps: int = 0
    outputs: int = 0  # compared, and identical
    skipped: str | None = None  # why this node counts as a source
    gap: str | None = None  # why the replay ended before the journal did
    cut_short: bool = False  # the node was killed or still runs, so its last steps are not there
    raised: str | None = None  # the error that ended the node, in the run and again in the replay
    difference: Difference | None = None


@dataclass
class Verification:
    nodes: list[NodeReport]
    changed_versions: dict[str, tuple[str | None, str]] = field(default_factory=dict)  # recorded, present

    @property
    def outputs(self) -> int:
        return sum(node.outputs for node in self.nodes)

    @property
    def first_difference(self) -> Difference | None:
        return min(
            (node.difference for node in self.nodes if node.difference), key=lambda d: d.time_s, default=None
        )

    @property
    def complete(self) -> bool:
        """Whether every node was replayed to its orderly end."""
        return not any(node.gap or node.cut_short for node in self.nodes)

    @property
    def identical(self) -> bool:
        return self.outputs > 0 and self.first_difference is None


def verify(folder: Path, code: Path | None = None) -> Verification:
    """Replay a recording. The robot's own nodes are imported from `code`, or from where they lay."""
    setup, manifest = read_setup(folder)
    setup = replace(setup, folder=code or setup.folder)
    blueprints = load_blueprints(setup.robot, Document(folder / MANIFEST, {}), setup.folder)
    found, reports = journals(folder), []
    for name, blueprint in blueprints.items():
        incarnations = [incarnation for node, incarnation in found if node == name]
        reports += [_Replay(setup, name, blueprint, incarnation, found).run() for incarnation in incarnations]
        if not incarnations:
            reports.append(NodeReport(name, 0, gap="its journal is missing"))
    versions = {name: (manifest.versions.get(name), present) for name, present in current_versions().items()}
    return Verification(reports, {name: pair for name, pair in versions.items() if pair[0] != pair[1]})


class _Missing(Exception):
    """The recording lacks something that the next step needs."""


class _Unrecorded(_Missing):
    """It lacks it by design."""


class _Replay:
    """A runner for one life of one node. It has no bus, and never runs a job, so it can't move anything."""

    def __init__(
        self,
        setup: Setup,
        name: str,
        blueprint: Blueprint,
        incarnation: int,
        found: dict[tuple[str, int], list[Path]],
    ) -> None:
        self.storage = ScratchStorage()
        self._found, self._segments = found, found[name, incarnation]
        self._report = NodeReport(name, incarnation)
        self._queues: dict[str, deque[Stored]] = {role: deque() for role in ("output", "input", "result")}
        self._cursors: dict[tuple[str, str, int], Iterator[Stored]] = {}
        self._rescued: dict[tuple[Any, ...], Packet] | None = None
        self._sent: list[Parcel] = []
        self._host = Host(name, blueprint, setup, self, incarnation)

    def run(self) -> NodeReport:
        report = self._report
        try:
            for entry, raised in self._entries():
                report.difference = self._check_step(entry, raised)
                if report.difference:
                    break
                report.steps += 1
            report.cut_short = not is_finished(self._segments[-1])
            if not report.steps and not report.difference:
                report.gap = "its journal is empty"
        except _Unrecorded as reason:
            report.skipped = str(reason)
        except _Missing as reason:
            report.gap = str(reason)
        except (LookupError, TypeError, json.JSONDecodeError) as error:
            raise ConfigError(f"{self._segments[0]}: step {report.steps} is malformed ({error!r})") from None
        return report

    def subscribe(self, host: Host, topic: Topic[Any]) -> None:
        pass

    def advertise(self, host: Host, topic: Topic[Any]) -> None:
        pass

    def send(self, host: Host, parcel: Parcel) -> None:
        if is_recorded(parcel.topic, host.setup.robot):
            self._sent.append(Parcel(parcel.topic, parcel.message, parcel.packet))

    def start_job(self, host: Host, job: Job) -> None:
        pass

    def reject(self, host: Host, error: SchemaError) -> None:
        pass

    def _entries(self) -> Iterator[tuple[list[Any], bool]]:
        """Each step, and whether it raised in the run."""
        for stored in read_journal(self._segments):
            if stored.role in self._queues:
                self._queues[stored.role].append(stored)
            elif stored.role == "steps":
                batch = json.loads(stored.packet.payload)
                if batch["first"] != self._report.steps:
                    raise _Missing(
                        f"steps {self._report.steps} to {batch['first'] - 1} are not in the recording"
                    )
                for entry in batch["steps"]:
                    yield entry, batch["raised"] and entry is batch["steps"][-1]

    def _check_step(self, entry: list[Any], raised: bool) -> Difference | None:
        time_s, output_count, kind, *details = entry
        report, host = self._report, self._host
        place = partial(Difference, report.node, report.incarnation, report.steps, time_s)
        if kind == "message" and details[0] not in host.inputs:
            return place(details[0], "(input)", "consumed", "not subscribed")
        try:
            step = self._step(kind, details)
        except SchemaError as error:
            return place(details[0], "(input)", "valid", str(error))
        self._sent.clear()
        try:
            step(time_s)
        except Exception as error:
            if not raised:
                return place("", "(error)", None, repr(error))
            report.raised = repr(error)
        if raised and not report.raised:
            return place("", "(error)", "the node raised", None)
        recorded = [self._queues["output"].popleft() for _ in range(output_count)]
        for old, new in zip_longest(recorded, self._sent):
            if old is None or new is None or old.topic != new.topic.name:
                names = (old and old.topic, new and new.topic.name)
                return place(names[0] or names[1] or "", "(output)", *names)
            if old.packet != new.packet:
                return place(old.topic, *first_difference(old.packet, new.packet))
            report.outputs += 1
        return None

    def _step(self, kind: str, details: list[Any]) -> Callable[[float], None]:
        if kind == "message":
            return partial(self._host.receive, parcel=self._input(*details))
        if kind == "job":
            return partial(self._host.finish_job, id=details[0], outcome=self._outcome(details[1]))
        return {"start": self._host.start, "tick": self._host.tick}[kind]

    def _outcome(self, source: Any) -> Packet | str:
        if source == "unrecorded":
            raise _Unrecorded("its device's frames are not recorded")
        if source != "here":
            return source["error"]
        wrapped = self._queues["result"].popleft().packet
        return Packet(wrapped.payload.removeprefix(b'{"result":')[:-1], wrapped.attachment)

    def _input(self, name: str, source: Any) -> Parcel:
        if source == "unrecorded":
            raise _Unrecorded(f"its input {name} is not recorded")
        packet = self._queues["input"].popleft().packet if source == "here" else self._fetch(name, *source)
        topic = self._host.inputs[name].topic
        return Parcel(topic, topic.decode(packet), packet)

    def _fetch(self, topic: str, node: str, incarnation: int, sequence: int) -> Packet:
        """A message from its producer's journal or, if the producer was killed, from this one."""
        stream = (topic, node, incarnation)
        if stream not in self._cursors:
            records = read_journal(self._found.get((node, incarnation), []))
            self._cursors[stream] = (s for s in records if s.topic == topic and s.role == "output")
        stored = next((s for s in self._cursors[stream] if s.sequence >= sequence), None)
        if stored and stored.sequence == sequence:
            return stored.packet
        if self._rescued is None:
            copies = (s for s in read_journal(self._segments) if s.role == "rescued")
            self._rescued = {(s.topic, *json.loads(s.packet.payload)["sender"]): s.packet for s in copies}
        if packet := self._rescued.get((*stream, sequence)):
            return packet
        raise _Missing(f"message {sequence} of {node} on {topic} is not in the recording")
