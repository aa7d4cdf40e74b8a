"""Changing some values of a YAML text, and no other character of it.

The parser says where each entry stands, and only the entries that differ are cut out or written.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import reduce
from operator import getitem
from typing import Any

import yaml

from .config import LOOKALIKE, Location

_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_COMMA = re.compile(r"(\s*,[ \t]*)?")

Splice = tuple[int, int, str]  # a span of the text, and what replaces it


@dataclass
class _Part:
    """A value and its span. In a mapping, `head` is where its key starts and `key_end` where that ends."""

    at: Location
    event: Any
    start: int
    end: int
    head: int
    key_end: int = 0
    parts: list["_Part"] = field(default_factory=list)

    @property
    def is_block(self) -> bool:
        return isinstance(self.event, yaml.CollectionStartEvent) and not self.event.flow_style

    def walk(self) -> Iterator["_Part"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def with_values(text: str, old: dict[str, Any], changes: dict[str, Any], nested: bool = False) -> str:
    """`text`, which holds `old`, with the keys of `changes` set. Equal entries keep their spelling.

    With `nested`, so do the entries of entries. The values are then mappings, and lose no key.
    """
    if not text.endswith(("\n", "\r")):
        text += _newline(text)
    text = _spliced(text, list(_expand_aliases(_parse(text), old, changes)))
    for key, value in changes.items():
        section = next((part for part in _parse(text).parts if part.at == (key,)), None)
        if nested and section and section.parts:
            for name in (name for name in value if value[name] != old[key].get(name)):
                text = _spliced(text, list(_set(text, (key, name), old[key].get(name), value[name])))
        else:
            text = _spliced(text, list(_set(text, (key,), old.get(key), value)))
    return text


def with_value(text: str, at: tuple[str, ...], new: dict[str, Any]) -> str:
    """`text`, with the value that `new` has at `at`, however deep. The two differ in nothing else."""
    newline = _newline(text)
    if text and not text.endswith(("\n", "\r")):
        text += newline
    if not any(isinstance(event, yaml.NodeEvent) for event in yaml.parse(text, Loader=yaml.CSafeLoader)):
        return text + _block(new, "", newline)
    parts = {part.at: part for part in _parse(text).walk()}
    if not parts[()].parts:
        return _spliced(text, [(parts[()].start, parts[()].end, _flow(new))])
    depth = max(n for n in range(len(at)) if at[:n] in parts and parts[at[:n]].parts)
    parent, key, value = parts[at[:depth]], at[depth], _lookup(new, at[: depth + 1])
    if entry := parts.get(at[: depth + 1]):
        ending = newline if text[entry.end - 1] in "\r\n" else ""  # a block's span takes its line break
        return _spliced(text, [(entry.key_end, entry.end, f": {_flow(value)}{ending}")])
    if parent.is_block:
        end, margin = _line_end(text, parent.end), " " * _column(text, parent.parts[0].head)
        return _spliced(text, [(end, end, _block({key: value}, margin, newline))])
    end = parent.parts[-1].end
    return _spliced(text, [(end, end, f", {_flow(key)}: {_flow(value)}")])


def _block(mapping: dict[str, Any], margin: str, newline: str) -> str:
    return "".join(
        f"{margin}{_flow(key)}:{newline}{_block(value, margin + '  ', newline)}"
        if isinstance(value, dict) and value
        else f"{margin}{_flow(key)}: {_flow(value)}{newline}"
        for key, value in mapping.items()
    )


def _parse(text: str) -> _Part:
    line_starts = [0, *(found.end() for found in _BREAK.finditer(text))]
    events: Iterator[Any] = yaml.parse(text, Loader=yaml.CSafeLoader)

    def offset(mark: Any) -> int:
        return line_starts[mark.line] + mark.column

    def read(event: Any, at: Location) -> _Part:
        part = _Part(at, event, offset(event.start_mark), offset(event.end_mark), offset(event.start_mark))
        if isinstance(event, yaml.CollectionStartEvent):
            while not isinstance(child := next(events), yaml.CollectionEndEvent):
                if isinstance(event, yaml.MappingStartEvent):
                    entry = read(next(events), (*at, child.value))
                    entry.head, entry.key_end = offset(child.start_mark), offset(child.end_mark)
                else:
                    entry = read(child, (*at, len(part.parts)))
                part.parts.append(entry)
            part.end = part.parts[-1].end if part.is_block else offset(child.end_mark)
        return part

    return read(next(event for event in events if isinstance(event, yaml.NodeEvent)), ())


def _expand_aliases(root: _Part, old: dict[str, Any], changes: dict[str, Any]) -> Iterator[Splice]:
    """An alias must keep its value when the anchor's changes, so it is written out."""
    anchors: dict[str, Location] = {}
    for part in root.walk():
        if isinstance(part.event, yaml.AliasEvent):
            at = anchors[str(part.event.anchor)]
            if _lookup(old | changes, at[:2]) != _lookup(old, at[:2]):
                yield part.start, part.end, _flow(_lookup(old, at))
        elif part.event.anchor:
            anchors[part.event.anchor] = part.at


def _lookup(data: Any, at: Location) -> Any:
    try:
        return reduce(getitem, at, data)
    except LookupError:
        return None


def _set(text: str, at: Location, old: Any, new: Any) -> Iterator[Splice]:
    root, key = next(part for part in _parse(text).walk() if part.at == at[:-1]), at[-1]
    section = next((part for part in root.parts if part.at == at), None)
    margin, newline = " " * _column(text, root.parts[0].head), _newline(text)
    as_block = root.is_block and isinstance(new, list | dict) and new
    dash = "- " if isinstance(new, list) else ""
    lines = "".join(f"{margin}  {dash}{entry}{newline}" for entry in _entries(new)) if as_block else ""
    if section is None and root.is_block:
        end = _line_end(text, root.end)
        yield end, end, f"{margin}{key}:{'' if lines else ' ' + _flow(new)}{newline}{lines}"
    elif section is None:
        yield root.parts[-1].end, root.parts[-1].end, f", {key}: {_flow(new)}"
    elif section.parts and isinstance(new, list | dict) and all(p.at[-1] != "<<" for p in section.parts):
        yield from _set_entries(text, section, _entries(old), _entries(new), dash)
    else:
        yield section.key_end, section.end, ":" if lines else f": {_flow(new)}"
        yield _line_end(text, section.end), _line_end(text, section.end), lines


def _set_entries(text: str, section: _Part, old: list[str], new: list[str], dash: str) -> Iterator[Splice]:
    parts, newline = section.parts, _newline(text)

    def first_line(part: _Part) -> int:
        head = text.rindex("-", 0, part.head) if dash else part.head
        return head - _column(text, head)

    top = first_line(parts[0]) if section.is_block else 0
    lead = re.split("[^ ]", text[top : parts[0].head], maxsplit=1)[0] + dash
    if section.is_block and not new:
        colon = text.index(":", section.key_end) + 1
        anchored = section.event.anchor is not None
        yield (
            colon,
            section.start + len(f"&{section.event.anchor}") if anchored else colon,
            " []" if dash else " {}",
        )
    for kind, first, last, begin, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        paired = min(last - first, end - begin)
        for part, entry in zip(parts[first:last], new[begin:end], strict=False):
            yield part.head, part.end, entry
        for part in parts[first + paired : last]:
            if section.is_block:
                yield first_line(part), _line_end(text, part.end), ""
            else:
                yield part.head, part.end + len(_COMMA.findall(text, part.end)[0]), ""
        for entry in new[begin + paired : end]:
            if section.is_block:
                at = _line_end(text, parts[last - 1].end) if last else top
                yield at, at, f"{lead}{entry}{newline}"
            else:
                at = parts[last - 1].end if last else parts[0].head
                yield at, at, f", {entry}" if last else f"{entry}, "


def _entries(collection: list[Any] | dict[str, Any]) -> list[str]:
    if isinstance(collection, dict):
        return [f"{_flow(name)}: {_flow(value)}" for name, value in collection.items()]
    return [_flow(item) for item in collection]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        escaped = LOOKALIKE.search(value) or _BREAK.search(value)
        return super().represent_scalar(tag, value, '"' if escaped else style)


def _flow(value: Any) -> str:
    """One line. As an item of a list, a lone scalar is quoted by the stricter rules of flow style."""
    line = yaml.dump(
        [value],
        Dumper=_Dumper,
        default_flow_style=True,
        sort_keys=False,
        allow_unicode=True,
        width=sys.maxsize,
    )
    return line.strip()[1:-1]


def _spliced(text: str, splices: list[Splice]) -> str:
    pieces, done = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        pieces += text[done:start], new
        done = end
    return "".join(pieces) + text[done:]


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _column(text: str, at: int) -> int:
    return at - 1 - text.rfind("\n", 0, at)


def _line_end(text: str, at: int) -> int:
    """Just past the line break. A block scalar ends after its own."""
    found = _BREAK.search(text, at - 1)
    return found.end() if found else len(text)
