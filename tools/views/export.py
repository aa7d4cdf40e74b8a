"""A recording as one indexed MCAP file that other viewers can draw."""

import base64
import os
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from mcap.writer import Writer
from pydantic_core import from_json, to_json

from ...core.errors import ConfigError
from ...core.files import check_writable
from ...core.messages import topics
from ...core.messages.topic import TABLE
from ...core.runtime.logfile import Stored
from ...core.runtime.recording import read_messages, read_setup
from ..timeline import decode
from .foxglove import ALSO_PASSED, CONVERTERS, Converted, camera_mount, map_grid
from .foxglove_schemas import FOXGLOVE, Schema, own_schema

MAX_LATENCY_S = 10.0  # a stamp further from its log time is on some other clock


@dataclass
class Exported:
    topics: Counter[str] = field(default_factory=Counter)
    invalid: int = 0  # messages left out
    damage: list[str] = field(default_factory=list)


def check_export_path(output: Path, recording: Path) -> None:
    if output.suffix.lower() != ".mcap":
        raise ConfigError(f"{output}: an export's name must end in .mcap")
    check_writable(output)
    if recording.resolve() in (output.resolve(), output.resolve().parent):
        raise ConfigError(f"{output}: an export must lie outside the recording, so that it can't damage it")


def export_mcap(recording: Path, output: Path) -> Exported:
    """Convert a recording's folder or a logger's file, as a stream and without thinning."""
    result = Exported()
    setup, manifest = read_setup(recording) if recording.is_dir() else (None, None)
    messages = read_messages(recording, result.damage)
    if not (first := next(messages, None)):
        raise ConfigError(f"{recording}: holds no readable message")
    if manifest:
        calendar_s, run_s = manifest.started.timestamp(), manifest.started_s
    else:  # a logger's file has no date but that of its last write
        calendar_s, run_s = recording.stat().st_mtime, max(each.time_s for each in read_messages(recording))
    mount = setup and setup.robot.camera and camera_mount(setup.robot.camera)

    with TemporaryDirectory(prefix=".export-", dir=output.parent) as folder:
        draft = Path(folder) / output.name
        with draft.open("wb") as file:
            writer = _Writer(file, max(0, round(calendar_s * 1e9) - round(run_s * 1e9)), result.topics)
            if setup and setup.robot.has_base:
                writer.add_converted(map_grid(setup.world.site.grid), first.time_s, first.time_s)
            for stored in chain((first,), messages):
                result.invalid += not writer.add(stored)
                if mount and stored.topic == topics.CAMERA.name:
                    writer.add_converted(mount, stored.time_s, stored.time_s)
            writer.finish()
            file.flush()
            os.fsync(file.fileno())
        draft.replace(output)
    return result


class _Writer:
    def __init__(self, file: IO[bytes], offset_ns: int, counts: Counter[str]) -> None:
        self._offset_ns, self._counts = offset_ns, counts
        self._channels: dict[tuple[str, bool], int] = {}  # by topic, and whether it has Foxglove's schema
        self._schemas: dict[str, int] = {}
        self._mcap = Writer(file)
        self._mcap.start(library="zenrig export")
        self._mcap.add_metadata("zenrig", {"calendar_minus_run_clock_ns": str(offset_ns)})
        self.finish = self._mcap.finish

    def add(self, stored: Stored) -> bool:
        """False: the message is not valid."""
        if stored.topic not in CONVERTERS:
            return self._pass_through(stored, stored.topic)
        if not (message := decode(TABLE[stored.topic], stored)):
            return False
        plausible = message.stamp_s > 0 and abs(message.stamp_s - stored.time_s) < MAX_LATENCY_S
        for converted in CONVERTERS[stored.topic](message):
            self.add_converted(converted, stored.time_s, message.stamp_s if plausible else stored.time_s)
        return stored.topic not in ALSO_PASSED or self._pass_through(stored, ALSO_PASSED[stored.topic])

    def add_converted(self, converted: Converted, time_s: float, stamp_s: float) -> None:
        topic, schema, fields = converted
        if (topic, True) not in self._channels:
            self._channels[topic, True] = self._open(topic, schema, FOXGLOVE[schema])
        sec, nsec = divmod(self._calendar_ns(stamp_s), 10**9)
        self._write(topic, True, time_s, {"timestamp": {"sec": sec, "nsec": nsec}, **fields})

    def _pass_through(self, stored: Stored, topic: str) -> bool:
        try:
            fields = _without_nulls(from_json(stored.packet.payload, allow_inf_nan=False))
        except ValueError:
            return False
        if not isinstance(fields, dict):
            return False
        if stored.packet.attachment:
            fields["$attachment"] = base64.b64encode(stored.packet.attachment).decode()
        if (topic, False) not in self._channels:
            self._channels[topic, False] = self._open(topic, *own_schema(stored.topic, fields))
        self._write(topic, False, stored.time_s, fields)
        return True

    def _open(self, topic: str, name: str, schema: Schema) -> int:
        if name not in self._schemas:
            self._schemas[name] = self._mcap.register_schema(name, "jsonschema", to_json(schema))
        return self._mcap.register_channel(f"/{topic}", "json", self._schemas[name])

    def _write(self, topic: str, converted: bool, time_s: float, fields: dict[str, Any]) -> None:
        time_ns, data = self._calendar_ns(time_s), to_json(fields, inf_nan_mode="null")
        self._mcap.add_message(self._channels[topic, converted], time_ns, data, time_ns)
        self._counts[f"/{topic}"] += 1

    def _calendar_ns(self, time_s: float) -> int:
        return min(round(time_s * 1e9) + self._offset_ns, 2**64 - 1)


def _without_nulls(value: Any) -> Any:
    """The schemas have no unions, so a field that is None is left out."""
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value
