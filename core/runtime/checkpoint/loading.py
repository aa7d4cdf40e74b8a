"""From a table of entries back to objects. Loading imports nothing and calls no function of the table's."""

import math
from collections import deque
from dataclasses import fields, is_dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from random import Random
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype
from pydantic import BaseModel

from ..node import Part
from .names import ATOMS, Names
from .saving import (
    ALIGNMENT,
    COLLECTIONS,
    FACTORIES,
    MAPPINGS,
    MAX_BYTES,
    MAX_DEPTH,
    MAX_OBJECTS,
    CheckpointError,
    slots_of,
    unsaved_of,
)

MAX_HASHED = 10 * MAX_OBJECTS  # hashing a tuple visits a shared item anew each time


def misfit(text: str) -> CheckpointError:
    return CheckpointError(f"the checkpoint does not fit today's code: {text:.300}")


class Loader:
    """Malformed entries raise LookupError, TypeError, ValueError and the like."""

    def __init__(
        self,
        table: list[Any],
        memory: memoryview,
        given: dict[str, Any],
        started: dict[str, Any],
        names: Names,
    ) -> None:
        """`started` is shaped like the roots, and holds what `start` has made."""
        if len(table) > MAX_OBJECTS:
            raise ValueError(f"more than {MAX_OBJECTS} objects")
        self._table, self._given, self._started, self._names = table, given, started, names
        self._made: dict[int, Any] = {}
        self._unfilled: deque[tuple[Any, str, list[Any], list[Any]]] = deque()
        self._hashed = self._copied = 0
        spare = np.empty(len(memory) + ALIGNMENT, np.uint8)
        self._memory = spare[-spare.ctypes.data % ALIGNMENT :][: len(memory)]
        self._memory[:] = np.frombuffer(memory, np.uint8)

    def roots(self) -> dict[str, Any]:
        """What can change is made empty and filled later, so only what can't is built by recursion."""
        roots, keyed = self._value([0], 0), []
        while self._unfilled:
            thing, kind, facts, values = self._unfilled.popleft()
            values = [self._value(value, 0) for value in values]
            if kind == "object":
                self._fill_object(thing, dict(zip(facts[0], values[1:], strict=True)))
            elif kind == "cell" and values:
                (thing.cell_contents,) = values
            elif kind in ("list", "deque"):
                thing.extend(values)
            elif kind != "cell":
                keyed.append((thing, values))
        for thing, values in reversed(keyed):  # a key's hash may need its attributes
            self._fill_keyed(thing, values)
        return roots

    def _value(self, value: Any, depth: int) -> Any:
        if type(value) in ATOMS:
            return value
        (place,) = value
        if type(place) is not int or place < 0 or depth > MAX_DEPTH:
            raise ValueError(f"a bad reference, or nesting more than {MAX_DEPTH} deep")
        if place not in self._made:
            kind, facts, values = self._table[place]
            if (thing := self._empty(kind, facts, values, depth)) is None:
                thing = self._whole(kind, facts, [self._value(each, depth + 1) for each in values])
            else:
                self._unfilled.append((thing, kind, facts, values))
            self._made[place] = thing
        return self._made[place]

    def _empty(self, kind: str, facts: list[Any], values: list[Any], depth: int) -> Any:
        if kind in MAPPINGS:
            return MAPPINGS[kind]()
        if kind in ("list", "set"):
            return COLLECTIONS[kind]()
        if kind == "deque":
            return deque(maxlen=facts[0])
        if kind == "cell":
            return CellType()
        if kind == "object":
            return self._empty_object(self._class(self._value(values[0], depth + 1)), *facts)
        return None

    def _whole(self, kind: str, facts: list[Any], values: list[Any]) -> Any:
        match kind:
            case "tuple":
                return tuple(values)
            case "frozenset":
                return frozenset(self._keys(values))
            case "row":
                if list(getattr(row := self._class(values[0]), "_fields", ())) != facts[0]:
                    raise misfit(f"the fields of {row.__name__} have changed")
                return tuple.__new__(row, values[1:])
            case "array":
                return self._array(*facts)
            case "scalar":
                return np.frombuffer(bytes.fromhex(facts[1]), _dtype(facts[0]))[0]
            case "given":
                return self._given[facts[0]]
            case "named":
                try:
                    return self._names.find(tuple(facts[0]))
                except LookupError:
                    raise misfit(f"there is no {' '.join(map(str, facts[0]))} to restore") from None
            case "method" | "function" | "partial":
                return self._callable(kind, facts, values)
        return self._library_value(kind, facts, values)

    def _library_value(self, kind: str, facts: list[Any], values: list[Any]) -> Any:
        match kind:
            case "bytes" | "bytearray":
                piece = self._array("|u1", [facts[1]], [1], facts[0], False)
                if (copied := self._copied + piece.size) > MAX_BYTES:
                    raise ValueError(f"more than {MAX_BYTES >> 20} MB of bytes")
                self._copied = copied
                return piece.tobytes() if kind == "bytes" else bytearray(piece.data)
            case "generator":
                generator = np.random.Generator(np.random.PCG64(0))
                generator.bit_generator.state = facts[0]
                return generator
            case "random":
                (version, state, spare), random = facts[0], Random(0)
                random.setstate((version, tuple(state), spare))
                return random
            case "range" | "slice" | "complex":
                return {"range": range, "slice": slice, "complex": complex}[kind](*values)
            case "path":
                return Path(facts[0])
            case "factory":
                return FACTORIES[facts[0]]
        raise ValueError(f"an entry of kind {kind!r:.40}")

    def _callable(self, kind: str, facts: list[Any], values: list[Any]) -> Any:
        if kind == "partial":
            bound = partial(values[0], *values[1])
            bound.__setstate__((bound.func, bound.args, values[2], None))  # pyright: ignore
            return bound
        if kind == "method":
            (owner,), (name,) = values, facts
            method = next((vars(base)[name] for base in type(owner).__mro__ if name in vars(base)), None)
            ours = isinstance(owner, Part) or self._names.is_plain(type(owner))
            if not (ours and isinstance(method, FunctionType) and self._names.wrote(method)):
                raise misfit(f"{type(owner).__name__} has no method {name}")
            return MethodType(method, owner)
        try:
            code, module = self._names.find_code(*facts[0])
        except LookupError:
            raise misfit(f"there is no function {facts[0][1]} to restore") from None
        if list(code.co_freevars) != facts[1]:
            raise misfit(f"{code.co_qualname} uses other variables")
        function = FunctionType(code, module, None, values[0], tuple(values[2:]))
        function.__kwdefaults__ = values[1]
        return function

    def _array(self, descr: Any, shape: list[int], strides: list[int], offset: int, writeable: bool) -> Any:
        dtype, lengths = _dtype(descr), list(zip(shape, strides, strict=True))
        if not all(type(number) is int for number in (*shape, *strides, offset)):
            raise ValueError("an array's layout is not in whole numbers")
        low = offset + sum((length - 1) * stride for length, stride in lengths if stride < 0)
        high = (
            offset + sum((length - 1) * stride for length, stride in lengths if stride > 0) + dtype.itemsize
        )
        if 0 in shape:
            array = np.empty(shape, dtype)
        elif low < 0 or high > len(self._memory) or not 0 < math.prod(shape) <= MAX_BYTES:
            raise ValueError("an array lies outside the checkpoint")
        else:
            array = np.ndarray(shape, dtype, self._memory, offset, strides)
        array.flags.writeable = writeable
        return array

    def _class(self, kind: Any) -> type:
        if not (isinstance(kind, type) and self._names.is_plain(kind)):
            raise ValueError("an object of a class that a checkpoint may not hold")
        return kind

    def _empty_object(self, kind: type, names: list[str], extra: Any) -> Any:
        wanted = [field.name for field in fields(kind) if field.init] if is_dataclass(kind) else []
        wanted = list(kind.model_fields) if issubclass(kind, BaseModel) else wanted
        if new := [name for name in wanted if name not in names and name not in unsaved_of(kind)]:
            raise misfit(f"{kind.__name__} has the new field {new[0]}")
        if issubclass(kind, BaseException):
            return BaseException.__new__(kind)
        if issubclass(kind, BaseModel):
            record = object.__new__(kind)
            object.__setattr__(record, "__pydantic_fields_set__", set(extra))
            object.__setattr__(record, "__pydantic_extra__", None)
            object.__setattr__(record, "__pydantic_private__", None)
            return record
        thing, twin = object.__new__(kind), self._started
        if unsaved := unsaved_of(kind):
            for key in extra:
                twin = (twin if isinstance(twin, dict) else getattr(twin, "__dict__", {})).get(key)
            if type(twin) is kind:
                vars(thing).update((name, value) for name, value in vars(twin).items() if name in unsaved)
        return thing

    def _fill_object(self, thing: Any, attributes: dict[str, Any]) -> None:
        kind, also_saved = type(thing), getattr(thing, "also_saved", ())
        for name, value in attributes.items():
            if name in slots_of(kind):
                slots_of(kind)[name].__set__(thing, value)
            elif name in also_saved:
                _put(thing, name, value)
            elif name == "args" and isinstance(thing, BaseException):
                thing.args = value if type(value) is tuple else ()
            elif hasattr(thing, "__dict__"):
                vars(thing)[name] = value
            else:
                raise misfit(f"{kind.__name__} has no field {name}")

    def _fill_keyed(self, thing: Any, values: list[Any]) -> None:
        if isinstance(thing, set):
            return thing.update(self._keys(values))
        if hasattr(thing, "default_factory"):
            thing.default_factory = values[0]
        middle = len(values) // 2 + 1
        for key, value in zip(self._keys(values[1:middle]), values[middle:], strict=True):
            thing[key] = value

    def _keys(self, keys: list[Any]) -> list[Any]:
        level = keys
        for _ in range(MAX_DEPTH):
            below: list[Any] = []
            for key in level:
                if isinstance(key, tuple):
                    below += key
                elif type(key).__hash__ is not object.__hash__ and self._names.is_plain(type(key)):
                    below += getattr(key, "__dict__", {}).values()
                    below += (getattr(key, name, None) for name in slots_of(type(key)))
                if self._hashed + len(below) > MAX_HASHED:
                    raise ValueError("its keys are too large")
            self._hashed += len(below)
            if not (level := below):
                return keys
        raise ValueError("its keys are nested too deep")


def _put(thing: Any, path: str, value: Any) -> None:
    present, (owner, _, name) = attrgetter(path)(thing), path.rpartition(".")
    if type(present) is not type(value) or np.shape(present) != np.shape(value):
        raise misfit(f"{type(thing).__name__}.{path} has another shape")
    if isinstance(present, np.ndarray):
        present[...] = value
    else:
        setattr(attrgetter(owner)(thing), name, value)


def _tupled(descr: Any) -> Any:
    """JSON has made lists of a field, of its title and name, and of its shape."""
    if isinstance(descr, str):
        return descr
    return [
        (name if isinstance(name, str) else tuple(name), _tupled(kind), *map(tuple, shape))
        for name, kind, *shape in descr
    ]


def _dtype(descr: Any) -> np.dtype[Any]:
    if (dtype := descr_to_dtype(_tupled(descr))).hasobject or not dtype.itemsize:
        raise ValueError("an array of objects")
    return dtype
