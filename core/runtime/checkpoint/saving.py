"""From a graph of objects to a table of JSON entries and one block of raw memory.

An entry is `[kind, ...]`. A value in it is a JSON atom, or `[index]` of another entry. So what two owners
share, they still share when it is loaded.
"""

import ctypes
import json
import math
import time
from bisect import bisect_right
from collections import Counter, OrderedDict, defaultdict, deque
from copy import copy
from functools import cache, partial
from operator import attrgetter
from pathlib import PosixPath
from random import Random
from types import CellType, FunctionType, MemberDescriptorType, MethodType
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.format import dtype_to_descr
from pydantic import BaseModel

from ...errors import ConfigError
from ...messages.message import Message
from .names import ATOMS, Names

MAX_OBJECTS = 500_000
MAX_BYTES, MAX_TABLE_BYTES = 96 * 2**20, 2**24  # arrays, and all else: together they fit an MCAP record
MAX_DEPTH = 100
ALIGNMENT = 64  # arrays keep theirs, so vector code takes the same path

COLLECTIONS = {kind.__name__: kind for kind in (tuple, frozenset, list, set, deque)}
MAPPINGS = {kind.__name__: kind for kind in (dict, OrderedDict, Counter, defaultdict)}
FACTORIES = {kind.__name__: kind for kind in (list, dict, set, int, float, deque)}

Entry = tuple[str, list[Any], tuple[Any, ...]]  # its kind, facts that are JSON already, and its values


class CheckpointError(ConfigError):
    """A state can't be saved, or a checkpoint is damaged or does not fit today's code."""


class _Unsavable(Exception):
    pass


@cache
def slots_of(kind: type) -> dict[str, Any]:
    if issubclass(kind, BaseModel):
        return {}
    members = (member for base in kind.__mro__[:-1] for member in vars(base).items())
    own = {name: slot for name, slot in members if isinstance(slot, MemberDescriptorType)}
    return {name: slot for name, slot in own.items() if not name.startswith("__")}


@cache
def unsaved_of(kind: type) -> tuple[str, ...]:
    """What a class and its bases leave out. An instance's `also_saved` names numbers and arrays in those."""
    lists = (vars(base).get("unsaved") for base in kind.__mro__)
    return tuple(name for names in lists if isinstance(names, tuple) for name in names)


@cache
def _never_changes(kind: type) -> bool:
    """A frozen model or a tuple may hold a list or an array that does, so a class has to say so."""
    return issubclass(kind, Message) or getattr(kind, "never_changes", None) is True


def _is_frozen(thing: object) -> bool:
    """Then it need not be copied while the node waits."""
    return _never_changes(type(thing)) or (isinstance(thing, tuple) and ATOMS.issuperset(map(type, thing)))


def _bounds(array: np.ndarray) -> tuple[int, int, int]:
    """The addresses of its lowest byte, of its end, and of its first item."""
    if not array.size:
        return 0, 0, 0
    first = array.ctypes.data
    return (first, first + array.nbytes, first) if array.flags.forc else (*byte_bounds(array), first)


class Snapshot:
    """Making one copies all that can change, and holds up the node. `encode` can then run on any thread."""

    def __init__(
        self, roots: dict[str, Any], given: dict[str, Any], names: Names, budget_s: float = math.inf
    ) -> None:
        """`given` objects exist before a checkpoint is loaded, and are only named."""
        self._budget_s, self._until_s = budget_s, time.thread_time() + budget_s
        self._names = names
        self._given = {id(thing): name for name, thing in given.items()}
        self._entries: dict[int, Entry] = {}
        self._owners: dict[int, tuple[Any, Any]] = {}  # each thing, and what it was first found in
        self._arrays: list[np.ndarray] = []
        self._memory: list[bytes] = []
        self._size = 0
        self._offsets: list[tuple[np.ndarray, int]] = []
        self._frozen: list[Any] = []
        self._walk([(roots, None)], self._frozen)

    def encode(self) -> tuple[bytes, list[bytes]]:
        """The table, whose first entry is the roots, and the pieces of the memory."""
        self._until_s = math.inf
        self._walk([self._owners[id(thing)] for thing in self._frozen], None)
        for array, offset in self._offsets:
            facts = [dtype_to_descr(array.dtype), array.shape, array.strides, offset, array.flags.writeable]
            self._entries[id(array)] = "array", facts, ()
        places = {key: [place] for place, key in enumerate(self._entries)}
        rows = []
        for kind, facts, values in self._entries.values():  # one at a time, so that the node's thread runs
            row = [kind, facts, [value if type(value) in ATOMS else places[id(value)] for value in values]]
            rows.append(_ENCODER.encode(row))
        table = f"[{','.join(rows)}]".encode()
        if len(table) > MAX_TABLE_BYTES:
            raise CheckpointError(f"its state takes more than {MAX_TABLE_BYTES >> 20} MB outside arrays")
        if self._size > MAX_BYTES:
            raise CheckpointError(f"its arrays and bytes take more than {MAX_BYTES >> 20} MB")
        return table, self._memory

    def _walk(self, level: list[tuple[Any, Any]], later: list[Any] | None) -> None:
        owners, entries = self._owners, self._entries
        owners.update((id(found[0]), found) for found in level)
        for _ in range(MAX_DEPTH):
            below = []
            for place, (thing, _) in enumerate(level):
                if not place % 256:
                    self._check_time(thing)
                if later is not None and _is_frozen(thing):
                    later.append(thing)
                    continue
                try:
                    entry = entries[id(thing)] = self._entry(thing)
                except _Unsavable:
                    what = f"{type(thing).__module__}.{type(thing).__qualname__}".removeprefix("builtins.")
                    raise CheckpointError(f"{self._where(thing)} is a {what}, which can't be saved") from None
                if ATOMS.issuperset(map(type, entry[2])):
                    continue
                if len(entry[2]) > MAX_OBJECTS:
                    raise CheckpointError(f"{self._where(thing)} has more than {MAX_OBJECTS} objects")
                for value in entry[2]:
                    if type(value) not in ATOMS and id(value) not in owners:
                        owners[id(value)] = found = (value, thing)
                        below.append(found)
                if len(owners) > MAX_OBJECTS:
                    raise CheckpointError(f"it has more than {MAX_OBJECTS} objects, at {self._where(thing)}")
            if not (level := below):
                return self._copy_arrays()
        raise CheckpointError(f"{self._where(level[0][0]):.200} is nested more than {MAX_DEPTH} deep")

    def _check_time(self, thing: Any) -> None:
        if time.thread_time() > self._until_s:
            raise CheckpointError(
                f"copying its state would hold it up for more than {self._budget_s:g} s, at "
                f"{self._where(thing)}; keep bulk data in arrays"
            )

    def _entry(self, thing: Any) -> Entry:
        kind = type(thing)
        if (given := self._given.get(id(thing))) is not None:
            return "given", [given], ()
        if fixed := self._names.fixed.get(id(thing)):
            return "named", [fixed[0]], ()
        if kind is tuple or kind is list or kind is set or kind is frozenset:
            return kind.__name__, [], tuple(thing)
        if kind is np.ndarray and not thing.dtype.hasobject:
            self._arrays.append(thing)
            return "array", [], ()
        if kind in MAPPINGS.values():
            factory = getattr(thing, "default_factory", None)
            return kind.__name__, [], (factory, *thing.keys(), *thing.values())
        if name := self._names.name_of(thing):
            return "named", [name], ()
        if not self._names.is_plain(kind):
            return self._library_entry(thing)
        if isinstance(thing, tuple):
            return "row", [list(getattr(kind, "_fields", ()))], (kind, *thing)
        return self._instance(thing)

    def _instance(self, thing: Any) -> Entry:
        kind = type(thing)
        attributes = dict(getattr(thing, "__dict__", ()))
        for name in slots_of(kind):
            if hasattr(thing, name):
                attributes[name] = getattr(thing, name)
        extra: Any = None
        if isinstance(thing, BaseModel):
            if thing.__pydantic_extra__ or thing.__pydantic_private__:
                raise _Unsavable
            extra = sorted(thing.model_fields_set)
        elif isinstance(thing, BaseException):
            attributes["args"] = thing.args
        elif unsaved := unsaved_of(kind):
            attributes = {name: value for name, value in attributes.items() if name not in unsaved}
            attributes |= {path: copy(attrgetter(path)(thing)) for path in getattr(thing, "also_saved", ())}
            extra = self._path(thing)
        return "object", [list(attributes), extra], (kind, *attributes.values())

    def _library_entry(self, thing: Any) -> Entry:
        kind: Any = type(thing)
        if kind is deque:
            return "deque", [thing.maxlen], tuple(thing)
        if issubclass(kind, np.generic) and not thing.dtype.hasobject and thing.dtype.itemsize:
            return "scalar", [dtype_to_descr(thing.dtype), thing.tobytes().hex()], ()
        if kind is bytes or kind is bytearray:
            return kind.__name__, [self._add(bytes(thing), 0), len(thing)], ()
        if kind is np.random.Generator and type(thing.bit_generator) is np.random.PCG64:
            return "generator", [thing.bit_generator.state], ()
        if kind is Random:
            return "random", [thing.getstate()], ()
        if kind is range or kind is slice:
            return kind.__name__, [], (thing.start, thing.stop, thing.step)
        if kind is complex:
            return "complex", [], (thing.real, thing.imag)
        if kind is PosixPath:
            return "path", [str(thing)], ()
        if kind is type and FACTORIES.get(thing.__name__) is thing:
            return "factory", [thing.__name__], ()
        if kind is partial:
            return "partial", [], (thing.func, thing.args, thing.keywords)
        if kind is MethodType and getattr(type(thing.__self__), thing.__name__, None) is thing.__func__:
            return "method", [thing.__name__], (thing.__self__,)
        if kind is FunctionType and (name := self._names.code_name(thing)):
            facts = [name, thing.__code__.co_freevars]
            return "function", facts, (thing.__defaults__, thing.__kwdefaults__, *(thing.__closure__ or ()))
        if kind is CellType:
            return "cell", [], () if thing == CellType() else (thing.cell_contents,)
        raise _Unsavable

    def _copy_arrays(self) -> None:
        """Arrays whose memory overlaps get one copy of it, so views stay views, whoever made them."""
        bounds = []
        for place, array in enumerate(self._arrays):
            if not place % 256:
                self._check_time(array)
            bounds.append(_bounds(array))
        spans: list[list[int]] = []
        for low, high, _ in sorted(bounds):
            if spans and low < spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], high)
            else:
                spans.append([low, high])
        if self._size + sum(high - low for low, high in spans) > MAX_BYTES:
            largest = self._where(max(self._arrays, key=lambda array: array.nbytes))
            raise CheckpointError(f"its arrays take more than {MAX_BYTES >> 20} MB; the largest is {largest}")
        lows = [low for low, _ in spans]
        shifts = [self._add(ctypes.string_at(low, high - low), low) - low for low, high in spans]
        for array, (low, high, first) in zip(self._arrays, bounds, strict=True):
            self._offsets.append((array, first + shifts[bisect_right(lows, low) - 1] if high else 0))
        self._arrays = []

    def _add(self, memory: bytes, address: int) -> int:
        padding = (address - self._size) % ALIGNMENT
        self._memory += bytes(padding), memory
        self._size += padding + len(memory)
        return self._size - len(memory)

    def _path(self, thing: Any) -> list[Any]:
        """The keys that lead to a thing from the roots, with None for a place in a collection."""
        path: list[Any] = []
        while (owner := self._owners[id(thing)][1]) is not None:
            kind, facts, values = self._entries[id(owner)]
            values = list(values)
            keys = (
                facts[0] if kind == "object" else values[1 : len(values) // 2 + 1] if kind in MAPPINGS else []
            )
            named = zip(reversed(keys), reversed(values), strict=False)
            path.append(next((key for key, value in named if value is thing and type(key) is str), None))
            thing = owner
        return path[::-1]

    def _where(self, thing: Any) -> str:
        return "".join("[...]" if key is None else f".{key}" for key in self._path(thing)).removeprefix(".")


_ENCODER = json.JSONEncoder(separators=(",", ":"))
