"""Settings: a strict base class, and YAML files whose errors name the file and the line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from .errors import ConfigError, unknown_name
from .files import read_bytes

MAX_BYTES = 2**20
MAX_DEPTH = 32
MAX_VALUES = 500_000  # an alias counts as all that it stands for

Location = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

# YAML 1.2's scalars. PyYAML's own are 1.1's, where `no` is false, `010` is 8 and `1e-3` is text.
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


class Config(BaseModel):
    """Settings that a person writes. An unknown key is an error that names the nearest valid one."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, validate_default=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                context = {"key": key, "text": unknown_name("key", key, cls.model_fields)}
                raise PydanticCustomError("bad_key", "{text}", context)
            if isinstance(data[key], bool) and cls.model_fields[key].annotation in (int, float):
                context = {"key": key, "text": f"{key}: expected a number, not true or false"}
                raise PydanticCustomError("bad_key", "{text}", context)
        return data


def first_problem(error: ValidationError) -> tuple[Location, str]:
    """Where the first fault lies, and one line that says what it is."""
    problem = error.errors(include_url=False)[0]
    location, text = problem["loc"], problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "bad_key":
        return (*location, problem.get("ctx", {})["key"]), text
    if problem["type"] != "value_error" and isinstance(problem["input"], str | int | float | None):
        text += f" (got {problem['input']!r:.60})"
    return location, f"{'.'.join(map(str, location)):.200}: {text}" if location else text


@dataclass(frozen=True)
class Document:
    """The data of a YAML file, and the line on which each part of it stands."""

    path: Path
    data: dict[str, Any]
    lines: dict[Location, int] = field(default_factory=dict)
    overrides: "Document | None" = None  # another file, whose values are laid over this one's in `data`

    @classmethod
    def read(cls, path: Path) -> "Document":
        content = read_bytes(path, MAX_BYTES)
        try:
            return _Reader(path, yaml.parse(content, Loader=yaml.CSafeLoader)).document()
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            tabbed = b"\t" in b"".join(content.splitlines()[line : line + 1])
            advice = "; indent with spaces, not tabs" if tabbed else ""
            raise ConfigError(f"{path}:{line + 1}: not valid YAML: {error.problem}{advice}") from None
        except yaml.YAMLError:
            raise ConfigError(f"{path}: not UTF-8 text, so not a YAML file") from None

    def error(self, location: Location, text: str) -> ConfigError:
        """An error at the line of `location`, or of the nearest part that holds it."""
        own = self._nearest(location)
        if self.overrides and len(self.overrides._nearest(location)) >= max(len(own), 1):
            return self.overrides.error(location, text)
        return ConfigError(f"{self.path}:{self.lines[own]}: {text}" if own else f"{self.path}: {text}")

    def part(self, key: str) -> "Document":
        lines = {at[1:]: line for at, line in self.lines.items() if at[:1] == (key,)}
        return Document(self.path, self.data[key], lines)

    def _nearest(self, location: Location) -> Location:
        while location and location not in self.lines:
            location = location[:-1]
        return location

    def validate(self, model: type[Model]) -> Model:
        return self.validate_part(model, self.data, ())

    def validate_part(self, model: type[Model], data: Any, at: Location) -> Model:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            location, text = first_problem(error)
            raise self.error((*at, *location), text) from None


class _Reader:
    """Builds plain data from YAML events, within limits and with no tags or duplicate keys."""

    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self.path, self.events = path, events
        self.lines: dict[Location, int] = {}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def document(self) -> Document:
        roots = (self.value(event, ()) for event in self.events if isinstance(event, yaml.NodeEvent))
        documents = [root for root in roots if root is not None]
        if len(documents) > 1:
            raise ConfigError(f"{self.path}: holds several YAML documents; remove the extra `---`")
        if not documents or not isinstance(documents[0], dict):
            found = "something else" if documents else "an empty file"
            raise ConfigError(f"{self.path}: expected `key: value` lines, found {found}")
        return Document(self.path, documents[0], self.lines)

    def value(self, event: Any, at: Location) -> Any:
        self.lines.setdefault(at, event.start_mark.line + 1)
        if len(at) > MAX_DEPTH:
            raise self.refusal(event, f"nested more than {MAX_DEPTH} deep")
        before, size = self.values, 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refusal(event, unknown_name("anchor", str(event.anchor), self.anchors))
            value, size = self.anchors[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else _plain_scalar(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, (*at, index)) for index, item in enumerate(self.children())]
        else:
            value = self.mapping(at)
        self.values += size
        if self.values > MAX_VALUES:
            raise self.refusal(event, f"holds more than {MAX_VALUES:,} values")
        if event.anchor:
            self.anchors[event.anchor] = (value, self.values - before)
        return value

    def mapping(self, at: Location) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for key in self.children():
            if not isinstance(key, yaml.ScalarEvent):
                raise self.refusal(key, "a key must be a plain name")
            if key.value in entries:
                raise self.refusal(key, f"{key.value!r} is already set on line {self.lines[*at, key.value]}")
            self.lines[*at, key.value] = key.start_mark.line + 1  # pyright: ignore[reportOptionalMemberAccess]
            entries[key.value] = self.value(next(self.events), (*at, key.value))
        return {**entries.pop("<<"), **entries} if isinstance(entries.get("<<"), dict) else entries

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def refusal(self, event: Any, text: str) -> ConfigError:
        return ConfigError(f"{self.path}:{event.start_mark.line + 1}: {text}")


def _plain_scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else _WORDS.get(text.lower(), text)
