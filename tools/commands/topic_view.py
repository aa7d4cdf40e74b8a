"""zenrig topic-view"""

import json as json_module
import sys
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import ZenrigError
from ...core.runtime.difference import readable
from ..tap import Heard, Tap
from ..terminal import Json, StackName, columns, note, report, require_positive

REFRESH_S = 1.0
RATE_WINDOW_S = 3.0
MAX_TOPICS = 500
SHOWN_ITEMS = 20_000  # a larger array, such as an image, is shown by its shape


def topic_view(*keys: str, count: int | None = None, name: StackName = None, json: Json = False) -> None:
    """Watch a table of the topics' rate, size, age, drops and schema errors; or, with keys, their messages.

    Parameters
    ----------
    keys
        Topics whose messages to print: rover/sensor/lidar, sensor/lidar, lidar or 'sensor/*'.
    count
        Stop after this many messages, or tables.
    """
    require_positive("--count", count)
    with Tap(name, keys) as tap:
        shown = _print_messages(tap, count, json) if keys else _print_tables(tap, count, json)
    if count and shown < count:
        raise ZenrigError(f"ended after {shown} of {count}")


def _print_messages(tap: Tap, count: int | None, json: bool) -> int:
    shown = 0
    for batch in tap.batches():
        for heard in batch:
            if heard.error:
                note(f"bad message: {heard.error}")
                continue
            key, message = f"{tap.folder.name}/{heard.topic}", json_module.loads(heard.packet.payload)
            with suppress(ValueError, TypeError):  # on a topic without a schema, nothing checked the arrays
                message = readable(heard.packet, SHOWN_ITEMS)
            report(json, {"key": key, **message}, f"{key} {_abridged(message)}")
            if (shown := shown + 1) == count:
                return shown
    return shown


def _abridged(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_abridged(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        rest = f", … {len(value)} in all" if len(value) > 8 else ""
        return f"[{', '.join(map(_abridged, value[:8]))}{rest}]"
    return json_module.dumps(round(value, 4) if isinstance(value, float) else value, ensure_ascii=False)


@dataclass
class _Traffic:
    arrivals_s: deque[float] = field(default_factory=lambda: deque(maxlen=10_000))
    messages: int = 0
    size_bytes: int = 0
    stamp_s: float | None = None
    drops: int = 0
    schema_errors: int = 0
    last_error: str = ""
    sequences: dict[tuple[str, int], int] = field(default_factory=dict)

    def add(self, heard: Heard, trust_stamps: bool) -> None:
        if heard.error:
            self.schema_errors, self.last_error = self.schema_errors + 1, heard.error
            return
        self.messages += 1
        self.arrivals_s.append(heard.time_s)
        self.size_bytes = len(heard.packet.payload) + len(heard.packet.attachment)
        captured_s = heard.message.stamp_s if heard.message and trust_stamps else 0.0
        self.stamp_s = min(captured_s or heard.time_s, heard.time_s)
        if heard.message and heard.message.sender:
            node, incarnation, sequence = heard.message.sender
            self.drops += max(0, sequence - 1 - self.sequences.pop((node, incarnation), sequence))
            self.sequences[node, incarnation] = sequence
            if len(self.sequences) > 100:
                del self.sequences[next(iter(self.sequences))]

    def summary(self, now_s: float) -> dict[str, Any]:
        recent = [time_s for time_s in self.arrivals_s if time_s > now_s - RATE_WINDOW_S]
        span_s = recent[-1] - recent[0] if recent else 0.0
        return {
            "rate_hz": (len(recent) - 1) / span_s if span_s else 0.0,
            "size_bytes": self.size_bytes,
            "age_s": None if self.stamp_s is None else now_s - self.stamp_s,
            "messages": self.messages,
            "drops": self.drops,
            "schema_errors": self.schema_errors,
            "last_error": self.last_error,
        }


def _print_tables(tap: Tap, count: int | None, json: bool) -> int:
    traffic: dict[str, _Traffic] = {}
    shown, due_s = 0, time.monotonic() + REFRESH_S
    for batch in tap.batches():
        for heard in batch:
            if heard.topic in traffic or len(traffic) < MAX_TOPICS:
                traffic.setdefault(heard.topic, _Traffic()).add(heard, trust_stamps=not tap.is_replay)
        if (now_s := time.monotonic()) >= due_s:
            rows = [
                {"key": f"{tap.folder.name}/{topic}", **traffic[topic].summary(now_s)}
                for topic in sorted(traffic)
            ]
            if sys.stdout.isatty() and not json and count != 1:
                print("\x1b[H\x1b[J", end="")
            header = ["KEY", "RATE Hz", "SIZE B", "AGE s", "DROPS", "SCHEMA ERRORS", ""]
            report(json, {"topics": rows}, columns([header, *map(_cells, rows)]) + "\n")
            shown, due_s = shown + 1, now_s + REFRESH_S
            if shown == count:
                break
    return shown


def _cells(row: dict[str, Any]) -> list[str]:
    age = "-" if row["age_s"] is None else f"{row['age_s']:.3f}"
    numbers = (f"{row['rate_hz']:7.1f}", f"{row['size_bytes']:6}", age, row["drops"], row["schema_errors"])
    return [row["key"], *map(str, numbers), row["last_error"][:70]]
