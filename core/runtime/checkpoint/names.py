"""What a checkpoint names instead of saving it: classes, code, constants, and what is fixed for the run.

A name is only ever looked up among what is loaded, and belongs to zenrig or to the robot's own code.
"""

import sys
from abc import ABC
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from inspect import unwrap
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, Generic, Protocol

from pydantic import BaseModel

from ...messages.topic import TABLE, Topic
from ..blueprint import PACKAGE
from ..node import Part
from ..setup import Setup

Name = tuple[Any, ...]

ATOMS = frozenset({type(None), bool, int, float, str})
_ZENRIG = tuple(f"{PACKAGE}.{folder}." for folder in ("core", "hal", "nodes"))
_RUNTIME = f"{PACKAGE}.core.runtime."
_RUNTIME_STATE = ("goals", "ports", "tasks", "_node", "arm_job")  # the rest holds files and processes
_ERRORS = (Exception, BaseException, ValueError)
_PLAIN_BASES = (object, tuple, Generic, Protocol, ABC, BaseModel, *_ERRORS)


class Names:
    def __init__(self, setup: Setup, part_classes: frozenset[type]) -> None:
        self._setup, self._part_classes = setup, part_classes
        homes = {
            owner.__module__ for part in part_classes for owner in part.__mro__ if issubclass(owner, Part)
        }
        self._packages = {home.partition(".")[0] for home in homes} - {PACKAGE}
        self._folder = setup.folder.resolve()
        self._owned: dict[str, bool] = {}
        self._plain: dict[type, bool] = {}
        self.fixed: dict[int, tuple[Name, object]] = {}  # by id, which holding the object keeps unique
        self._index(("setup",), setup)
        for name, module in tuple(sys.modules.items()):  # a module comes after those that it imports from
            if self.owns(name):
                for key, value in tuple(vars(module).items()):
                    if not key.startswith("__") and self._is_constant(value):
                        self.fixed.setdefault(id(value), (("constant", _short(name), key), value))

    def owns(self, module: str) -> bool:
        if module not in self._owned:
            if module.startswith(_RUNTIME):
                self._owned[module] = module.endswith(_RUNTIME_STATE)
            else:
                self._owned[module] = module.startswith(_ZENRIG) or self._is_the_robots(module)
        return self._owned[module]

    def is_plain(self, kind: type) -> bool:
        """Whether an instance is no more than its attributes, and making or dropping one runs no code."""
        if kind not in self._plain:
            own = all(base in _PLAIN_BASES or self.owns(base.__module__) for base in kind.__mro__)
            barred = hasattr(kind, "__del__") or issubclass(kind, Part)
            self._plain[kind] = own and not barred and self.owns(kind.__module__)
        return self._plain[kind]

    def name_of(self, thing: object) -> Name | None:
        if id(thing) in self.fixed:
            return self.fixed[id(thing)][0]
        if isinstance(thing, Topic):
            return "topic", thing.name
        if isinstance(thing, Enum) and self.owns(type(thing).__module__):
            return "member", *_title(type(thing)), thing.name
        if isinstance(thing, type) and self.is_plain(thing):
            return "class", *_title(thing)
        return None

    def find(self, name: Name) -> Any:
        """Raises LookupError if today's code has no such thing."""
        match name:
            case ("topic", topic):
                return TABLE[topic]
            case ("class", module, title) if self.is_plain(kind := self._classes[module, title]):
                return kind
            case ("member", module, title, member) if issubclass(kind := self._classes[module, title], Enum):
                return kind[member]
            case ("constant", module, key) if self._is_constant(value := vars(self._module(module))[key]):
                return value
            case ("setup", *path):
                found: Any = self._setup
                for key in path:
                    lazy = isinstance(key, str) and isinstance(
                        getattr(type(found), key, None), cached_property
                    )
                    found = getattr(found, key) if lazy else dict(self._children(found))[key]
                return found
        raise LookupError(name)

    def wrote(self, method: FunctionType) -> bool:
        return method.__module__ == Part.__module__ or self.owns(method.__module__)

    def code_name(self, function: FunctionType) -> Name | None:
        """Only what is written in a node, a driver or the robot's own code: no library function."""
        module, title = function.__globals__.get("__name__", ""), function.__code__.co_qualname
        codes = self._codes(module, title) if self.owns(module) else []
        place = next((place for place, code in enumerate(codes) if code is function.__code__), None)
        return None if place is None else (_short(module), title, place)

    def find_code(self, module: str, title: str, place: int) -> tuple[CodeType, dict[str, Any]]:
        found = self._module(module)
        return self._codes(found.__name__, title)[place], vars(found)

    @cached_property
    def _classes(self) -> dict[Name, type]:
        found: dict[Name, type] = {}
        seen, waiting = {object}, [object]
        while waiting:
            for kind in type.__subclasses__(waiting.pop()):
                if kind not in seen:
                    seen.add(kind)
                    waiting.append(kind)
                    if isinstance(module := vars(kind).get("__module__"), str) and self.owns(module):
                        # `dataclass(slots=True)` leaves a class of the same name behind.
                        current = vars(sys.modules.get(module, sys)).get(kind.__qualname__)
                        if not isinstance(current, type) or current is kind:
                            found[_title(kind)] = kind
        return found

    def _codes(self, module: str, title: str) -> list[CodeType]:
        """Those of one qualified name, which all lambdas of a function share."""
        owner: Any = None
        outer: Any = sys.modules[module]
        for key in title.partition(".<locals>")[0].split("."):
            owner, outer = outer, getattr(outer, "__dict__", {}).get(key)
        in_a_part = any(owner in part.__mro__ for part in self._part_classes)
        if not isinstance(outer, FunctionType) or not (in_a_part or self._is_the_robots(module)):
            return []
        if outer.__module__ != module:
            return []
        return [code for code in _within(unwrap(outer).__code__) if code.co_qualname == title]

    def _module(self, short: str) -> ModuleType:
        """The robot's file may since have moved, and be loaded under another name."""
        for name in sorted(sys.modules, key=lambda name: name != short):
            if _short(name) == short and self.owns(name):
                return sys.modules[name]
        raise LookupError(short)

    def _is_the_robots(self, module: str) -> bool:
        package = module.partition(".")[0]
        if package == PACKAGE or package in sys.stdlib_module_names or module not in sys.modules:
            return False
        file = getattr(sys.modules[module], "__dict__", {}).get("__file__") or ""
        beside = file.startswith(f"{self._folder}/") and "-packages/" not in file
        return beside or package in self._packages

    def _is_constant(self, value: object) -> bool:
        kind = type(value)
        if kind.__name__ == "ndarray" or kind in (object, frozenset, tuple, list, dict, set):
            return True
        return self.is_plain(kind) and not isinstance(value, Topic)

    def _index(self, name: Name, thing: object) -> None:
        if (
            type(thing) not in ATOMS
            and id(thing) not in self.fixed
            and not (type(thing) is tuple and not thing)
        ):
            self.fixed[id(thing)] = name, thing
            for key, child in self._children(thing):
                self._index((*name, key), child)

    def _children(self, thing: object) -> list[tuple[Any, Any]]:
        if isinstance(thing, dict):
            return [(key, value) for key, value in thing.items() if isinstance(key, str)]
        if isinstance(thing, tuple | list):
            return list(enumerate(thing))
        walked = thing is self._setup or self.is_plain(type(thing))
        return list(getattr(thing, "__dict__", {}).items()) if walked else []


def _title(kind: type) -> Name:
    return _short(kind.__module__), kind.__qualname__


def _short(module: str) -> str:
    return Path(module).stem if "/" in module else module


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _within(constant)
