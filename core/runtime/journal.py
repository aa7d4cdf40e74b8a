"""A node's journal: every step that it took, and all that it published.

A step is `[time, outputs, kind, ...]`. A message from another node is named by topic and sender, since
that node's journal holds the bytes. One from outside has no sender, and its bytes lie in this journal.
"""

import json
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..messages.sensors import Frame
from ..messages.topic import Packet, Parcel, Topic
from ..robot import Robot
from .logfile import McapWriter, Stored
from .recording import segment_path

FLUSH_S = 0.25
STEPS_TOPIC = "journal/steps"
MAX_BACKLOG = 20_000  # steps, or 4 KB of arrays each
LARGE_RESULT_BYTES = 2**17  # a job's result of this size is a camera frame
TAIL_S = 1.0

Stream = tuple[str, str, int]  # topic, node, incarnation


class _Step(NamedTuple):
    number: int
    time_s: float
    kind: str
    details: tuple[Any, ...]
    outputs: list[Parcel]
    raised: bool = False


class Journal:
    """Writes as it goes. That suits lock-step, where waiting for the disk costs nothing."""

    def __init__(self, folder: Path, robot: Robot, node: str, incarnation: int) -> None:
        self._folder, self._robot, self._node, self._incarnation = folder, robot, node, incarnation
        self._segment_bytes = min(2**23, robot.recording.cap_mb * 1e6 / (4 * len(robot.nodes)))
        self._open_step: _Step | None = None
        self._count = 0
        self._steps: deque[_Step] = deque()
        self._segment = 0
        self._writer: McapWriter | None = None
        self._newest: dict[Stream, int] = {}

    def step(self, now_s: float, kind: str, *details: Any) -> None:
        self._open_step = _Step(self._count, now_s, kind, details, [])
        self._count += 1

    def output(self, parcel: Parcel) -> None:
        if self._open_step and is_recorded(parcel.topic, self._robot):
            self._open_step.outputs.append(parcel)

    def commit(self) -> None:
        if self._open_step:
            self._enqueue(self._open_step)
            self._open_step = None

    def close(self) -> None:
        """A step that is still open raised. It is kept, so that a replay leads to the same error."""
        if self._open_step:
            self._enqueue(self._open_step._replace(raised=True))
        self._finish()

    def _enqueue(self, step: _Step) -> None:
        self._steps.append(step)
        if len(self._steps) >= 500:
            self._flush()

    def _finish(self) -> None:
        self._flush()
        self._end_segment()

    def _flush(self) -> None:
        steps = [self._steps.popleft() for _ in range(len(self._steps))]
        records = [stored for run in _unbroken_runs(steps) for stored in self._encode(run)]
        if records := records + self._extras():
            path = segment_path(self._folder, self._node, self._incarnation, self._segment)
            self._writer = self._writer or McapWriter(path.open("wb"), self._robot.name)
            for stored in records:
                self._writer.write(stored)
            self._writer.flush()
            if path.stat().st_size > self._segment_bytes:
                self._end_segment()

    def _end_segment(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            self._segment += 1
            writer.close()

    def _encode(self, steps: list[_Step]) -> list[Stored]:
        """The steps come last, so all that they mention is in the file before them."""
        records: list[Stored] = []
        entries = []
        for step in steps:
            details = step.details
            if step.kind == "message":
                details = self._describe_input(step.time_s, details[0], records)
            elif step.kind == "job":
                details = (details[0], self._describe_outcome(step.time_s, details[1], records))
            entries.append((step.time_s, len(step.outputs), step.kind, *details))
            records.extend(stored_form(step.time_s, parcel, "output") for parcel in step.outputs)
        batch = json.dumps(
            {"first": steps[0].number, "steps": entries, "raised": steps[-1].raised}, separators=(",", ":")
        )
        return [
            *records,
            Stored(max(step.time_s for step in steps), STEPS_TOPIC, Packet(batch.encode()), "steps"),
        ]

    def _describe_input(self, time_s: float, parcel: Parcel, records: list[Stored]) -> tuple[Any, ...]:
        topic, sender = parcel.topic, parcel.message.sender
        if not is_recorded(topic, self._robot):
            return topic.name, "unrecorded"
        if sender and sender[0] in self._robot.nodes:
            stream = (topic.name, sender[0], sender[1])
            if sender[2] > self._newest.get(stream, 0):
                self._newest[stream] = sender[2]
                self._referred_to(stream, time_s, parcel)
                return topic.name, sender
        records.append(stored_form(time_s, parcel, "input"))
        return topic.name, "here"

    def _describe_outcome(self, time_s: float, outcome: Packet | str, records: list[Stored]) -> Any:
        if isinstance(outcome, str):
            return {"error": outcome}
        if len(outcome.attachment) > LARGE_RESULT_BYTES and not self._robot.recording.frames:
            return "unrecorded"
        # Not every result is a JSON object, and only an object can carry an attachment in a file.
        wrapped = Packet(b'{"result":%b}' % outcome.payload, outcome.attachment)
        records.append(Stored(time_s, "journal/results", wrapped, "result"))
        return "here"

    def _referred_to(self, stream: Stream, time_s: float, parcel: Parcel) -> None:
        pass

    def _extras(self) -> list[Stored]:
        return []


class BackgroundJournal(Journal):
    """Writes from a thread and a bounded queue, so that a slow or full disk never delays the node.

    A killed node takes its last outputs with it. So when a stream falls silent, its consumers write
    down its last second themselves, and can still be replayed through the incident.
    """

    def __init__(self, folder: Path, robot: Robot, node: str, incarnation: int) -> None:
        super().__init__(folder, robot, node, incarnation)
        self.trouble = ""
        self._backlog = 0
        self._tails: dict[Stream, deque[tuple[float, Parcel]]] = {}
        self._quiet_flushes: dict[Stream, int] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, name="journal", daemon=True)
        self._thread.start()

    def _enqueue(self, step: _Step) -> None:
        if not self._steps:
            self._backlog = 0
        if self._backlog > MAX_BACKLOG:
            self.trouble = "the disk is too slow, so steps were left out"
            return
        self._backlog += 1
        for item in (*step.details, *step.outputs):
            packet = item.packet if isinstance(item, Parcel) else item
            self._backlog += len(packet.attachment) >> 12 if isinstance(packet, Packet) else 0
        self._steps.append(step)

    def _finish(self) -> None:
        self._closing.set()
        self._thread.join(timeout=2.0)

    def _keep_flushing(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(FLUSH_S)
            try:
                self._flush()
                if closing:
                    self._end_segment()
            except OSError as error:
                self.trouble = f"can't write: {error.strerror}"
                with suppress(OSError):
                    self._end_segment()
                self._closing.wait(2.0)

    def _referred_to(self, stream: Stream, time_s: float, parcel: Parcel) -> None:
        tail = self._tails.setdefault(stream, deque())
        tail.append((time_s, parcel))
        while tail[0][0] < time_s - TAIL_S:
            tail.popleft()
        self._quiet_flushes[stream] = 0

    def _extras(self) -> list[Stored]:
        rescued = []
        for stream in tuple(self._tails):
            self._quiet_flushes[stream] += 1
            if self._quiet_flushes[stream] > 2 or self._closing.is_set():
                rescued += [
                    stored_form(time_s, parcel, "rescued") for time_s, parcel in self._tails.pop(stream)
                ]
        return rescued


def is_recorded(topic: Topic[Any], robot: Robot) -> bool:
    return topic.recorded or (robot.recording.frames and topic.schema is Frame)


def stored_form(time_s: float, parcel: Parcel, role: str) -> Stored:
    sender = parcel.message.sender
    return Stored(time_s, parcel.topic.name, parcel.packet, role, sender[2] if sender else 0)


def _unbroken_runs(steps: list[_Step]) -> list[list[_Step]]:
    runs: list[list[_Step]] = []
    for step in steps:
        if not runs or runs[-1][-1].number + 1 != step.number:
            runs.append([])
        runs[-1].append(step)
    return runs
