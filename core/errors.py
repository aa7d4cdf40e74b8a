"""The errors that users meet. Each carries a message that names the cause."""

import shlex
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class ZenrigError(Exception):
    """A job ran and failed. The command line prints the message and exits with 1."""


class ConfigError(ZenrigError, ValueError):
    """A file or argument is bad. The command line prints the message and exits with 2."""


class SchemaError(ZenrigError, ValueError):
    """A message does not fit its topic."""


class GoalFailed(ZenrigError):
    """A goal or skill ended without success. The message is the reason."""


class GoalInterrupted(GoalFailed):
    """A goal was cancelled or replaced. Nothing went wrong with the robot."""


class GoalUnanswered(GoalFailed):
    """The node that serves a goal is not running, or can't be reached."""


class DeviceError(ZenrigError):
    """A device failed. The message names the cause and the fix."""


class JobError(ZenrigError):
    """Work that ran off a node's loop raised. The message is the original error's."""


class MissingExtra(ConfigError):
    """An optional part of zenrig is not installed."""

    extra = ""


def missing_extra(what: str, extra: str) -> MissingExtra:
    """Its command installs into the environment that is running, from whichever folder it is typed in."""
    root = Path(__file__).resolve().parents[1]
    in_a_clone = Path(sys.prefix).resolve() == (root / ".venv").resolve()
    by_pip = [sys.executable, "-m", "pip", "install", f"zenrig[{extra}]"]
    command = shlex.join([str(root / "install.sh"), extra] if in_a_clone else by_pip)
    error = MissingExtra(f"{what} needs an extra; run: {command}")
    error.extra = extra
    return error


def in_users_code(error: BaseException) -> str:
    """Such as " in follower.py:12": the last line on the error's way that is not zenrig's or a library's."""
    libraries = ("<", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
    package, place = f"{__name__.partition('.')[0]}.", ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        if not (file.startswith(libraries) or module.startswith(package)):
            place = f" in {Path(file).name}:{line}"
    return place


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is unknown, and give the nearest valid name, or else all of them."""
    names, name = sorted(valid), name[:200]
    if nearest := get_close_matches(name, names, n=1):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; " + (f"choose from {', '.join(names)}" if names else "there are none")
