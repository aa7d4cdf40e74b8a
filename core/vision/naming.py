"""From a person's words to one thing of the world model."""

import re
from collections.abc import Iterable, Sequence

from ..errors import GoalFailed
from ..messages.perception import Thing

UNNAMED = "unnamed"  # in place of a colour, where there is no detector

_FILLERS = frozenset(("the", "a", "an", "one", "thing", "object", "item"))
_SPELLINGS = {"gray": "grey", "violet": "purple"}
# A cube is a block, and a worn or badly seen one may be labelled so.
_NEAR_LABELS = {"cube": "block", "block": "cube box", "box": "cube block"}


def name_of(thing: Thing) -> str:
    return thing.label if thing.colour in thing.label.split() else f"{thing.colour} {thing.label}"


def prompt_for(words: object) -> str:
    """What to tell a detector that takes words. An id or a point tells it nothing."""
    return words if isinstance(words, str) and not words.lstrip("#").isdigit() else ""


def find(things: Iterable[Thing], words: str | int) -> Thing:
    """The one thing that "red cube", "tray", "the blue one", "#3" or 3 means. It may be hidden or held."""
    things, text = tuple(things), str(words).strip()
    matches = matching(things, text)
    present = [thing for thing in matches if thing.state != "missing"]
    if len(present) > 1:
        raise GoalFailed(f"{text!r} could be any of {_listing(present)}; give its id")
    if present:
        return present[0]
    if matches:
        raise GoalFailed(f"the {name_of(matches[-1])} is missing: it is no longer where it was seen")
    there = _listing(thing for thing in things if thing.state != "missing")
    if "tray" in _words(text) and any(thing.height_assumed and thing.label == "mat" for thing in things):
        there += "; a camera without depth can't see a tray's walls, and takes it for a mat"
    raise GoalFailed(f"nothing in view matches {text!r}; there is {there or 'nothing on the table'}")


def matching(things: Sequence[Thing], text: str) -> list[Thing]:
    if number := re.fullmatch(r"#?([0-9]{1,18})", text):
        return [thing for thing in things if thing.id == int(number[1])]
    names = names_matching([name_of(thing) for thing in things], text)
    return [thing for thing in things if name_of(thing) in names]


def names_matching(names: Sequence[str], text: str) -> list[str]:
    """Those that have all the words, or else those whose label is a near one."""
    if not _words(text):
        return []
    wanted = _words(text) - _FILLERS
    return [name for name in names if wanted <= _words(name)] or [
        name for name in names if wanted <= _words(f"{name} {_NEAR_LABELS.get(name.split(' ')[-1], '')}")
    ]


def _words(text: str) -> set[str]:
    return {_SPELLINGS.get(word) or word for word in re.findall(r"[^\W_]+", text.casefold())}


def _listing(things: Iterable[Thing]) -> str:
    return ", ".join(f"{name_of(thing)} (#{thing.id})" for thing in things)
