"""Saving settings to a robot's file, or beside it if that is built in or read-only."""

import shutil
from dataclasses import replace
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from .config import MAX_BYTES, Document
from .errors import ConfigError
from .files import read_bytes
from .robot import Robot, overlay, read_robot
from .weeds.settings import FinderSettings
from .world_edit import current_path, edited_path, rewritten, write_edit
from .yaml_edit import with_values


class Saved(NamedTuple):
    file: Path
    backup: Path | None  # of what the file held before, if it was there


def with_edits(robot_file: Document, store: Path) -> Document:
    """The robot's own nodes and models are still looked for beside the original."""
    path = current_path(robot_file.path, store, "robot")
    if path == robot_file.path:
        return robot_file
    return replace(robot_file, data=read_robot(path).data, overrides=Document.read(path))


def save_finder(original: Path, store: Path, finder: FinderSettings) -> Path:
    source = current_path(original, store, "robot")
    if read_robot(source).validate(Robot).weeding is None:
        raise ConfigError(f"{source}: has no `weeding` section any more")
    return save_values(original, store, {"weeding": {"finder": finder.model_dump(mode="json")}}).file


def save_values(
    original: Path, store: Path, values: dict[str, dict[str, Any]], *, back_up: bool = False
) -> Saved:
    """Only the values that differ are written, and no other character of the file changes."""
    source, target = current_path(original, store, "robot"), edited_path(original, store, "robot")
    robot_file = read_robot(source)
    values = _differing(robot_file.validate(Robot).model_dump(mode="json"), values)
    if not values:
        return Saved(source, None)
    replace(robot_file, data=overlay(robot_file.data, values)).validate(Robot)
    if source == target:
        content, data = read_bytes(source, MAX_BYTES), Document.read(source).data
    else:
        data = {"version": 1, "extends": str(source.resolve())}
        content = with_values("version: 1\n", {}, {"extends": data["extends"]}).encode()
    wanted = Document(target, overlay(data, values))
    changes = {section: wanted.data[section] for section in values}
    edited = rewritten(content, data, changes, wanted, attrgetter("data"), nested=True)
    backup = None
    if back_up and source == target:
        names = (target.with_name(f"{target.name}.{number}.bak") for number in count(1))
        backup = next(name for name in names if not name.exists())
        write_edit(backup, content)
        shutil.copymode(target, backup)
    write_edit(target.resolve(), edited)
    return Saved(target, backup)


def _differing(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    changed = {}
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            if inner := _differing(old[key], value):
                changed[key] = inner
        elif value != old.get(key):
            changed[key] = value
    return changed
