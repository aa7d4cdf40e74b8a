"""A model's reply as it is recorded, and the one call that it proposes."""

import math
import re
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json

from ..errors import GoalFailed
from ..geometry import NonNegative
from ..messages.message import Count, Record

MAX_CHARACTERS = 8000  # of a reply's text, and of a call's arguments
MAX_DEPTH = 8

_WRAPPED = re.compile(r"```(?:json)?(.*)```|<tool_call>(.*)</tool_call>", re.DOTALL)


class Completion(Record):
    """What came of one request."""

    text: str = ""
    name: str = ""  # of its first tool call
    arguments: str = ""
    calls: Count = 0
    cut_short: bool = False
    tokens: tuple[Count, Count] | None = None  # in and out, where the endpoint reports them
    error: str = ""
    remedy: Literal["retry", "timeout", "no_tools"] | None = None  # of the error
    retry_after_s: NonNegative | None = None


class Proposal(NamedTuple):
    name: str
    arguments: dict[str, Any]
    reason: str = ""


class Unusable(GoalFailed):
    """A reply that proposes nothing."""


def propose(reply: Completion) -> Proposal:
    """The first tool call, or a text that is nothing but one call in JSON. Prose is never searched."""
    if reply.calls:
        ignored = f"(only the first of {reply.calls} calls is run) " if reply.calls > 1 else ""
        return Proposal(reply.name, _object(reply.arguments or "{}"), ignored + reply.text)
    if reply.cut_short:
        raise Unusable("it was too long, and was cut off")
    wrapped = _WRAPPED.fullmatch(reply.text)
    call = _object(wrapped[1] or wrapped[2] or "" if wrapped else reply.text)
    name, arguments = call.pop("name", None), call.pop("arguments", {})
    if call or not isinstance(name, str) or not isinstance(arguments, dict):
        raise Unusable('expected one tool call, or {"name": TOOL, "arguments": {...}}')
    return Proposal(name, arguments)


def _object(text: str) -> dict[str, Any]:
    try:
        value = from_json(text)
    except ValueError:
        value = None
    if not isinstance(value, dict) or not _is_sound(value, MAX_DEPTH):
        raise Unusable("expected one tool call with a JSON object of arguments, and no prose")
    return value


def _is_sound(value: Any, depth: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    finite = not isinstance(value, float) or math.isfinite(value)
    return finite and depth > 0 and all(_is_sound(item, depth - 1) for item in inner)
