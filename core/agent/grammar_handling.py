"""Orders about things: look, pick, put, push and fetch."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from ..errors import GoalFailed
from ..furniture import table_named, tables_named
from .grammar_driving import ARM
from .grammar_gripper import is_held, must_be_empty, must_hold
from .grammar_names import PRONOUN, NoPlan, Reading, Steps, ask, bare, point_of, refuse, things_called
from .situation import Call, Interrupt

BOTH = "both a wheeled base and an arm"

_PICK = r"(?:pick up|pick|grab hold of|take hold of|grab|grasp|grip|take|lift up|lift|get|hold|collect|fetch)"
_PUT = (
    r"(?:put|place|add|set|drop|stack|lay|leave|move|stick|pop|deposit|transfer|bring|take|carry|deliver"
    r"|fetch|get|return)"
)
_ONTO = r"(?:on ?top of|onto|on to|into|in to|inside of|inside|upon|atop|on|in|at|to)"
_FROM = r"(?: (?:from|off of|off|out of|(?:that is )?(?:in|on)) (?P<source>.+?))?"
_BESIDE = r"(?:next to|beside|near|behind|in front of|close to|(?:to the )?(?:left|right) of|by|between)"

steps = Steps()


@steps(
    r"(?:look|(?:take|have) (?:a|another) look|observe|scan)(?: again| a?round)?"
    r"(?: (?:at |over )?the (?:table|scene|workspace))?",
    r"(?:tell me|say|report) what you (?:can )?see",
)
def _look(reading: Reading, _match: re.Match[str]) -> None:
    _line_up(reading)
    reading.add("observe", "an arm's cameras")


@steps(r"(?:find|locate|look (?:for|at)|search for) (?P<thing>.+)")
def _find(reading: Reading, match: re.Match[str]) -> None:
    if reading.known_place(match["thing"]):
        raise NoPlan
    reading.need("locate", "an arm's cameras")
    _line_up(reading)
    reading.add("locate", ARM, thing=_named(reading, match["thing"]))


@steps(
    r"(?:push|slide|shove|nudge) (?P<thing>.+?) (?:over |up )?(?:onto|on to|into|towards?|against"
    r"|to) (?P<to>.+)"
)
def _push(reading: Reading, match: re.Match[str]) -> None:
    reading.need("push", ARM)
    must_be_empty(reading)
    _line_up(reading)
    thing = _named(reading, match["thing"])
    reading.add("push", ARM, thing=thing, to=_target(reading, match["to"], thing))


@steps(rf"(?:{_PUT}|push|slide) (?P<thing>.+?) {_BESIDE} (?P<to>.+)")
def _put_beside(reading: Reading, match: re.Match[str]) -> None:
    """A model picks the spot, but only for things that are known."""
    reading.need("pick", ARM)
    if not is_held(reading, match["thing"]):
        _named(reading, match["thing"])
    if not reading.known_place(match["to"]):
        reading.thing(match["to"])
    raise NoPlan


@steps(
    r"(?:put|set|lay|place) (?P<thing>.+?) (?:back )?(?:down|back|(?:down )?on the table)",
    r"(?:(?:put|set|lay) down|drop(?! off)) (?P<thing>(?:(?! (?:in|on|into|onto|at|inside) ).)+)",
)
def _put_down(reading: Reading, match: re.Match[str]) -> None:
    reading.need("place", ARM)
    must_hold(reading, match["thing"])
    if reading.offers("put"):
        reading.add("put", BOTH)
    elif known := things_called(str(reading.held), reading.situation.things):
        reading.add("place", ARM, at=[round(metres, 4) for metres in known[0].block.centre_m[:2]])
    elif not reading.unseen:
        ask("Where shall I put it? Name a thing, or a point as X, Y.")
    reading.held = None


@steps(
    rf"(?:bring|fetch|carry|take|move|get|deliver|transfer) (?:me |us )?(?P<thing>.+?){_FROM} (?:back "
    r"|over )?to (?P<to>.+?)"
    r"(?: from (?P<late>.+))?",
    rf"{_PUT} (?:down |off )?(?P<thing>.+?)(?: from (?P<source>.+?))? (?:back |down |over "
    rf"|off )?{_ONTO} (?P<to>.+)",
)
def _put(reading: Reading, match: re.Match[str]) -> None:
    parts = match.groupdict()
    source, to = parts["source"] or parts.get("late"), parts["to"]
    if match[0].startswith("leave") and not is_held(reading, parts["thing"]):
        _leave_alone(reading)
    if re.match(rf"(?:take|get|fetch) .* (?:in|on|at) {re.escape(to)}$", match[0]):
        return _take(reading, parts["thing"], to)  # "get the cube on the desk" says where it is
    carried = reading.known_place(to) or (reading.offers("fetch") and re.search(r"\b(?:to) ", match[0]))
    reading.need(*(("fetch", BOTH) if carried else ("place", ARM)))
    if to in ("me", "us", "here", "there"):
        ask("Where to? Name it.")
    if carried and not reading.known_place(to) and things_called(to, reading.situation.things):
        carried = False
    for phrase in _each(parts["thing"]):
        (_carry if carried else _move)(reading, phrase, to, source)
        reading.held = None


@steps(r"leave (?P<thing>the .+?)(?: be| t?here)?")
def _leave(reading: Reading, match: re.Match[str]) -> None:
    if reading.offers("pick") and not reading.known_place(match["thing"]):
        _leave_alone(reading)
    raise NoPlan


@steps(r"(?:bring|fetch|get|give|hand|pass) (?:me|us) .+|(?:bring|carry|deliver) .+")
def _bring_where(reading: Reading, _match: re.Match[str]) -> None:
    reading.need("pick", ARM)
    ask("Where shall I put it? Name the place in the same sentence.")


@steps(rf"(?:pick|lift) (?P<thing>.+?) up{_FROM}", rf"{_PICK} (?P<thing>.+?){_FROM}")
def _pick(reading: Reading, match: re.Match[str]) -> None:
    if not (reading.calls and is_held(reading, match["thing"])):  # "grab the cube and lift it" is one pick
        _take(reading, match["thing"], match["source"])


@steps(
    r"(?:put|place|stack|push|slide|move|sort|group|arrange|throw|toss|swap|remove|flip|touch|point "
    r"at) (?P<thing>the .+)"
)
def _unfinished(reading: Reading, match: re.Match[str]) -> None:
    reading.need("pick", ARM)
    _named(reading, re.sub(r" (?:up|away|aside|together|over|by .+|into .+)$", "", match["thing"]))
    raise NoPlan


def _take(reading: Reading, phrase: str, source: str | None) -> None:
    reading.need("pick", ARM)
    must_be_empty(reading)
    if reading.offers("take") and not point_of(phrase):
        thing = _sought(reading, phrase)
        reading.add(
            "take", BOTH, thing=thing, source=None if source == "the table" else _table(reading, source)
        )
    else:
        _check_source(reading, source)
        thing = point_of(phrase.removeprefix("the thing at ")) or _named(reading, phrase)
        reading.add("pick", ARM, thing=thing)
    reading.held = "something" if isinstance(thing, list) else thing


def _carry(reading: Reading, phrase: str, to: str, source: str | None) -> None:
    if is_held(reading, phrase):
        reading.add("put", BOTH, to=_table(reading, to, table_named))
    else:
        must_be_empty(reading)
        thing = _sought(reading, phrase)
        reading.add(
            "fetch", BOTH, thing=thing, source=_table(reading, source), to=_table(reading, to, table_named)
        )
    reading.drove = True


def _move(reading: Reading, phrase: str, to: str, source: str | None) -> None:
    _line_up(reading)
    holds = is_held(reading, phrase)
    if not holds:
        must_be_empty(reading)
        _check_source(reading, source)
    thing = reading.held if holds else _named(reading, phrase)
    target = _target(reading, to, thing)
    if not holds:
        if reading.offers("fetch") and not isinstance(target, list):  # it may have been out of view so far
            reading.add("locate", ARM, thing=target)
        reading.add("pick", ARM, thing=thing)
    reading.add("place", ARM, **{"at" if isinstance(target, list) else "on": target})


def _leave_alone(reading: Reading) -> NoReturn:
    if reading.situation.busy:
        raise NoPlan(Interrupt("stop"))
    refuse("I will leave it as it is. To have it moved, say 'put'.")


def _line_up(reading: Reading) -> None:
    """A carried arm sees and reaches only the table that it is parked at."""
    if reading.offers("park") and reading.calls and reading.calls[-1].skill == "go_to":
        room = str(reading.calls[-1].arguments["target"])
        with suppress(GoalFailed):
            reading.calls[-1] = Call("park", {"table": table_named(reading.situation.landmarks, room)})


def _sought(reading: Reading, phrase: str) -> str | int:
    """`take` and `fetch` search the tables themselves, so "find it" before them is no step."""
    thing = _named(reading, phrase, anywhere=True)
    if reading.calls[-1:] == [Call("locate", {"thing": thing})]:
        reading.calls.pop()
    return thing


def _each(phrase: str) -> list[str]:
    """The things of a list, such as "the red and the blue cube"."""
    parts = re.split(r" (?:, and|and|,) ", phrase.removeprefix("both "))
    kind = parts[-1].split()[-1].removesuffix("s")
    if len(parts) == 1:
        return parts
    return [
        part.removesuffix("s") if " " in bare(part) or part is parts[-1] else f"{part} {kind}"
        for part in parts
    ]


def _named(reading: Reading, phrase: str, *, anywhere: bool = False) -> str | int:
    if reading.it and re.fullmatch(r"it|that", phrase):
        phrase = reading.it
    if re.fullmatch(PRONOUN, phrase) and reading.situation.doing and not reading.situation.looked:
        reading.unseen.append("")  # the running task may yet take hold of it
        return phrase
    reading.it = phrase
    return reading.thing(phrase, anywhere=anywhere)


def _target(reading: Reading, phrase: str, thing: str | int | None) -> str | int | list[float]:
    if point := point_of(phrase):
        return point if len(point) == 2 else ask("A point on the table is X, Y in metres.")
    target = reading.thing(phrase)
    if target == thing and not reading.unseen:
        refuse(f"The {bare(phrase)} can't go on itself.")
    return target


def _table(reading: Reading, phrase: str | None, check: Callable[..., object] = tables_named) -> str | None:
    """A table's name, or that of a room with tables."""
    if phrase is None:
        return None
    name = reading.place(phrase.removeprefix("the table in "))
    try:
        check(reading.situation.landmarks, str(name))
    except GoalFailed as failure:
        ask(f"Which table? As it is, {failure}.")
    return str(name)


def _check_source(reading: Reading, source: str | None) -> None:
    if source and source != "the table":
        if reading.known_place(source):
            raise NoPlan
        reading.thing(source)
