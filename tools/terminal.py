"""Arguments and output that the commands share."""

import json as json_module
import math
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from ..core.errors import ConfigError

if TYPE_CHECKING:
    from ..core.geometry import Pose2

Json = Annotated[bool, Parameter(name="--json", negative=(), help="Print JSON.")]
PoseText = Annotated[str, Parameter(allow_leading_hyphen=True)]
StackName = Annotated[str | None, Parameter(name="--name", help="Which of several running stacks.")]
Keys = Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def command_group(name: str, commands: dict[str, tuple[str, str]], **options: Any) -> App:
    """Each command is "MODULE:FUNCTION" in `commands/` and a summary. It is imported only when it runs."""
    group = App(name=name, **options)
    for command, (target, summary) in commands.items():
        group.command(f"{__package__}.commands.{target}", name=command, help=summary)
    return group


def parse_numbers(text: str) -> tuple[float, ...]:
    """X,Y or X,Y,YAW, with or without brackets and spaces."""
    try:
        numbers = tuple(float(part) for part in text.replace("−", "-").strip("[]() ").split(","))
    except ValueError:
        numbers = ()
    if len(numbers) not in (2, 3) or not all(math.isfinite(n) and abs(n) <= 1e8 for n in numbers):
        raise ConfigError(f"{text!r} is not X,Y or X,Y,YAW in metres and radians, such as 2.5,-1,1.57")
    return numbers


def parse_pose(text: str) -> "Pose2":
    from ..core.geometry import Pose2

    return Pose2(*parse_numbers(text))


def require_positive(option: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise ConfigError(f"{option} must be above 0, not {value}")


def report(json: bool, document: Any, text: str) -> None:
    """Print a result, for programs or for people."""
    print(json_module.dumps(document) if json else printable(text), flush=True)


def note(text: str) -> None:
    """Print progress or an error, apart from the results."""
    print(printable(text), file=sys.stderr, flush=True)


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{printable(' '.join(text.split()))[:100]}", end="", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Names and reasons come from files and the bus, and must not steer the terminal."""
    return _CONTROL_CHARACTERS.sub("�", text)


def one_line(text: str, length: int = 100) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def many(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def abridged(value: Any) -> str:
    """JSON data on one line, with long lists cut short."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {abridged(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        rest = f", … {len(value)} in all" if len(value) > 8 else ""
        return f"[{', '.join(map(abridged, value[:8]))}{rest}]"
    return json_module.dumps(round(value, 4) if isinstance(value, float) else value, ensure_ascii=False)


def columns(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
