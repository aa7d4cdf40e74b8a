"""Finding a robot, world or scenario by built-in name or by path."""

import re
from pathlib import Path
from typing import Literal

from .errors import ConfigError, unknown_name
from .inputs import named_path, namesake

Kind = Literal["robot", "world", "scenario"]

# A name becomes part of Zenoh keys, socket paths and file names.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$"

ARM_TASK = "arm-"  # the scenario `arm-TASK` is also known as ROBOT-TASK, for each built-in arm without a base

_PACKAGE = Path(__file__).resolve().parent.parent


def check_name(name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ConfigError(f"the name {name!r:.60} must be up to 32 letters, digits, - and _")


def builtin_files(kind: Kind) -> dict[str, Path]:
    if kind == "robot":
        return {file.parent.name: file for file in _PACKAGE.glob("robots/*/robot.yaml")}
    folder = _PACKAGE / ("worlds" if kind == "world" else "worlds/scenarios")
    files = {file.stem: file for file in folder.glob("*.yaml")}
    arms = [name for name, robot in builtin_files("robot").items() if b"\nbase:" not in robot.read_bytes()]
    tasks = {name.removeprefix(ARM_TASK): file for name, file in files.items() if name.startswith(ARM_TASK)}
    return files | {f"{arm}-{task}": file for arm in arms for task, file in tasks.items()}


def locate(kind: Kind, name_or_path: str | Path, relative_to: Path = Path()) -> Path:
    """A bare built-in name wins; anything else is a file, or a folder that holds `KIND.yaml`."""
    builtin, text = builtin_files(kind), str(name_or_path)
    if text in builtin:
        return builtin[text]
    path = named_path(relative_to, text)
    if path.is_dir():
        path /= f"{kind}.yaml"
    if path.exists():
        return path
    if path.suffix or "/" in text:
        raise ConfigError(f"{path}: no such {kind} file{namesake(path)}")
    raise ConfigError(unknown_name(kind, text, builtin))
