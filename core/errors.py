"""The errors that users meet. Each carries a message that names the cause."""

from collections.abc import Iterable
from difflib import get_close_matches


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


class DeviceError(ZenrigError):
    """A device failed. The message names the cause and the fix."""


class JobError(ZenrigError):
    """Work that ran off a node's loop raised. The message is the original error's."""


def missing_extra(what: str, extra: str) -> ConfigError:
    return ConfigError(f'{what} needs an extra; in zenrig\'s folder, run: pip install ".[{extra}]"')


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is unknown, and give the nearest valid name, or else all of them."""
    names = sorted(valid)
    if nearest := get_close_matches(name, names, n=1):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; " + (f"choose from {', '.join(names)}" if names else "there are none")
