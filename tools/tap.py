"""Listening to a running stack or a playback, for `topic-view` and `logger`."""

import json
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, Self

from ..core.errors import ConfigError, SchemaError, unknown_name
from ..core.messages import topics as topics  # fills the table
from ..core.messages.message import Message
from ..core.messages.topic import MAX_PAYLOAD_BYTES, TABLE, Packet
from ..core.runtime.bus import packet_of
from ..core.runtime.home import find_stack, running_stacks
from ..core.skills.client import import_code, join_bus


class Heard(NamedTuple):
    time_s: float
    topic: str
    packet: Packet
    message: Message | None  # None: a bad message, or one on a topic that is in no table
    error: str = ""


class Selection:
    """Topics chosen by KEY arguments: `rover/sensor/lidar`, `sensor/lidar`, `lidar` or `sensor/*`."""

    def __init__(self, keys: list[str] | tuple[str, ...] | None, known: set[str]) -> None:
        self._patterns = [self._pattern(key, known) for text in keys or () for key in text.split(",") if key]

    def __contains__(self, topic: str) -> bool:
        return not self._patterns or any(fnmatchcase(topic, pattern) for pattern in self._patterns)

    def exact_names(self, known: set[str]) -> list[str] | None:
        """The chosen topics, or None if a wildcard could match others."""
        return sorted(set(self._patterns)) if self._patterns and known.issuperset(self._patterns) else None

    @staticmethod
    def _pattern(key: str, known: set[str]) -> str:
        parts = key.strip("/").replace("**", "*").split("/")
        whole = "/".join(parts[-2:])
        readings = [whole] if len(parts) > 1 else [f"*/{whole}", f"{whole}/*"]
        if key.endswith("/**") and len(parts) == 2:
            readings.append("*")
        for pattern in readings:
            if matches := [name for name in known if fnmatchcase(name, pattern)]:
                return matches[0] if len(matches) == 1 and "*" not in key else pattern
        if "*" in key:
            return whole
        raise ConfigError(unknown_name("topic", whole, known))


class Tap:
    """It ends on Ctrl-C or SIGTERM, and when the stack stops."""

    def __init__(self, name: str | None, keys: list[str] | tuple[str, ...] | None) -> None:
        if not running_stacks(replays=True):
            Selection(keys, set(TABLE))  # a misspelt key is bad input, stack or no stack
        self.folder, status = find_stack(name, replays=True)
        import_code(status)
        self.is_replay = bool(status.get("replay"))
        known = {*TABLE, *status.get("topics", ())}
        self._selection = Selection(keys, known)
        self._ended = False
        self._bus, _ = join_bus(self.folder)
        # A wildcard can't ask for history: that orders by time across topics, and drops what was overtaken.
        self._latched = [name for name, topic in TABLE.items() if topic.latched and name in self._selection]
        for pattern in dict.fromkeys([*(self._selection.exact_names(known) or ["*/*"]), *self._latched]):
            self._bus.subscribe(pattern, 4096, history=pattern in self._latched)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bus.close()

    @property
    def overwritten(self) -> int:
        return sum(ring.overwritten for ring in self._bus.rings.values())

    def batches(self, interval_s: float = 0.1) -> Iterator[list[Heard]]:
        """What has arrived, as soon as it has, and an empty list after each quiet interval."""
        checked_s = time.monotonic()
        while not self._ended:
            self._bus.wait(interval_s)
            now_s = time.monotonic()
            if now_s > checked_s + 0.25:
                checked_s, self._ended = now_s, self._ended or not self.folder.is_running()
            batch = []
            for _, pattern, sample in self._bus.take():
                topic = str(sample.key_expr).partition("/")[2]
                if topic in self._selection and (pattern == topic or topic not in self._latched):
                    batch.append(check(now_s, topic, packet_of(sample)))
            yield batch

    def _end(self, *_: Any) -> None:
        self._ended = True


def check(now_s: float, topic: str, packet: Packet) -> Heard:
    if topic in TABLE:
        try:
            return Heard(now_s, topic, packet, TABLE[topic].decode(packet))
        except SchemaError as error:
            return Heard(now_s, topic, packet, None, str(error))
    with suppress(ValueError, RecursionError):
        if len(packet.payload) <= MAX_PAYLOAD_BYTES and "version" in _object(packet.payload):
            return Heard(now_s, topic, packet, None)
    return Heard(now_s, topic, packet, None, f"{topic}: not a JSON object with a version")


def _object(payload: bytes) -> dict[str, Any]:
    data = json.loads(payload.decode())
    return data if isinstance(data, dict) else {}
