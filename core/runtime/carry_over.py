"""Bringing changed settings or code to bear on a node that was restored from a checkpoint.

A checkpoint holds what `start` worked out from the old ones. Starting the node both ways shows which
values those are. Where the run has left such a value alone, the new one takes its place.
"""

from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from .checkpoint.saving import slots_of
from .host import Host
from .node import Part
from .ports import Input, Output
from .tasks import Task

_ABSENT = object()
_VALUES = (bool, int, float, complex, str, bytes, range, set, frozenset, Path, np.generic, type(None))


def carry_over(restored: Host, old: Host, new: Host) -> list[str]:
    """`old` and `new` have only just started. Returns the values that differ, but have since moved on."""
    merger = _Merger()
    for parts in zip(restored.parts, old.parts, new.parts, strict=True):
        merger.merge_fields(*(vars(part) for part in parts), path=type(parts[0]).__name__)
    return merger.conflicts


class _Merger:
    def __init__(self) -> None:
        self.conflicts: list[str] = []
        self._seen: set[int] = set()

    def merge_fields(self, kept: dict[Any, Any], old: dict[Any, Any], new: dict[Any, Any], path: str) -> None:
        for key, value in new.items():
            kept_value, old_value = kept.get(key, _ABSENT), old.get(key, _ABSENT)
            if (merged := self._merge(kept_value, old_value, value, f"{path}.{key}")) is not kept_value:
                kept[key] = merged

    def _merge(self, kept: Any, old: Any, new: Any, path: str) -> Any:
        if _same(old, new, set()) or _same(kept, new, set()) or id(kept) in self._seen:
            return kept
        fields = [_fields(each) for each in (kept, old, new)]
        whole = isinstance(kept, tuple | list | deque | np.ndarray) or type(kept) is not type(new)
        if whole or fields[0] is None or fields[1] is None or fields[2] is None:
            if _same(kept, old, set()):
                return new
            self.conflicts.append(path)
            return kept
        self._seen.add(id(kept))
        before = dict(fields[0])
        self.merge_fields(fields[0], fields[1], fields[2], path)
        for key, value in fields[0].items():
            if not isinstance(kept, dict) and value is not before.get(key, _ABSENT):
                object.__setattr__(kept, key, value)
        return kept


def _fields(thing: Any) -> dict[Any, Any] | None:
    if isinstance(thing, dict):
        return thing
    if isinstance(thing, tuple | list | deque):
        return dict(enumerate(thing)) | {"maxlen": getattr(thing, "maxlen", None)}
    slots = {name: getattr(thing, name) for name in slots_of(type(thing)) if hasattr(thing, name)}
    return (slots | getattr(thing, "__dict__", {})) or None


def _same(one: Any, other: Any, seen: set[tuple[int, int]]) -> bool:
    """The runtime's own objects, code, and what a library keeps to itself count as the same."""
    if one is other or (id(one), id(other)) in seen:
        return True
    if isinstance(one, _VALUES) or isinstance(other, _VALUES):
        return type(one) is type(other) and bool(one == other or (one != one and other != other))
    if type(one).__name__ != type(other).__name__:
        return False
    if isinstance(one, np.ndarray):
        return one.shape == other.shape and one.tobytes() == other.tobytes()
    if callable(one) or isinstance(one, Host | Part | Task | Input | Output):
        return True
    seen.add((id(one), id(other)))
    mine, theirs = _fields(one) or {}, _fields(other) or {}
    return mine.keys() == theirs.keys() and all(_same(mine[key], theirs[key], seen) for key in mine)
