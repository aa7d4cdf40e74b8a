"""A journal read back as steps, and the messages that they consumed from other nodes."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ConfigError
from ..messages.topic import Packet
from .holes import first_reaching
from .logfile import Stored, read_log_file
from .recording import read_journal

LATE_S = 30.0  # the oldest that a message is looked for when a replay begins in the middle


class Missing(Exception):
    """The recording lacks something that a step needs."""


class Unrecorded(Missing):
    """It lacks it by design."""


class Step(NamedTuple):
    number: int
    time_s: float
    kind: str  # start, message, tick or job
    subject: Any  # a message's topic, a job's number, or when a tick was due
    source: Any  # "here", "unrecorded", a message's sender, or a job's {"error"}
    packet: Packet | None  # the message or the job's result, if it is here
    outputs: list[Stored]
    raised: bool
    openings: dict[str, Packet]  # by role: the "checkpoint" from before this step, and an excerpt's "start"


def read_steps(segments: list[Path]) -> Iterator[Step]:
    for segment in segments:
        queues: defaultdict[str, deque[Stored]] = defaultdict(deque)
        openings: dict[str, Packet] = {}
        try:
            for stored in read_log_file(segment):
                if stored.role in ("output", "input", "result"):
                    queues[stored.role].append(stored)
                elif stored.role in ("checkpoint", "start"):
                    openings[stored.role] = stored.packet
                elif stored.role == "steps":
                    for step in _batch(json.loads(stored.packet.payload), queues):
                        yield step._replace(openings=openings) if openings else step
                        openings = {}
        except ConfigError:
            raise
        except (LookupError, TypeError, ValueError, RecursionError) as error:
            raise ConfigError(f"{segment}: a step is malformed ({error!r:.200})") from None


def _batch(batch: dict[str, Any], queues: dict[str, deque[Stored]]) -> Iterator[Step]:
    last = batch["first"] + len(batch["steps"]) - 1
    for number, (time_s, count, kind, *details) in enumerate(batch["steps"], batch["first"]):
        tick = (float(details[0]) if kind == "tick" and details else None, None)
        subject, source = {"start": (None, None), "tick": tick, "message": details, "job": details}[kind]
        packet = None
        if source == "here":
            packet = queues["input" if kind == "message" else "result"].popleft().packet
        elif kind == "message" and source != "unrecorded":
            source = (str(source[0]), int(source[1]), int(source[2]))
        elif kind == "job" and source != "unrecorded":
            source = {"error": str(source["error"])}
        outputs, raised = (
            [queues["output"].popleft() for _ in range(count)],
            batch["raised"] and number == last,
        )
        yield Step(number, float(time_s), kind, subject, source, packet, outputs, raised, {})


def opens_with_checkpoint(segment: Path) -> bool:
    with closing(read_log_file(segment)) as records:  # pyright: ignore[reportArgumentType]
        first = next(records, None)
    return first is not None and first.role == "checkpoint"


class Inputs:
    """A message that a node consumed is in its producer's journal or, if that was killed, in its own."""

    def __init__(self, found: dict[tuple[str, int], list[Path]], own: list[Path]) -> None:
        self._found, self._own = found, own
        self._cursors: dict[tuple[str, str, int], Iterator[Stored]] = {}
        self._ahead: dict[tuple[str, str, int], Stored | None] = {}
        self._rescued: dict[Path, dict[tuple[Any, ...], Packet]] = {}

    def complete(self, step: Step) -> Step:
        """The step with its packet, or Missing."""
        if step.source == "unrecorded":
            what = f"its input {step.subject} is" if step.kind == "message" else "its device's frames are"
            raise Unrecorded(f"{what} not recorded")
        if step.kind != "message" or step.packet:
            return step
        if not (packet := self._produced(step) or self._rescue(step)):
            node, _, sequence = step.source
            raise Missing(f"message {sequence} of {node} on {step.subject} is not in the recording")
        return step._replace(packet=packet, source="here")

    def _produced(self, step: Step) -> Packet | None:
        node, incarnation, sequence = step.source
        stream = (step.subject, node, incarnation)
        if stream not in self._cursors:
            segments = self._found.get((node, incarnation), [])
            records = read_journal(segments[first_reaching(segments, step.time_s - LATE_S) :])
            self._cursors[stream] = (s for s in records if s.topic == stream[0] and s.role == "output")
            self._ahead[stream] = next(self._cursors[stream], None)
        while (stored := self._ahead[stream]) and stored.sequence < sequence:
            self._ahead[stream] = next(self._cursors[stream], None)
        return stored.packet if stored and stored.sequence == sequence else None

    def _rescue(self, step: Step) -> Packet | None:
        """The copies are written a second after the stream fell silent, so maybe into a later segment."""
        first = first_reaching(self._own, step.time_s)
        near = self._own[first : first_reaching(self._own, step.time_s + 3.0) + 1]
        self._rescued = {
            path: self._rescued[path] if path in self._rescued else _copies(path) for path in near
        }
        key = (step.subject, *step.source)
        return next((copies[key] for copies in self._rescued.values() if key in copies), None)


def _copies(segment: Path) -> dict[tuple[Any, ...], Packet]:
    copies = (stored for stored in read_log_file(segment) if stored.role == "rescued")
    try:
        return {(s.topic, *json.loads(s.packet.payload)["sender"]): s.packet for s in copies}
    except (LookupError, TypeError, json.JSONDecodeError) as error:
        raise ConfigError(f"{segment}: a message is malformed ({error!r:.200})") from None
