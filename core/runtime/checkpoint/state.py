"""A host's whole state as one packet, and back."""

import gc
import json
import math
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any

import zstandard

from ...messages.goal import Goal
from ...messages.topic import Packet, Topic
from ..goals import GoalServer
from ..node import Part
from ..ports import TRIGGERS, Input, Output, members
from ..tasks import RESUMABLE, Task
from .loading import Loader, misfit
from .names import Names
from .saving import MAX_BYTES, MAX_TABLE_BYTES, CheckpointError, Snapshot, unsaved_of

if TYPE_CHECKING:
    from ..host import Host

FORMAT = 1
MIN_SECRET = 8  # characters
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSW", re.IGNORECASE)


def names_of(host: "Host") -> Names:
    """It takes some milliseconds, so a journal does it once, before the node starts."""
    return Names(host.setup, frozenset(map(type, host.parts)))


def obstacle(host: "Host") -> Task | None:
    """A sequence that waits where it has no bookmark. This is quick enough to ask after every step."""
    for task in host.tasks.running:
        if task.waiting and not task.bookmark:
            return task
    return None


def take(host: "Host") -> Packet | None:
    """Call it between two steps. None: not now. A state that can't be saved raises CheckpointError."""
    return None if obstacle(host) else capture(host, names_of(host))()


def capture(host: "Host", names: Names, budget_s: float = math.inf) -> Callable[[], Packet]:
    """Copy the state. What comes back encodes that copy, on any thread and while the node runs on."""
    roots: dict[str, Any] = {}
    for label, part in _labelled(host).items():
        left_out = {*unsaved_of(type(part)), *part.set_off_loop}
        roots[label] = {name: value for name, value in vars(part).copy().items() if name not in left_out}
    roots["the host"] = {name: getattr(host, name) for name in host.STATE}
    roots["the sequences"] = [(task, task.waiting.deadline_s) for task in host.tasks.running if task.waiting]
    head = {"format": FORMAT, "node": host.name, "incarnation": host.incarnation, "wiring": _wiring(host)}
    collecting = gc.isenabled()
    gc.disable()  # the copy's own objects would set off a full collection
    try:
        return partial(_pack, head, Snapshot(roots, _given(host), names, budget_s))
    finally:
        if collecting:
            gc.enable()


def restore(host: "Host", packet: Packet) -> None:
    """Bring a host that has taken no step to a checkpoint. It sends nothing, and must have no journal.

    The node's `start` runs first, up to its first wait, and makes what is `unsaved`.
    """
    try:
        head, table, memory = _unpack(packet)
        if (head["node"], head["incarnation"]) != (host.name, host.incarnation):
            raise CheckpointError(f"the checkpoint is not of {host.name}, start {host.incarnation}")
        if changed := set(head["wiring"]) ^ set(_wiring(host)):
            raise misfit(f"{min(changed)} is new or gone")
        with host.muted():
            _start(host)
            parts = _labelled(host)
            roots = Loader(table, memory, _given(host), parts, names_of(host)).roots()
            _adopt(host, roots)
            for task, deadline_s in roots["the sequences"]:
                _resume(host, task, deadline_s)
                _adopt(host, roots)  # the way to its wait has been gone once already
    except CheckpointError:
        raise
    except Exception as error:
        raise CheckpointError(f"the checkpoint of {host.name} is damaged: {error!r:.300}") from None


def _start(host: "Host") -> None:
    try:
        host.start(0.0)
    except Exception as error:
        raise CheckpointError(f"the `start` of {host.name} raises {error!r:.300}") from None
    host.tasks.abandon()


def _pack(head: dict[str, Any], snapshot: Snapshot) -> Packet:
    table, memory = snapshot.encode()
    secrets = {n: v for n, v in os.environ.items() if _SECRET.search(n) and len(v) >= MIN_SECRET}
    for name, value in secrets.items():
        if json.dumps(value)[1:-1].encode() in table or any(os.fsencode(value) in piece for piece in memory):
            raise CheckpointError(f"its state holds ${name}, and a recording holds no secret")
    size = len(table) + sum(map(len, memory))
    packer = zstandard.ZstdCompressor(write_checksum=True).compressobj(size)
    body = b"".join([*map(packer.compress, (table, *memory)), packer.flush()])
    return Packet(json.dumps(head | {"table_bytes": len(table)}).encode(), body)


def _unpack(packet: Packet) -> tuple[dict[str, Any], list[Any], memoryview]:
    head = json.loads(packet.payload)
    if head["format"] != FORMAT:
        raise CheckpointError(f"the checkpoint has format {head['format']!r:.20}; this zenrig reads {FORMAT}")
    size, table_bytes = zstandard.frame_content_size(packet.attachment), head["table_bytes"]
    if not (0 < table_bytes <= MAX_TABLE_BYTES and 0 <= size - table_bytes <= MAX_BYTES):
        raise ValueError(f"its size is wrong, or beyond the limit of {MAX_BYTES >> 20} MB")
    body = zstandard.decompress(packet.attachment)
    return head, json.loads(body[:table_bytes]), memoryview(body)[table_bytes:]


def _labelled(host: "Host") -> dict[str, Part]:
    """By the names of their classes, which error messages then show."""
    parts: dict[str, Part] = {}
    for part in host.parts:
        label = type(part).__name__
        parts[f"{label}{len(parts)}" if label in parts else label] = part
    return parts


def _given(host: "Host") -> dict[str, Any]:
    parts = _labelled(host)
    return {"the host": host, **parts, **{f"{label}.params": part.params for label, part in parts.items()}}


def _wiring(host: "Host") -> list[str]:
    """What the classes declare. A checkpoint holds the handlers and timers that were made from it."""
    found = []
    for label, part in _labelled(host).items():
        found.append(label)
        for name, member in members(type(part)).items():
            ports = (member.topic,) if isinstance(member, Input | Output) else ()
            for trigger in (*ports, *getattr(member, TRIGGERS, ())):
                cause = trigger.name if isinstance(trigger, Topic | Goal) else f"every {trigger} s"
                found.append(f"{label}.{name} ({cause})")
    return found


def _adopt(host: "Host", roots: dict[str, Any]) -> None:
    for label, part in _labelled(host).items():
        vars(part).update(roots[label])
    for name in host.STATE:
        if type(value := roots["the host"][name]) is not type(getattr(host, name)):
            raise TypeError(f"the host's {name} is a {type(value).__name__}")
        setattr(host, name, value)


def _resume(host: "Host", task: Task, deadline_s: float) -> None:
    """Run a sequence from its bookmark to its wait, as at the time of the bookmark."""
    mark = task.bookmark
    if not (mark and isinstance(mark.method, MethodType) and getattr(mark.method, RESUMABLE, False)):
        raise misfit("a sequence goes on from a method that is not marked `@resumable`")
    host.now_s, host.counter = mark.at_s, mark.counter
    sequence = mark.method(*mark.arguments)
    for server in host.servers:
        sequence = GoalServer.take_up(server, task, sequence)
    host.tasks.take_up(task, host.contain(sequence) if task.contained else sequence)
    if task.waiting is None:
        raise misfit(f"{mark.method.__qualname__} does not wait where it did")
    task.waiting = replace(task.waiting, deadline_s=deadline_s)
