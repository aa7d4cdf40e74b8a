"""A node's journal: every step that it took, and all that it published.

A step is `[time, outputs, kind, ...]`. A message from another node is named by topic and sender, since
that node's journal holds the bytes. One from outside has no sender, and its bytes lie in this journal.
A tick has the time that the node had asked for, or else a replay could not see that a wait has changed.

Each segment but the first opens with a checkpoint of the node, or with the reason why it has none.
"""

import math
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from ..messages.sensors import Frame
from ..messages.topic import TABLE, Altered, Packet, Parcel, Topic
from ..robot import Robot
from .checkpoint.schedule import Opening, Schedule
from .disk_cap import FULL, enforce_cap
from .events import Event, Watcher, note_death, note_events
from .logfile import McapWriter, Stored
from .recording import segment_path

if TYPE_CHECKING:
    from .host import Host

FLUSH_S = 0.2  # with the time that a write takes, a kill then loses less than 250 ms
BUSY_FLUSH_S = 0.05  # while a checkpoint is encoded, which slows each write
SOUND_WRITES = 10  # in a row, until a gap counts as over: a disk that is all but full takes a few
MAX_BACKLOG_BYTES = 2**27
STEP_BYTES = 1000  # about what a queued step takes, beside its arrays
LARGE_RESULT_BYTES = 2**17  # a job's result of this size is a camera frame
TAIL_S = 1.0
RESUMED = "has resumed after a gap"

Stream = tuple[str, str, int]  # topic, node, incarnation


class _Step:
    __slots__ = ("consumed", "entry", "number", "opening", "records")

    def __init__(self, number: int, entry: list[Any]) -> None:
        self.number, self.entry = number, entry
        self.records: list[Stored] = []
        self.consumed: Packet | None = None  # an input that the entry only names
        self.opening: Opening | None = None  # of the segment that this step begins


def is_recorded(topic: Topic[Any], robot: Robot) -> bool:
    return topic.recorded or (robot.recording.frames and issubclass(topic.schema, Frame))


def _owned(packet: Packet) -> Packet:
    """Not a lease on shared memory."""
    return Packet(packet.payload, bytes(packet.attachment))


class Journal:
    """Writes as it goes. That suits lock-step, where waiting for the disk costs nothing."""

    _copy_budget_s = math.inf

    def __init__(self, folder: Path, robot: Robot, node: str, incarnation: int) -> None:
        self.unsaved = ""  # why the newest segment has no checkpoint
        self.restarted = incarnation > 0  # within this recording
        self.warn: Callable[[str], object] = lambda text: None  # hears once that the node can't be saved
        self._folder, self._robot, self._node, self._incarnation = folder, robot, node, incarnation
        self._journaling = {*robot.nodes_on(robot.on_host)}  # another host's journals are not here
        self._segment_bytes = min(2**23, robot.recording.cap_mb * 1e6 / (4 * len(robot.nodes)))
        self._step = _Step(-1, [])
        self._committed = True
        self._raised_at: int | None = None
        self._steps: deque[_Step] = deque()
        self._segment = 0
        self._writer: McapWriter | None = None
        self._newest: dict[Stream, int] = {}
        self._host: Host | None = None
        self._schedule: Schedule | None = None
        self._opening: Opening | None = None
        self._opening_bytes, self._opened_s = 0, -math.inf
        self._watcher = Watcher()
        self._standing: dict[str, Stored] = {}  # the last output on each latched topic
        self._size = self._uncapped = 0  # bytes: of the open segment, and since the cap was last enforced

    def attach(self, host: "Host") -> None:
        self._host = host
        self._schedule = Schedule(host, lambda text: self.warn(text), self._copy_budget_s)

    def step(self, now_s: float, kind: str) -> None:
        self._step, self._committed = _Step(self._step.number + 1, [now_s, 0, kind]), False
        if kind == "tick" and self._host and self._host.due_s < math.inf:
            self._step.entry.append(float(self._host.due_s))
        if self._opening:
            self._step.opening, self._opening, self._opened_s = self._opening, None, now_s

    def consumed(self, parcel: Parcel) -> None:
        step, name, sender = self._step, parcel.topic.name, parcel.message.sender
        if not is_recorded(parcel.topic, self._robot):
            step.entry += name, "unrecorded"
            self._withhold(f"its input {name} is not recorded")
            return
        if sender and sender[0] in self._journaling and not isinstance(parcel, Altered):
            stream = (name, sender[0], sender[1])
            if sender[2] > self._newest.get(stream, 0):
                self._newest[stream] = sender[2]
                step.entry += name, sender
                step.consumed = None if parcel.topic.priority == "bulk" else parcel.packet
                if self._may_be_lost(parcel, step.entry[0]):
                    step.records.append(Stored(step.entry[0], name, _owned(parcel.packet), "rescued"))
                return
        step.entry += name, "here"
        step.records.append(Stored(step.entry[0], name, _owned(parcel.packet), "input"))

    def finished(self, job: int, outcome: Packet | str) -> None:
        step = self._step
        if isinstance(outcome, str):
            step.entry += job, {"error": outcome}
        elif len(outcome.attachment) > LARGE_RESULT_BYTES and not self._robot.recording.frames:
            step.entry += job, "unrecorded"
            self._withhold("its device's frames are not recorded")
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
            if self._schedule and self._raised_at is None:
                self._opening = self._schedule.after_step()

    def drop_step(self) -> None:
        """Leave out a step that hung, as a kill would. A replay would hang in it too."""
        self._committed = True

    def close(self) -> None:
        """A step that is still open raised. It is kept, so that a replay leads to the same error."""
        if not self._committed:
            self._raised_at = self._step.number
            self.commit()
        self._finish()

    def died(self, now_s: float, how: str) -> None:
        """For lock-step. Live, the supervisor notes it."""
        self.close()
        note_death(self._folder, self._node, self._incarnation, now_s, how)

    def _may_be_lost(self, parcel: Parcel, now_s: float) -> bool:
        """Whether its producer may have it in an earlier segment, which the disk cap drops sooner."""
        if parcel.topic.latched and now_s - parcel.message.stamp_s > TAIL_S:
            return True
        return now_s < self._opened_s + TAIL_S and parcel.topic.priority != "bulk"

    def _withhold(self, reason: str) -> None:
        """A checkpoint would hold the very frames that the recording is to leave out."""
        if self._schedule:
            self._schedule.withheld = reason

    def _hurry(self) -> None:
        if self._schedule:
            self._schedule.hurried = True

    def _enqueue(self, step: _Step) -> None:
        self._steps.append(step)
        if len(self._steps) >= 500 or step.opening:
            self._write(self._take())
            self._keep_cap()

    def _finish(self) -> None:
        self._write(self._take())
        self._end_journal()

    def _end_journal(self) -> None:
        note_events(self._path(), self._watcher.take(last=True))
        self._end_segment()

    def _keep_cap(self) -> None:
        """Together the journals write less between two looks than the cap keeps in hand."""
        cap_bytes = self._robot.recording.cap_mb * 1e6
        if self._uncapped > (1 - FULL) * cap_bytes / len(self._robot.nodes):
            self._uncapped = 0
            enforce_cap(self._folder, cap_bytes, alone=True)

    def _take(self) -> list[_Step]:
        return [self._steps.popleft() for _ in range(len(self._steps))]

    def _write(self, steps: list[_Step], extras: tuple[Stored, ...] = ()) -> None:
        if not steps and not extras:
            return
        first = 0
        for index, step in enumerate(steps, 1):
            if step.opening:
                self._begin_segment(step, step.opening)
            if not step.number and self.restarted:
                text = f"The {self._node} node restarted"
                note_events(
                    self._path(), [Event(time_s=step.entry[0], kind="restart", text=text, node=self._node)]
                )
            for stored in step.records:
                if stored.role == "output":
                    self._watch(stored)
                self._put(stored)
            # A batch is an unbroken run of steps, and comes after all that they mention.
            if index == len(steps) or steps[index].number != step.number + 1 or steps[index].opening:
                entries, raised = [each.entry for each in steps[first:index]], step.number == self._raised_at
                batch = to_json({"first": steps[first].number, "steps": entries, "raised": raised})
                self._put(Stored(step.entry[0], "journal/steps", Packet(batch), "steps"))
                first = index
        for stored in extras:
            self._put(stored)
        self._open_writer().flush()
        size = self._measure() - self._opening_bytes
        if size > self._segment_bytes / 2:
            self._hurry()
        if size > self._segment_bytes:
            self._end_segment()

    def _watch(self, stored: Stored) -> None:
        if TABLE[stored.topic].latched:
            self._standing[stored.topic] = stored
        self._watcher.see(stored)
        if events := self._watcher.take():
            note_events(self._path(), events)

    def _measure(self) -> int:
        with suppress(
            FileNotFoundError
        ):  # in lock-step a killed node's segment stays open, and may be dropped
            size = self._path().stat().st_size
            self._size, self._uncapped = size, self._uncapped + size - self._size
        return self._size

    def _path(self) -> Path:
        return segment_path(self._folder, self._node, self._incarnation, self._segment)

    def _open_writer(self) -> McapWriter:
        if not self._writer:
            self._writer, self._opening_bytes = McapWriter(self._path().open("wb"), self._robot.name), 0
            self._size = 0
        return self._writer

    def _begin_segment(self, step: _Step, opening: Opening) -> None:
        step.opening = None  # a step may be kept for a while, and its copy of the state is large
        self._end_segment()
        time_s = step.entry[0]
        self._put_head(partial(self._head, opening, time_s, step.number))
        for standing in self._standing.values():  # for a reader who lacks the segments before
            self._put(standing._replace(time_s=time_s, role="standing"))
        self._open_writer().flush()
        self._opening_bytes = self._measure()

    def _head(self, opening: Opening, time_s: float, number: int) -> Stored:
        saved = opening()
        self.unsaved = saved if isinstance(saved, str) else ""
        if isinstance(saved, str):
            return Stored(time_s, "journal/unsaved", Packet(to_json({"reason": saved})), "unsaved")
        return Stored(time_s, "journal/checkpoint", saved, "checkpoint", number)

    def _put_head(self, head: Callable[[], Stored]) -> None:
        self._put(head())

    def _put(self, stored: Stored) -> None:
        self._open_writer().write(stored)

    def _end_segment(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            self._segment += 1
            writer.close()


class BackgroundJournal(Journal):
    """Writes from a thread and a bounded queue, so that a slow or full disk never delays the node.

    A killed node takes its last outputs with it. So when a stream falls silent, its consumers write
    down its last second themselves, and can still be replayed through the incident.

    Steps can't wait for a checkpoint to be encoded. So their segment begins without it, and is
    replaced by one with it.
    """

    _copy_budget_s = 0.1  # so that a checkpoint lets no command expire

    def __init__(self, folder: Path, robot: Robot, node: str, incarnation: int) -> None:
        super().__init__(folder, robot, node, incarnation)
        self.trouble = ""  # it completes "the recording ..."
        self._backlog_bytes = self._sound_writes = 0
        self._tails: dict[Stream, deque[_Step]] = {}
        self._quiet_flushes: dict[Stream, int] = {}
        self._encoder: threading.Thread | None = None  # of the open segment's checkpoint
        self._held: deque[Stored] = deque()  # what the segment is to hold once that is done
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, name="journal", daemon=True)
        self._thread.start()

    def _enqueue(self, step: _Step) -> None:
        if not self._steps:
            self._backlog_bytes = 0
        if self._backlog_bytes > MAX_BACKLOG_BYTES:
            return self._note_gap("the disk is too slow, so steps were left out")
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
            closing = self._closing.wait(BUSY_FLUSH_S if self._encoder else FLUSH_S)
            try:
                if self._encoder and not self._encoder.is_alive():
                    self._insert_head()
                steps = self._take()
                self._write(steps, self._rescue(steps, closing))
                if closing:
                    self._end_journal()
            except OSError as error:
                self._note_gap(f"can't write: {error.strerror}")
                self._encoder, self._held = None, deque()
                with suppress(OSError):
                    self._end_segment()
                self._closing.wait(2.0)
            else:
                self._sound_writes += bool(steps)
                if self.trouble and self._sound_writes >= SOUND_WRITES:
                    self.trouble = RESUMED

    def _put_head(self, head: Callable[[], Stored]) -> None:
        held = self._held = deque()
        self._encoder = threading.Thread(
            target=lambda: held.appendleft(head()), name="checkpoint", daemon=True
        )
        self._encoder.start()

    def _put(self, stored: Stored) -> None:
        super()._put(stored)
        if self._encoder:
            self._held.append(stored)

    def _end_segment(self) -> None:
        self._insert_head()
        super()._end_segment()

    def _insert_head(self) -> None:
        if not self._encoder:
            return
        self._encoder.join()
        self._encoder, draft = None, self._path().with_suffix(".draft")
        writer = McapWriter(draft.open("wb"), self._robot.name)
        try:
            while self._held:
                writer.write(self._held.popleft())
            writer.flush()
            draft.replace(self._path())
        except OSError:
            draft.unlink(missing_ok=True)
            writer.close()
            raise
        replaced, self._writer = self._open_writer(), writer
        self._opening_bytes = self._measure()
        replaced.close()

    def _note_gap(self, cause: str) -> None:
        self._sound_writes, self.trouble = 0, f"has a gap: {cause}"
        self._hurry()

    def _rescue(self, steps: list[_Step], closing: bool) -> tuple[Stored, ...]:
        """The tails of the streams that have been silent for half a second."""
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
            if closing or self._quiet_flushes[stream] > 3:
                del self._tails[stream], self._quiet_flushes[stream]
                rescued += (Stored(s.entry[0], stream[0], s.consumed, "rescued") for s in tail if s.consumed)
        return tuple(rescued)
