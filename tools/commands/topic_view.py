"""zenrig topic-view"""

import json as json_module
import sys
import time
from contextlib import suppress
from typing import Any

from ...core.errors import ZenrigError
from ...core.runtime.difference import readable
from ..tap import Tap
from ..terminal import Json, StackName, abridged, columns, note, report, require_positive
from ..traffic import Traffic

REFRESH_S = 1.0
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
            report(json, {"key": key, **message}, f"{key} {abridged(message)}")
            if (shown := shown + 1) == count:
                return shown
    return shown


def _print_tables(tap: Tap, count: int | None, json: bool) -> int:
    traffic: dict[str, Traffic] = {}
    shown, due_s = 0, time.monotonic() + REFRESH_S
    for batch in tap.batches():
        for heard in batch:
            if heard.topic in traffic or len(traffic) < MAX_TOPICS:
                traffic.setdefault(heard.topic, Traffic()).add(heard, trust_stamps=not tap.is_replay)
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
