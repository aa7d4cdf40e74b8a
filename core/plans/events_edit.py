"""Changing one event of `events.yaml`, and no other character of it."""

from operator import attrgetter
from pathlib import Path
from typing import Any

from ..config import Document
from ..errors import ConfigError
from ..inputs import larger_than
from ..world_edit import rewritten
from .events import MAX_BYTES, Events, document_of


def with_event(path: Path, content: bytes, name: str, event: dict[str, Any] | None, zone: str) -> bytes:
    """None removes it. A file with no settings yet is given `zone`, so that it says what its times mean."""
    if not (old := document_of(path, content).data):
        content += b"\n" * (content[-1:] not in b"\n") + f"version: 1\ntimezone: {zone}\n".encode()
        old = document_of(path, content).data
    events = {**(old.get("events") or {}), name: event}
    changes = {"events": {key: value for key, value in events.items() if value is not None}}
    wanted = Document(path, old | changes)
    wanted.validate(Events)
    edited = rewritten(content, old, changes, wanted, attrgetter("data"), nested=event is not None)
    if len(edited) > MAX_BYTES:
        raise ConfigError(f"{path} would be {larger_than(MAX_BYTES)}")
    return edited
