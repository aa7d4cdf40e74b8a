"""From the robot file to checked classes and parameters, before any node starts."""

import importlib
import importlib.util
import inspect
import os
import pkgutil
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from ..config import Config, Document, Location
from ..devices import DRIVERS, BuiltInDriver
from ..errors import ConfigError, missing_extra, unknown_name
from ..inputs import named_path, namesake
from ..robot import NONE, Robot
from .node import Node, Part
from .ports import Device, members
from .setup import Setup

PACKAGE = __name__.partition(".")[0]


@dataclass(frozen=True)
class Blueprint:
    """How to build a node or a driver."""

    part_class: type[Part]
    params: Any = None  # None: the defaults
    drivers: dict[str, "Blueprint"] = field(default_factory=dict)  # by the node's attribute

    def prepare(self, setup: Setup) -> None:
        for blueprint in (self, *self.drivers.values()):
            blueprint.part_class.prepare(setup)


def params_class(part_class: type) -> type[Config]:
    return getattr(part_class, "Params", Config)


def load_blueprints(robot: Robot, document: Document, folder: Path) -> dict[str, Blueprint]:
    """Every enabled node of a robot, or of one host. `document` is its file, for the lines in errors."""
    loader = _Loader(robot, document, folder)
    blueprints = {name: loader.node(name) for name in robot.nodes_on(robot.on_host)}
    owners: dict[type, str] = {}
    for name, blueprint in blueprints.items():
        for driver in blueprint.drivers.values():
            several = isinstance(getattr(robot, getattr(driver.part_class, "section")), dict)  # noqa: B009
            if not several and owners.setdefault(driver.part_class, name) != name:
                text = f"{name} and {owners[driver.part_class]} use the same device; one node must own it"
                raise document.error(("nodes", name), text)
    return blueprints


def load_driver(document: Document, interface: type, node: str = "") -> Blueprint:
    """One driver by itself. `node` picks among several cameras."""
    robot = document.validate(Robot)
    return _Loader(robot, document, document.path.parent.resolve()).driver(robot, interface, node)


def import_file(path: Path) -> ModuleType:
    """Import a user's file, once. It can import its neighbours by name."""
    path = path.resolve()
    if not path.is_file():
        raise ConfigError(f"{path}: no such file{namesake(path)}")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    importlib.invalidate_caches()
    try:
        found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
        if found and found.origin == str(path):
            return importlib.import_module(path.stem)
        return sys.modules.get(str(path)) or _import_under_its_path(path)
    except (Exception, SystemExit) as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = own[-1].lineno if own else getattr(error, "lineno", None) or 1
        advice = "; save it as UTF-8" if "null bytes" in str(error) else ""
        raise ConfigError(f"{path}:{line}: {type(error).__name__}: {error}{advice}") from None


def _import_under_its_path(path: Path) -> ModuleType:
    """For a file whose name another module already has."""
    spec = importlib.util.spec_from_file_location(str(path), path)
    if spec is None or spec.loader is None:
        raise ImportError("not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module


@dataclass(frozen=True)
class _Loader:
    robot: Robot
    document: Document
    folder: Path

    def node(self, name: str) -> Blueprint:
        spec, at = self.robot.nodes[name], ("nodes", name)
        builtin = importlib.import_module(f"{PACKAGE}.nodes")
        found = pkgutil.iter_modules(builtin.__path__)
        modules = {module.name: f"nodes.{module.name}" for module in found if not module.ispkg}
        node_class = self.find(spec.use or name, Node, "node", modules, (*at, "use"))
        devices = {key: value for key, value in members(node_class).items() if isinstance(value, Device)}
        robot = self.robot.as_it_is() if node_class.sees_truth else self.robot
        drivers = {key: self.driver(robot, device.interface, name) for key, device in devices.items()}
        return Blueprint(node_class, self.params(node_class, spec.params, at), drivers)

    def driver(self, robot: Robot, interface: Any, node: str) -> Blueprint:
        """A section that holds several devices has one under each node's name."""
        section = interface.section
        spec, at = getattr(robot, section), (section,)
        if isinstance(spec, dict):
            spec, at = spec.get(node), (section, node)
        if spec is None or spec.driver == NONE:
            raise self.document.error(
                ("nodes", node), f"this node needs the robot's `{'.'.join(at)}` section"
            )
        simulated = {} if section == "gamepad" else {"sim": f"hal.sim.{section}"}
        builtin = {**simulated, **DRIVERS.get(section, {})}
        driver_class = self.find(spec.driver, interface, "driver", builtin, (*at, "driver"))
        return Blueprint(driver_class, self.params(driver_class, spec.params, at))

    def params(self, part_class: type, data: dict[str, Any], at: Location) -> Config:
        name, schema = part_class.__name__, params_class(part_class)
        if not issubclass(schema, Config):
            raise self.document.error(at, f"the settings of {name} must begin `class Params(Config):`")
        try:
            inspect.signature(part_class).bind("host", "params")
        except TypeError:
            raise self.document.error(at, f"{name} has an `__init__`; set it up in `start(self)`") from None
        return self.document.validate_part(schema, data, (*at, "params"))

    def find(
        self, reference: str, base: type, kind: str, builtin: Mapping[str, str | BuiltInDriver], at: Location
    ) -> type[Any]:
        """The class behind a built-in name, FILE.py[:CLASS] or an installed MODULE:CLASS."""
        source, _, class_name = reference.partition(":")
        try:
            if source.endswith(".py") or class_name:
                return load_class(reference, base, self.folder)
            if source not in builtin and os.path.isfile(self.folder / f"{source}.py"):  # noqa: PTH113
                raise ConfigError(f"unknown {kind} {source!r}; did you mean '{source}.py'?")
            if source not in builtin:
                raise ConfigError(f"{unknown_name(kind, source, builtin)} (your own is FILE.py:CLASS)")
            if isinstance(module := builtin[source], BuiltInDriver):
                return load_built_in("drivers", source, module)
            return _pick_class(importlib.import_module(f"{PACKAGE}.{module}"), "", base, source)
        except ConfigError as error:
            raise self.document.error(at, str(error)) from None


def load_built_in(package: str, name: str, driver: BuiltInDriver) -> type[Any]:
    module, _, class_name = driver.code.partition(":")
    try:
        return getattr(importlib.import_module(f"{PACKAGE}.hal.{package}.{module}"), class_name)
    except ModuleNotFoundError:
        if driver.extra is None:
            raise
        raise missing_extra(f"the {name} driver", driver.extra) from None


def load_class(reference: str, base: type, folder: Path) -> type[Any]:
    """A user's subclass of `base`, named as FILE.py[:CLASS] or as an installed MODULE:CLASS."""
    source, _, class_name = reference.partition(":")
    in_file = source.endswith(".py")
    module = import_file(named_path(folder, source)) if in_file else _import_installed(source)
    return _pick_class(module, class_name, base, source)


def _import_installed(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (ImportError, ValueError, TypeError) as error:
        raise ConfigError(f"can't import {name}: {error} (a file of your own is written {name}.py)") from None


def _pick_class(module: ModuleType, class_name: str, base: type, source: str) -> type:
    classes = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, base) and value is not base
    }
    own = [value for value in classes.values() if value.__module__ == module.__name__]
    if class_name in classes:
        return classes[class_name]
    if class_name:
        raise ConfigError(f"{source}: {unknown_name(f'{base.__name__} class', class_name, classes)}")
    if len(own) != 1:
        raise ConfigError(f"{source} defines {len(own)} {base.__name__} classes; name one as {source}:CLASS")
    return own[0]
