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
MAX_VALUES = 200_000  # an alias counts as all that it stands for
TEXT_PER_VALUE = 32  # a long text counts once more for each so many characters

Location = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

# YAML 1.2's scalars. PyYAML's own are 1.1's, where `no` is false, `010` is 8 and `1e-3` is text.
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
# What word processors and web pages put in place of spaces and quotes. To YAML these are letters.
LOOKALIKE = re.compile("[\xa0\u2007\u202f\u200b\ufeff]|^[“”„‘’].*[“”‘’]$")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+")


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
                context = {"key": key, "valid": tuple(cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'", context)
            if isinstance(data[key], bool) and cls.model_fields[key].annotation in (int, float):
                raise PydanticCustomError("flag", "{key}: expected a number, not true or false", {"key": key})
        return data


def first_problem(error: ValidationError) -> tuple[Location, str]:
    """Where the first fault lies, and one line that says what it is."""
    problem = error.errors(include_url=False)[0]
    location, text = problem["loc"], problem["msg"].removeprefix("Value error, ")
    context = problem.get("ctx", {})
    if problem["type"] == "unknown_key":  # the search for the nearest is slow, and a file may have thousands
        return (*location, context["key"]), unknown_name("key", context["key"], context["valid"])
    if problem["type"] == "flag":
        return (*location, context["key"]), text
    if problem["type"] != "value_error" and isinstance(problem["input"], str | int | float | None):
        text += f" (got {problem['input']!r:.60})"
        if _DECIMAL_COMMA.fullmatch(str(problem["input"])):
            text += "; write a decimal point, and no commas"
    return location, f"{'.'.join(map(str, location)):.200}: {text}" if location else text


@dataclass(frozen=True)
class Document:
    """The data of a YAML file, and the line on which each part of it stands."""

    path: Path
    data: dict[str, Any]
    lines: dict[Location, int] = field(default_factory=dict)
    overrides: "Document | None" = None  # another file, whose values are laid over this one's in `data`

    @classmethod
    def read(cls, path: Path, *, as_text: bool = False) -> "Document":
        return cls.parse(path, read_bytes(path, MAX_BYTES), as_text=as_text)

    @classmethod
    def parse(cls, path: Path, content: bytes, *, as_text: bool = False) -> "Document":
        """`path` names the source in errors. With `as_text`, `007` and `true` stay as they are written."""
        try:
            return _Reader(path, yaml.parse(content, Loader=yaml.CSafeLoader), as_text).document()
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            advice = _advice(content.splitlines()[max(line - 2, 0) : line + 1])
            raise ConfigError(f"{path}:{line + 1}: not valid YAML: {error.problem}{advice}") from None
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            cause = f"not UTF-8 text ({error.reason}); save it as UTF-8"
            raise ConfigError(f"{path}:{line}: {cause}") from None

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

    def __init__(self, path: Path, events: Iterator[Any], as_text: bool) -> None:
        self.path, self.events, self.as_text = path, events, as_text
        self.lines: dict[Location, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its depth
        self.values = self.deepest = 0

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
        before, deepest, size = self.values, self.deepest, 1
        self.reach(event, len(at))
        if isinstance(event, yaml.ScalarEvent):
            value = self.text(event) if event.style or self.as_text else _plain_scalar(self.text(event))
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refusal(event, f"unknown anchor {event.anchor!r:.60}; quote a text that has a `*`")
            value, size, depth = self.anchors[event.anchor]
            self.reach(event, len(at) + depth)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(at)
        else:
            value = self.mapping(at)
        self.values += size
        if self.values > MAX_VALUES:
            raise self.refusal(event, f"holds more than {MAX_VALUES:,} values")
        if event.anchor:
            self.anchors[event.anchor] = (value, self.values - before, self.deepest - len(at))
        self.deepest = max(deepest, self.deepest)
        return value

    def reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.refusal(event, f"nested more than {MAX_DEPTH} deep")
        self.deepest = depth

    def text(self, event: Any) -> str:
        text = event.value
        self.values += len(text) // TEXT_PER_VALUE
        if not (text.isascii() or event.style) and (found := LOOKALIKE.search(text)):
            cause = "curly quotes" if found[0][1:] else "a no-break or invisible space"
            raise self.refusal(event, f"{text!r:.60} has {cause}; retype it, or put it in plain quotes")
        return text

    def sequence(self, at: Location) -> list[Any]:
        """In `[2,5, 3]` the spacing says 2.5 and 3. `[2,5,3]` and `[1,0,0, 0,1,0]` are as they seem."""
        items, last, doubt, run, longest, spaced = [], None, None, 0, 0, False
        for item in self.children():
            tight = last is not None and _is_tight(last, item)
            run = run + 1 if tight else 0
            longest, spaced = max(longest, run), spaced or (last is not None and not tight)
            doubt = doubt or (tight and self.decimal_comma(last, item))
            items.append(self.value(item, (*at, len(items))))
            last = item
        if doubt and spaced and longest == 1:
            raise doubt
        return items

    def mapping(self, at: Location) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        last = None
        for key in self.children():
            if not isinstance(key, yaml.ScalarEvent):
                raise self.refusal(key, "a key must be a plain name")
            if last and _is_tight(last, key) and (doubt := self.decimal_comma(last, key)):
                raise doubt
            if (name := self.text(key)) in entries:
                raise self.refusal(key, f"{name!r:.60} is already set on line {self.lines[*at, name]}")
            self.lines[*at, name] = key.start_mark.line + 1  # pyright: ignore[reportOptionalMemberAccess]
            entries[name] = self.value(last := next(self.events), (*at, name))
        return {**entries.pop("<<"), **entries} if isinstance(entries.get("<<"), dict) else entries

    def decimal_comma(self, first: Any, second: Any) -> ConfigError | None:
        plain = all(isinstance(each, yaml.ScalarEvent) and not each.style for each in (first, second))
        if plain and _DECIMAL_COMMA.fullmatch(text := f"{first.value},{second.value}"):
            fix = f"write {text.replace(',', '.'):.40} for one number, or put a space after the comma for two"
            return self.refusal(first, f"{text:.40} looks like a decimal comma; {fix}")
        return None

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def refusal(self, event: Any, text: str) -> ConfigError:
        return ConfigError(f"{self.path}:{event.start_mark.line + 1}: {text}")


def _is_tight(first: Any, second: Any) -> bool:
    """Whether one character, which in brackets is a comma, parts the two."""
    end, start = first.end_mark, second.start_mark
    return start.column - end.column == 1 and start.line == end.line


def _advice(lines: list[bytes]) -> str:
    """For the line at which the parser gave up, and the two before it."""
    text = b"\n".join(lines).decode("utf-8-sig", "replace")
    if re.search("^(<{7}|={7}|>{7})", text, re.MULTILINE):
        return "; resolve the merge conflict"
    if re.search("^ *```", text, re.MULTILINE):
        return "; remove the ``` lines that came with the pasted text"
    if LOOKALIKE.search(text):
        return "; retype its no-break spaces"
    if re.search(r"^\s?//", text, re.MULTILINE):
        return "; a comment begins with #, not //"
    if '"' in text and "\\" in text:
        return "; write a path with / or in single quotes"
    return "; indent with spaces, not tabs" if "\t" in text else ""


def _plain_scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else _WORDS.get(text.lower(), text)
