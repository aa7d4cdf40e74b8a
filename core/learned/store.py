"""The installed skills: one file each in zenrig's home. A stack takes them into its robot's description."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from ..config import Document, first_problem
from ..errors import ConfigError, unknown_name
from ..files import write_atomically
from ..inputs import read_text
from ..messages.learned import MAX_LEARNED, SKILL_NAME, Card
from ..messages.message import Record
from ..robot import Kind, Robot, overlay
from ..runtime.home import home
from ..table import Items

REHEARSER = "rehearser"
MAX_BYTES = 2**19


class Learned(Record):
    version: Literal[1]
    card: Card
    kind: Kind
    calls: tuple[str, ...]  # the skills that its program names
    source: str
    success: dict[str, Any]  # as a scenario has it
    items: Items  # those that `success` names, without poses
    rooms: tuple[str, ...] = ()  # those that the map must have
    tables: tuple[str, ...] = ()
    timeout_s: Annotated[float, Field(gt=0, le=1e6)]
    run: str  # the folder of its practice


def installed_names() -> list[str]:
    return sorted(path.stem for path in home().glob("skills/*.json") if re.fullmatch(SKILL_NAME, path.stem))


def file_of(name: str) -> Path:
    """Of a skill that is installed."""
    if name not in (names := installed_names()):
        raise ConfigError(unknown_name("learned skill", name, names))
    return _path(name)


def read_learned(name: str) -> Learned:
    return _read(file_of(name))


def read_all() -> tuple[list[Learned], list[str]]:
    """Those that can be read, and what is wrong with the others. Those keep no robot from starting."""
    found, faults, names = [], [], installed_names()
    for name in names[:MAX_LEARNED]:
        try:
            found.append(_read(_path(name)))
        except ConfigError as error:
            faults.append(str(error))
    if beyond := names[MAX_LEARNED:]:
        faults.append(f"{len(beyond)} from {beyond[0]} on are past the limit of {MAX_LEARNED} learned skills")
    return found, faults


def save(learned: Learned) -> None:
    (path := _path(learned.card.name)).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, learned.model_dump_json(indent=1).encode())


def with_learned(robot_file: Document, skills: Collection[Learned]) -> Document:
    """Those for its kind of robot become settings of a node, so a recording holds what ran."""
    kind = robot_file.validate(Robot).kind
    suited = [learned.model_dump(mode="json") for learned in skills if learned.kind == kind]
    changes = {"nodes": {REHEARSER: {"params": {"skills": suited}}}}
    return replace(robot_file, data=overlay(robot_file.data, changes)) if suited else robot_file


def learned_by(robot: Robot) -> list[Learned]:
    spec = robot.nodes.get(REHEARSER)
    return [*map(Learned.model_validate, spec.params.get("skills", ()))] if spec and spec.enabled else []


def where_to_install(name: str, robot: Robot) -> str:
    """The end of an error's message: with several hosts, a skill may be on the wrong one."""
    for host in robot.hosts:
        if REHEARSER in robot.nodes_on(host):
            remedy = f"copy skills/{name}.json to its ZENRIG_HOME, and restart it"
            return f"; the host {host} must be up and have the skill: {remedy}"
    return ""


def _path(name: str) -> Path:
    return home() / "skills" / f"{name}.json"


def _read(path: Path) -> Learned:
    try:
        learned = Learned.model_validate_json(read_text(path, MAX_BYTES))
    except ValidationError as error:
        if any(fault["loc"] == ("version",) and fault["type"] != "missing" for fault in error.errors()):
            raise ConfigError(f"{path}: is of a version other than 1, which this zenrig reads") from None
        raise ConfigError(f"{path}: {first_problem(error)[1]}") from None
    if learned.card.name != path.stem:
        raise ConfigError(f"{path}: holds the skill {learned.card.name}; give the file that name")
    return learned
