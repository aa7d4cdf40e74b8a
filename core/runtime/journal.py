"""A node's journal: every step that it took, and all that it published.

A step is `[time, outputs, kind, ...]`. A message from another node is named by topic and sender, since
that node's journal holds the bytes. One from outside has no sender, and its bytes lie in this journal.
"""

import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from ..messages.sensors import Frame
from ..messages.topic import Packet, Parcel, Topic
from ..robot import Robot
from .logfile import McapWriter, Stored
from .recording import segment_path

FLUSH_S = 0.25
MAX_BACKLOG_BYTES = 2**27
STEP_BYTES = 1000  # about what a queued step takes, beside its arrays
LARGE_RESULT_BYTES = 2**17  # a job's result of this size is a camera frame
TAIL_S = 1.0

Stream = tuple[str, str, int]  # topic, node, incarnation


class _Step:
    __slots__ = ("consumed", "entry", "number", "records")

    def __init__(self, number: int, entry: list[Any]) -> None:
        self.number, self.entry = number, entry
        self.records: list[Stored] = []
        self.consumed: Packet | None = None  # an input that the entry only names


def is_recorded(topic: Topic[Any], robot: Robot) -> bool:
    return topic.recorded or (robot.recording.frames and issubclass(topic.schema, Frame))


class Journal:
    """Writes as it goes. That suits lock-step, where waiting for the disk costs nothing."""

    def __init__(self, folder: Path, robot: Robot, node: str, incarnation: int) -> None:
        self._folder, self._robot, self._node, self._incarnation = folder, robot, node, incarnation
        self._segment_bytes = min(2**23, robot.recording.cap_mb * 1e6 / (4 * len(robot.nodes)))
        self._step = _Step(-1, [])
        self._committed = True
        self._raised_at: int | None = None
        self._steps: deque[_Step] = deque()
        self._segment = 0
        self._writer: McapWriter | None = None
        self._newest: dict[Stream, int] = {}

    def step(self, now_s: float, kind: str) -> None:
        self._step, self._committed = _Step(self._step.number + 1, [now_s, 0, kind]), False

    def consumed(self, parcel: Parcel) -> None:
        step, name, sender = self._step, parcel.topic.name, parcel.message.sender
        if not is_recorded(parcel.topic, self._robot):
            step.entry += name, "unrecorded"
            return
        if sender and sender[0] in self._robot.nodes:
            stream = (name, sender[0], sender[1])
            if sender[2] > self._newest.get(stream, 0):
                self._newest[stream] = sender[2]
                step.entry += name, sender
                step.consumed = None if parcel.topic.priority == "bulk" else parcel.packet
                return
        step.entry += name, "here"
        packet = Packet(
            parcel.packet.payload, bytes(parcel.packet.attachment)
        )  # not a lease on shared memory
        step.records.append(Stored(step.entry[0], name, packet, "input"))

    def finished(self, job: int, outcome: Packet | str) -> None:
        step = self._step
        if isinstance(outcome, str):
            step.entry += job, {"error": outcome}
        elif len(outcome.attachment) > LARGE_RESULT_BYTES and not self._robot.recording.frames:
            step.entry += job, "unrecorded"
        else:
            step.entry += job, "here"
            # Not every result is a JSON object, and only an object can carry an attachment in a file.
            wrapped = Packet(b'{"result":%b}' % outcome.payload, outcome.attachment)
            step.records.append(Stored(step.entry[0], "journal/results", wrapped, "result"))

    def output(self, parcel: Parcel) -> None:
        if not self._committed and is_recorded(parcel.topic, self._robot):
            entry, sender = self._step.entry, parcel.message.sender
            entry[1] += 1
            stored = Stored(entry[0], parcel.topic.name, parcel.packet, "output", sender[2] if sender else 0)
            self._step.records.append(stored)

    def commit(self) -> None:
        if not self._committed:
            self._committed = True
            self._enqueue(self._step)

    def close(self) -> None:
        """A step that is still open raised. It is kept, so that a replay leads to the same error."""
        if not self._committed:
            self._raised_at = self._step.number
            self.commit()
        self._finish()

    def _enqueue(self, step: _Step) -> None:
        self._steps.append(step)
        if len(self._steps) >= 500:
            self._write(self._take())

    def _finish(self) -> None:
        self._write(self._take())
        self._end_segment()

    def _take(self) -> list[_Step]:
        return [self._steps.popleft() for _ in range(len(self._steps))]

    def _write(self, steps: list[_Step], extras: tuple[Stored, ...] = ()) -> None:
        if not steps and not extras:
            return
        path = segment_path(self._folder, self._node, self._incarnation, self._segment)
        writer = self._writer = self._writer or McapWriter(path.open("wb"), self._robot.name)
        first = 0
        for index, step in enumerate(steps, 1):
            for stored in step.records:
                writer.write(stored)
            # A batch is an unbroken run of steps, and comes after all that they mention.
            if index == len(steps) or steps[index].number != step.number + 1:
                entries, raised = [each.entry for each in steps[first:index]], step.number == self._raised_at
                batch = to_json({"first": steps[first].number, "steps": entries, "raised": raised})
                writer.write(Stored(step.entry[0], "journal/steps", Packet(batch), "steps"))
                first = index
        for stored in extras:
            writer.write(stored)
        writer.flush()
        if path.stat().st_size > self._segment_bytes:
            self._end_segment()

    def _end_segment(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            self._segment += 1
            writer.close()


class BackgroundJournal(Journal):
    """Writes from a thread and a bounded queue, so that a slow or full disk never delays the node.

    A killed node takes its last outputs with it. So when a stream falls silent, its consumers write
    down its last second themselves, and can still be replayed through the incident.
    """

    def __init__(self, folder: Path, robot: Robot, node: str, incarnation: int) -> None:
        super().__init__(folder, robot, node, incarnation)
        self.trouble = ""
        self._backlog_bytes = 0
        self._tails: dict[Stream, deque[_Step]] = {}
        self._quiet_flushes: dict[Stream, int] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, name="journal", daemon=True)
        self._thread.start()

    def _enqueue(self, step: _Step) -> None:
        if not self._steps:
            self._backlog_bytes = 0
        if self._backlog_bytes > MAX_BACKLOG_BYTES:
            self.trouble = "the disk is too slow, so steps were left out"
            return
        size = STEP_BYTES + (len(step.consumed.attachment) if step.consumed else 0)
        for stored in step.records:
            size += len(stored.packet.payload) + len(stored.packet.attachment)
        self._backlog_bytes += size
        self._steps.append(step)

    def _finish(self) -> None:
        self._closing.set()
        self._thread.join(timeout=2.0)

    def _keep_flushing(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(FLUSH_S)
            try:
                steps = self._take()
                self._write(steps, self._rescue(steps, closing))
                if closing:
                    self._end_segment()
            except OSError as error:
                self.trouble = f"can't write: {error.strerror}"
                with suppress(OSError):
                    self._end_segment()
                self._closing.wait(2.0)

    def _rescue(self, steps: list[_Step], closing: bool) -> tuple[Stored, ...]:
        """The tails of the streams that have been silent for two flushes."""
        for step in steps:
            if step.consumed:
                topic, (node, incarnation, _) = step.entry[3:]
                stream = (topic, node, incarnation)
                if stream not in self._tails:
                    self._tails[stream] = deque()
                self._tails[stream].append(step)
                self._quiet_flushes[stream] = 0
        rescued: list[Stored] = []
        for stream, tail in tuple(self._tails.items()):
            while tail[0].entry[0] < tail[-1].entry[0] - TAIL_S:
                tail.popleft()
            self._quiet_flushes[stream] += 1
            if closing or self._quiet_flushes[stream] > 2:
                del self._tails[stream], self._quiet_flushes[stream]
                rescued += (Stored(s.entry[0], stream[0], s.consumed, "rescued") for s in tail if s.consumed)
        return tuple(rescued)
