"""Saving the plant finder's settings to a robot's file, or beside it if that is built in or read-only."""

from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from .config import MAX_BYTES, Document
from .errors import ConfigError
from .files import read_bytes
from .robot import Robot, overlay, read_robot
from .weeds.settings import FinderSettings
from .world_edit import current_path, edited_path, rewritten, write_edit
from .yaml_edit import with_values


def with_edits(robot_file: Document, store: Path) -> Document:
    """The robot's own nodes and models are still looked for beside the original."""
    path = current_path(robot_file.path, store, "robot")
    if path == robot_file.path:
        return robot_file
    return replace(robot_file, data=read_robot(path).data, overrides=Document.read(path))


def save_finder(original: Path, store: Path, finder: FinderSettings) -> Path:
    """Only the settings that differ are written, and no other character of the file changes."""
    source, target = current_path(original, store, "robot"), edited_path(original, store, "robot")
    weeding = read_robot(source).validate(Robot).weeding
    if weeding is None:
        raise ConfigError(f"{source}: has no `weeding` section any more")
    old = weeding.finder.model_dump(mode="json")
    changed = {name: value for name, value in finder.model_dump(mode="json").items() if value != old[name]}
    if not changed:
        return source
    if source == target:
        content, data = read_bytes(source, MAX_BYTES), Document.read(source).data
    else:
        data = {"version": 1, "extends": str(source.resolve())}
        content = with_values("version: 1\n", {}, {"extends": data["extends"]}).encode()
    wanted = Document(target, overlay(data, {"weeding": {"finder": changed}}))
    changes = {"weeding": wanted.data["weeding"]}
    write_edit(target.resolve(), rewritten(content, data, changes, wanted, attrgetter("data"), nested=True))
    return target
