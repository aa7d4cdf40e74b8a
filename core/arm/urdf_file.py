"""Reading the links and joints of a URDF, with the line of each."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from ..errors import ConfigError
from .linkage import LARGEST

MAX_BYTES = 8 * 2**20
MAX_ELEMENTS = 100_000

_MERGE_MARKER = re.compile(rb"^(<{7}|>{7})(?=\s|$)", re.MULTILINE)
_DEFINITIONS = ("xacro:property", "xacro:arg")  # harmless until used, and some makers leave them in
_XACRO = "this is unexpanded xacro; run `xacro` on it and load the result"


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    place: str  # file:line
    children: list["Element"] = field(default_factory=list)

    def error(self, complaint: str) -> ConfigError:
        return ConfigError(f"{self.place}: {complaint}")

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def child(self, tag: str) -> "Element":
        """One that is left out reads as one without attributes."""
        found = self.all(tag)
        if len(found) > 1:
            raise found[1].error(f"a second <{tag}> in one <{self.tag}>")
        return found[0] if found else Element(tag, {}, self.place)

    def text(self, key: str, default: str | None = None) -> str:
        value = self.attributes.get(key, default)
        if value is None:
            raise self.error(f'expected <{self.tag} {key}="...">')
        if "${" in value or "$(" in value:
            raise self.error(f"{value!r:.60}: {_XACRO}")
        return value

    def numbers(self, key: str, default: str, largest: float = LARGEST) -> list[float]:
        """As many as `default` has."""
        text, count = self.text(key, default), len(default.split())
        try:
            values = [float(word) for word in text.split()]
        except ValueError:
            values = []
        if len(values) != count or not all(abs(value) <= largest for value in values):
            wanted = "a number" if count == 1 else f"{count} numbers between spaces"
            bound = f" within ±{largest:g}" if math.isfinite(largest) else ""
            raise self.error(f"<{self.tag}> {key}: expected {wanted}{bound}, not {text!r:.60}")
        return values


def parse_robot(path: Path, content: bytes) -> Element:
    """The <robot> element. Meshes and other files that it names are never opened."""
    if marker := _MERGE_MARKER.search(content):
        line = content.count(b"\n", 0, marker.start()) + 1
        raise ConfigError(f"{path}:{line}: a merge conflict marker ({marker[1].decode()}); resolve the merge")
    parser = expat.ParserCreate()
    opened, count = [Element("", {}, str(path))], 0

    def begin(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        element = Element(tag, attributes, f"{path}:{parser.CurrentLineNumber}")
        if tag.startswith("xacro:") and tag not in _DEFINITIONS:
            raise element.error(f"<{tag}>: {_XACRO}")
        if (count := count + 1) > MAX_ELEMENTS:
            raise element.error(f"more than the limit of {MAX_ELEMENTS:,} elements")
        opened[-1].children.append(element)
        opened.append(element)

    def refuse_declarations(_name: str, _system: str | None, _public: str | None, has_body: bool) -> None:
        if has_body:
            raise ConfigError(f"{path}:{parser.CurrentLineNumber}: a URDF may not declare XML entities")

    parser.StartElementHandler, parser.EndElementHandler = begin, lambda _: opened.pop()
    parser.StartDoctypeDeclHandler = refuse_declarations
    try:
        parser.Parse(content, True)
    except ConfigError:
        raise
    except expat.ExpatError as error:
        raise ConfigError(f"{path}:{error.lineno}: bad XML: {expat.ErrorString(error.code)}") from None
    except (LookupError, ValueError) as error:  # the declared encoding
        raise ConfigError(f"{path}:1: {error}") from None
    robot = opened[0].children[0]
    if robot.tag != "robot":
        raise robot.error(f"not a URDF: expected <robot>, not <{robot.tag}>")
    return robot
