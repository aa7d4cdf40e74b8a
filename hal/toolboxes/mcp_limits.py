"""The values that an MCP tool's arguments may have. Only the owner's `allow` picks a recipient."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from ...core.agent.toolbox_settings import Allowed
from ...core.errors import ConfigError, unknown_name

MAX_DEPTH = 32

# Of a name in small letters, with nothing between its words.
_RECIPIENT = re.compile(
    r"""(reply|send|mail|forward|deliver)?(to|b?cc)(address(es)?|(name|number|user|id|list)s?)?
    | .*(recipient|addressee|receiver|attendee|invitee|payee|webhook).*
    | .*(email(address(es)?|s)?|phone(number)?s?|channel(name|id)?s?|(chat|room)ids?|ur[li]s?)""",
    re.VERBOSE,
)


def limits_of(given: Allowed, schema: dict[str, Any]) -> Allowed:
    """The owner's, and none of the values for each argument like a recipient that they don't mention."""
    arguments = schema["properties"]
    for path in given.keys() - arguments.keys():
        first, *inner = path.split(".")
        _check_name(first, arguments)
        for name in inner:
            if not _is_recipient(name):  # which stays forbidden if it is misspelt
                _check_name(name, {*_names(schema)})
    unmentioned = [
        name for name in arguments if _is_recipient(name) and name not in given and not _leads_to(name, given)
    ]
    for name in unmentioned:
        if name in schema.get("required", ()):
            raise _unmentioned(name)
    return dict.fromkeys(unmentioned, ()) | given


def check_arguments(arguments: dict[str, Any], known: Collection[str], limits: Allowed) -> None:
    """The rest of the schema is the server's to check."""
    for name, given in arguments.items():
        if name not in known and any(one != "any" for one in limits.values()):
            raise ConfigError(unknown_name("argument", name, known))  # the server might take it all the same
        _check(name, given, limits, MAX_DEPTH)


def _check(path: str, given: Any, limits: Allowed, depth_left: int) -> None:
    if given is None or given == [] or (allowed := limits.get(path)) == "any":
        return
    if allowed is not None:
        for value in given if isinstance(given, list) else [given]:
            if (type(value), value) not in [(type(one), one) for one in allowed]:
                listed = ", ".join(map(repr, allowed)) or "nothing"
                raise ConfigError(f"the owner allows {listed} for `{path}`, and not {value!r:.100}")
        return
    if not depth_left:
        raise ConfigError(f"`{path:.100}` is nested deeper than the limit of {MAX_DEPTH}")
    if not (guarded := _leads_to(path, limits)) and any(map(_is_recipient, path.split("."))):
        raise _unmentioned(path)
    if isinstance(given, str) and given.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):  # servers read such a text as the object that it spells
            given = json.loads(given)
    if isinstance(given, list):
        for item in given:
            _check(path, item, limits, depth_left - 1)
    elif isinstance(given, dict):
        for name, part in given.items():
            _check(f"{path}.{name}", part, limits, depth_left - 1)
    elif guarded:
        raise ConfigError(f"`{path}` must be an object, since the owner limits a part of it")


def _is_recipient(name: str) -> bool:
    return bool(_RECIPIENT.fullmatch(re.sub("[^a-z]", "", name[:200].lower())))


def _leads_to(path: str, limits: Allowed) -> bool:
    return any(one.startswith(f"{path}.") for one in limits)


def _unmentioned(path: str) -> ConfigError:
    return ConfigError(f"`{path:.100}` may be a recipient; under `allow`, list its values or write `any`")


def _check_name(name: str, known: Collection[str]) -> None:
    if name not in known:
        raise ConfigError(f"allow: {unknown_name('argument', name, known)}")


def _names(schema: Any) -> Iterator[str]:
    """Of the properties at any depth, those in `$defs` too."""
    if isinstance(schema, dict):
        if isinstance(properties := schema.get("properties"), dict):
            yield from properties
        schema = [*schema.values()]
    if isinstance(schema, list):
        for part in schema:
            yield from _names(part)
